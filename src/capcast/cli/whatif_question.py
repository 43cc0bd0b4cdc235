"""What `capcast whatif` was asked, checked before anything is read."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from capcast.core.errors import CapcastError

# A value holds no comma, so a name may: it runs up to the equals sign that a value follows.
_PAIR = r"\s*([^,].*?)\s*=\s*([^,=]*?)\s*(?:,|$)"


@dataclass(frozen=True, kw_only=True)
class Question:
    rises_with: list[str]
    falls_with: list[str]
    range: str | None
    at: list[str]
    level: float
    explain: bool
    under: str | None
    over: str | None
    probability: float
    vary: list[str]
    check: bool
    compare: bool
    hide_top: str | None
    method: str
    neighbours: int | None

    def __post_init__(self) -> None:
        from capcast.monotone.methods import check_method
        from capcast.monotone.points import check_level

        check_level(self.level)
        check_level(self.probability, "--probability")
        check_method(self.method, self.neighbours)
        predicts = bool(self.at) and not self.has_limit
        if predicts + self.has_limit + self.check + self.compare > 1:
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
        return not (stated or self.at or self.has_limit or self.check or self.compare)

    @property
    def possible(self) -> tuple[float, float] | None:
        if self.range is None:
            return None
        try:
            low, high = self.range.split("..")
            return float(low or -math.inf), float(high or math.inf)
        except ValueError:
            raise CapcastError("write --range as 0..100, or as 0.. for an open end") from None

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
