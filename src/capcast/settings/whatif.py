"""What `whatif` can be asked."""

import math
import re
from functools import partial
from pathlib import Path
from typing import Annotated, Any, ClassVar

lazy from pydantic import BeforeValidator

from capcast.core.errors import CapcastError
from capcast.settings.reading import HistorySpec, report_option
from capcast.settings.spec import REQUIRED, option, output
from capcast.settings.values import Count, Level, NewFile, Switch, Text, Texts, must_be

type Range = Annotated[
    tuple[float, float],
    BeforeValidator(_ends),
    must_be("written as 0..100, or as 0.. for an open end"),
]

# A value holds no comma, so a name may: it runs up to the equals sign that a value follows.
_PAIR = r"\s*([^,].*?)\s*=\s*([^,=]*?)\s*(?:,|$)"

_known = partial(option, panel="The relationship")
_asked = partial(option, panel="The question", in_python=False, in_file=False)
_how = partial(option, panel="The method")


class WhatIfSpec(HistorySpec):
    table: ClassVar[str | None] = "whatif"

    response: Text = _known(REQUIRED, "NAME", "The column or metric to predict.")
    rises_with: Texts = _known((), "A,B", "Drivers that raise it.")
    falls_with: Texts = _known((), "C,D", "Drivers that lower it.")
    range: Range | None = _known(None, "LOW..HIGH", "What it can be, such as 0..100.")
    at: Texts = _asked(
        (),
        "POINT|FILE",
        "A point, as users=500,io=2x or users=+30%; may be repeated. Or a file of points.",
    )
    level: Level = _asked(0.9, "FRACTION", "How often an interval holds.", in_file=True)
    explain: Switch = _asked(False, help="Show the past rows behind each bound.")
    under: Text | None = _asked(None, "LIMIT", "Find the most load that stays under.")
    over: Text | None = _asked(None, "LIMIT", "Find the most load that stays over.")
    probability: Level = _asked(0.95, "FRACTION", "Of keeping to the limit.", in_file=True)
    vary: Texts = _asked((), "A,B", "The drivers that grow toward it.")
    check_directions: Switch = _asked(False, help="Test each stated direction.", flags=("--check",))
    compare: Switch = _asked(False, help="Score every method on held-out rows.")
    hide_top: Text | None = _asked(None, "DRIVER", "Compare on its highest 30%.")
    method: Text = _how("default", "NAME", "default, nimf, nimf-median or regression.")
    neighbours: Count | None = _how(None, "M", "NIMF's rows a side; 20.")
    out: NewFile | None = output("FILE", "Write .csv, .xlsx, .md, .parquet or .json.")
    report: NewFile | None = report_option()

    def check(self) -> None:
        predicts = bool(self.at) and not self.has_limit
        if predicts + self.has_limit + self.check_directions + self.compares > 1:
            raise CapcastError("ask one thing at a time: --at, --under, --check or --compare")
        if self.explain and not predicts:
            raise CapcastError("--explain shows the rows behind a prediction; add --at")
        if self.vary and not self.has_limit:
            raise CapcastError("--vary names the drivers that grow toward a limit; add --under")

    @property
    def has_limit(self) -> bool:
        return self.under is not None or self.over is not None

    @property
    def wants_suggestion(self) -> bool:
        stated = self.rises_with or self.falls_with
        return not (stated or self.at or self.has_limit or self.check_directions or self.compares)

    @property
    def compares(self) -> bool:
        return self.compare or bool(self.hide_top)

    @property
    def points_file(self) -> str | None:
        files = [word for word in self.at if "=" not in word or _exists(word)]
        if files and len(self.at) > 1:
            raise CapcastError(f"--at {files[0]}: give one file, or points such as users=500")
        if files and files[0] != "-" and not _exists(files[0]):
            raise CapcastError(f"--at {files[0]}: is neither a file nor a point such as users=500")
        return files[0] if files else None

    @property
    def points(self) -> dict[str, str | list[str]]:
        """The values typed for each driver: one, or a list if there are several points."""
        typed = [] if self.points_file else [_pairs(word) for word in self.at]
        if any(point.keys() != typed[0].keys() for point in typed):
            raise CapcastError("each --at is a whole point; name the same drivers in each")
        if len(typed) <= 1:
            return dict(*typed)
        return {name: [point[name] for point in typed] for name in typed[0]}


def _pairs(word: str) -> dict[str, str]:
    pairs, rest = [], word
    while match := re.match(_PAIR, rest):
        pairs.append((match[1], match[2]))
        rest = rest[match.end() :]
    if rest.strip() or len(dict(pairs)) < len(pairs):
        raise CapcastError(f"--at {word}: give each driver once, as users=1500,io=2x")
    return dict(pairs)


def _exists(word: str) -> bool:
    try:
        return Path(word).exists()
    except OSError:  # a long point is too long for a file's name
        return False


def _ends(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    low, dots, high = given.partition("..")
    return (low or -math.inf, high or math.inf) if dots else given
