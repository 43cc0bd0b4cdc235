"""Ranges of steps, and the PromQL that takes the peak of each."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

from capcast.core.durations import MINUTE


@dataclass(frozen=True)
class Steps:
    """The instants from `first` to `last`. Each stands for the step that ends at it."""

    first: int
    last: int
    step: int

    @classmethod
    def within(cls, start: int, end: int, step: int) -> Self:
        """The multiples of `step` that are after `start` and not after `end`."""
        return cls((start // step + 1) * step, end // step * step, step)

    def __len__(self) -> int:
        return max((self.last - self.first) // self.step + 1, 0)

    def chunks(self, size: int) -> Iterator[Self]:
        for first in range(self.first, self.last + 1, size * self.step):
            yield replace(self, first=first, last=min(first + (size - 1) * self.step, self.last))


@dataclass(frozen=True)
class Pace:
    """How often a target is scraped, and how fine a history is wanted of it."""

    scrape: int
    resolution: int

    @property
    def step(self) -> int:
        """No step is shorter than a scrape, or it would repeat its neighbour."""
        return -(-self.scrape // self.resolution) * self.resolution

    @property
    def glance(self) -> int:
        """How often an expression is worked out within a step: the shortest peak that shows."""
        return max(min(MINUTE, self.resolution), self.scrape)

    def peak(self, expression: str) -> str:
        return f"max_over_time(({expression}){window(self.step, self.glance)})"

    def over_step(self, function: str, selector: str) -> str:
        return f"{function}_over_time({selector}{window(self.step)})"

    def recent(self, selector: str) -> str:
        """A range just long enough to hold a glance's samples and the one before them."""
        return selector + window(self.glance + self.scrape)

    def rate(self, selector: str) -> str:
        # Where each glance sees one new sample, irate misses none and, unlike rate, keeps its
        # true height where a series starts or stops.
        return f"{'irate' if self.glance == self.scrape else 'rate'}({self.recent(selector)})"


def window(length: int, every: int | None = None) -> str:
    """A range, or a subquery's. Before version 3 Prometheus includes both of its ends, and would
    count a sample on the boundary in two steps, so it is a millisecond short."""
    return f"[{length // 1000 - 1}ms{f':{every // 1000}ms' if every else ''}]"


def select(metric: str, *matchers: str) -> str:
    return f"{metric}{{{','.join(matchers)}}}"


def equals(label: str, value: str) -> str:
    # JSON's escapes are all valid in PromQL, as long as no surrogate pair is written.
    return f"{label}={json.dumps(value, ensure_ascii=False)}"


def one_of(label: str, values: Iterable[str]) -> str:
    pattern = "|".join(re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", value) for value in values)
    return equals(label, pattern).replace("=", "=~", 1)


def set_label(vector: str, label: str, value: str) -> str:
    return f'label_replace({vector}, "{label}", "{value}", "{label}", ".*")'


def copy_label(vector: str, label: str, source: str) -> str:
    return f'label_replace({vector}, "{label}", "$1", "{source}", "(.*)")'
