"""Find which targets a server has, when, and how often they were scraped.

A rate needs two samples in its window and says nothing when it has fewer, while a wide window
flattens peaks. So the window has to fit each target's scrapes, which can change over the months.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from capcast.core.durations import DAY, HOUR, MINUTE, SECOND
from capcast.sources.prometheus.matrix import Series, joined
from capcast.sources.prometheus.preset import Preset, Scope
from capcast.sources.prometheus.promql import Pace, Steps, one_of, select, window
from capcast.sources.prometheus.server import Server

# Two days of ten 64-CPU hosts stay at about half of a server's 50 million samples.
_TARGETS_AT_ONCE = 10
_LONGEST_PERIOD = 2 * DAY


@dataclass(frozen=True)
class Census:
    server: Server
    preset: Preset
    matchers: tuple[str, ...]
    steps: Steps

    @property
    def _slot(self) -> int:
        """Samples are counted by the hour, or by the 60 steps where that is less."""
        return self.steps.step * min(max(HOUR // self.steps.step, 1), 60)

    @property
    def _period(self) -> int:
        return self._slot * min(max(_LONGEST_PERIOD // self._slot, 1), 48)

    def count(self) -> dict[str, Series]:
        """Each target's samples in each slot."""
        slot, target = self._slot, self.preset.target
        query = " or ".join(
            f"max by({target})(count_over_time({select(*sign, *self.matchers)}{window(slot)}))"
            for sign in self.preset.signs
        )
        slots = Steps.within(self.steps.first - 1, self.steps.last + slot - 1, slot)
        subject = f"the search for {self.preset.exporter}"
        found = self.server.each(
            lambda chunk: self.server.fetch(query, chunk, subject),
            list(slots.chunks(max(7 * DAY // slot, 1))),
        )
        return {one.labels[target]: one for one in joined(found) if target in one.labels}

    def scopes(self, counts: dict[str, Series]) -> list[Scope]:
        """Jobs that together cover these targets wherever they have samples."""
        slowest = pl.concat(self._scrapes(target, one) for target, one in counts.items())
        groups = slowest.group_by("period", "scrape").agg(pl.col("target").sort())
        return [
            scope
            for period, scrape, targets in groups.sort("period", "scrape").iter_rows()
            for scope in self._scopes_of(period, Pace(scrape, self.steps.step), targets)
        ]

    def _scopes_of(self, period: int, pace: Pace, targets: Sequence[str]) -> list[Scope]:
        start = max(period * self._period, self.steps.first - 1)
        end = min((period + 1) * self._period, self.steps.last)
        batches = range(0, len(targets), _TARGETS_AT_ONCE)
        return [
            Scope(
                self.server,
                (*self.matchers, one_of(self.preset.target, targets[i : i + _TARGETS_AT_ONCE])),
                pace,
                Steps.within(start, end, pace.step),
            )
            for i in batches
        ]

    def _scrapes(self, target: str, counts: Series) -> pl.DataFrame:
        """The target's longest time between scrapes in each period."""
        # Slots in which it starts or stops are part full: take the fullest of three neighbours.
        padded = np.pad(counts.values, 1, mode="reflect")
        full = np.maximum.reduce([padded[:-2], padded[1:-1], padded[2:]])
        if len(full) < 3:
            scrapes = np.minimum(self._slot / full, self.steps.step)
        else:
            scrapes = np.where(full > 1, self._slot / full, np.median(np.diff(counts.times)))
        # Round up, but not for the odd missed scrape, so that most targets share a pace.
        unit = 15 * SECOND if self.steps.step >= MINUTE else SECOND
        rounded = np.ceil(scrapes / unit - 0.2).clip(1).astype(np.int64) * unit
        table = pl.DataFrame({"period": (counts.times - 1) // self._period, "scrape": rounded})
        return table.group_by("period").max().with_columns(target=pl.lit(target))
