"""Ranges of steps, and the PromQL that takes the peak of each."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from capcast.core.errors import CapcastError
from capcast.core.time.durations import MINUTE

_MATCH = re.compile(r"\s*([\w./-]+)\s*(=~|!~|!=|=)(.*)", re.DOTALL)


def steps_within(start: int, end: int, step: int) -> range:
    """The multiples of `step` after `start`, up to `end`. Each stands for the step that it ends."""
    return range((start // step + 1) * step, end + 1, step)


def chunks[Items: (range, list[Any])](items: Items, size: int) -> list[Items]:
    return [items[first : first + size] for first in range(0, len(items), size)]


@dataclass(frozen=True)
class Cadence:
    """How often a target is scraped, and how fine a history is wanted of it."""

    scrape: int
    resolution: int

    @property
    def step(self) -> int:
        """No step is shorter than a scrape, or it would repeat its neighbour."""
        return -(-self.scrape // self.resolution) * self.resolution

    @property
    def subquery_step(self) -> int:
        """How often an expression is worked out within a step: the shortest peak that shows."""
        return max(min(MINUTE, self.resolution), self.scrape)

    def peak(self, expression: str) -> str:
        return f"max_over_time(({expression}){window(self.step, self.subquery_step)})"

    def over_step(self, function: str, selector: str) -> str:
        return f"{function}_over_time({selector}{window(self.step)})"

    def recent(self, selector: str) -> str:
        """A range just long enough to hold a subquery step's samples and the one before them."""
        return selector + window(self.subquery_step + self.scrape)

    def rate(self, selector: str) -> str:
        # Where each subquery step sees one new sample, irate misses none and, unlike rate, keeps
        # its true height where a series starts or stops.
        return (
            f"{'irate' if self.subquery_step == self.scrape else 'rate'}({self.recent(selector)})"
        )


def window(length: int, every: int | None = None) -> str:
    """A range, or a subquery's. Before version 3 Prometheus includes both of its ends, and would
    count a sample on the boundary in two steps, so it is a millisecond short."""
    return f"[{length // 1000 - 1}ms{f':{every // 1000}ms' if every else ''}]"


def select(metric: str, *matchers: str) -> str:
    return f"{metric}{{{','.join(matchers)}}}"


def matcher(label: str, operator: str, value: str) -> str:
    """A name such as `service.name` goes in quotes, which needs Prometheus 3."""
    # JSON's escapes are all valid in PromQL, as long as no surrogate pair is written.
    name = label if re.fullmatch(r"[a-zA-Z_]\w*", label, re.ASCII) else json.dumps(label)
    return f"{name}{operator}{json.dumps(value, ensure_ascii=False)}"


def parse_matches(texts: Iterable[str]) -> dict[str, str]:
    """The matchers for each label of `--match`. A series needs one `=` or `=~`, and every `!`."""
    wanted: dict[str, list[str]] = defaultdict(list)
    unwanted: dict[str, list[str]] = defaultdict(list)
    for text in texts:
        if not (match := _MATCH.fullmatch(text)):
            raise CapcastError(
                f"--match: {text!r} does not start with a label's name; write LABEL=VALUE"
            )
        label, operator, value = match.groups()
        pattern = value if "~" in operator else ".*".join(map(literal, value.split("*")))
        (unwanted if "!" in operator else wanted)[label].append(pattern)
    return {
        label: ",".join(
            matcher(label, operator, "|".join(patterns[label]))
            for operator, patterns in (("=~", wanted), ("!~", unwanted))
            if label in patterns
        )
        for label in wanted | unwanted
    }


def one_of(label: str, values: Iterable[str]) -> str:
    return matcher(label, "=~", "|".join(map(literal, values)))


def literal(text: str) -> str:
    """A regular expression for just this text."""
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)


def set_label(vector: str, label: str, value: str) -> str:
    return f'label_replace({vector}, "{label}", "{value}", "{label}", ".*")'


def copy_label(vector: str, label: str, source: str) -> str:
    return f'label_replace({vector}, "{label}", "$1", "{source}", "(.*)")'
