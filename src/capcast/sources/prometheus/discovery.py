"""Find which targets of an exporter a server has, when, and how often they were scraped.

A rate needs two samples in its window and says nothing when it has fewer, while a wide window
flattens peaks. So the window has to fit each target's scrapes, which can change over the months.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from capcast.core.time.durations import DAY, HOUR, MINUTE, SECOND
from capcast.sources.prometheus.matrix import Identity, TimeSeries, joined
from capcast.sources.prometheus.naming import NamedSeries, without
from capcast.sources.prometheus.promql import Cadence, chunks, one_of, select, steps_within, window
from capcast.sources.prometheus.server import Server

_LONGEST_PERIOD = 2 * DAY


@dataclass(frozen=True)
class Scope:
    """A few targets that are scraped at one cadence, over a day or two."""

    server: Server
    matchers: tuple[str, ...]  # the user's, and last the one for the targets
    cadence: Cadence
    steps: range

    @property
    def all_targets(self) -> Self:
        return replace(self, matchers=self.matchers[:-1])

    def select(self, metric: str, *matchers: str) -> str:
        return select(metric, *matchers, *self.matchers)

    def any_of(self, function: str, metrics: Sequence[str], *matchers: str) -> str:
        """Such as the `max` over each step of the first of these metrics that a series has."""
        each = (self.cadence.over_step(function, self.select(m, *matchers)) for m in metrics)
        return f"({' or '.join(each)})"

    def fetch(self, subject: str, query: str) -> dict[Identity, TimeSeries]:
        found = self.server.fetch(query, self.steps, f"the query for {subject}")
        nameless = (replace(one, labels=without(one.labels, "__name__")) for one in found)
        return {series.identity: series for series in nameless}

    def with_capacity(self, subject: str, used: str, total: str) -> list[tuple[TimeSeries, float]]:
        """Use, with the capacity at its last sample."""
        totals = self.fetch(f"the size of {subject}", f"({total}) > 0")
        uses = self.fetch(subject, f"({used}) >= 0") if totals else {}
        return [
            (series, totals[identity].at(series.times[-1:])[0])
            for identity, series in uses.items()
            if identity in totals
        ]


@dataclass(frozen=True, eq=False)
class Exporter:
    """One part of a preset."""

    name: str
    target: str  # the label by which the work is divided
    indicators: Sequence[tuple[str, ...]]  # selectors, of which a target has at least one
    read: Callable[[Scope], list[NamedSeries]]
    # Two days of ten 64-CPU hosts stay at about half of a server's 50 million samples.
    batch: int = 10
    spoilt_by: tuple[str, ...] = ()  # labels on which a --match would leave only part of a sum


@dataclass(frozen=True)
class Discovery:
    server: Server
    exporter: Exporter
    matchers: tuple[str, ...]
    steps: range

    @property
    def _slot(self) -> int:
        """Samples are counted by the hour, or by the 60 steps where that is less."""
        return self.steps.step * min(max(HOUR // self.steps.step, 1), 60)

    @property
    def _period(self) -> int:
        return self._slot * min(max(_LONGEST_PERIOD // self._slot, 1), 48)

    def count(self) -> dict[str, TimeSeries]:
        """Each target's samples in each slot."""
        slot, target = self._slot, self.exporter.target
        query = " or ".join(
            f"max by({target})(count_over_time({select(*indicator, *self.matchers)}{window(slot)}))"
            for indicator in self.exporter.indicators
        )
        slots = steps_within(self.steps[0] - 1, self.steps[-1] + slot - 1, slot)
        subject = f"the search for {self.exporter.name}"
        found = self.server.each(
            lambda chunk: self.server.fetch(query, chunk, subject),
            chunks(slots, max(7 * DAY // slot, 1)),
        )
        return {one.labels[target]: one for one in joined(found) if target in one.labels}

    def scopes(self, counts: dict[str, TimeSeries]) -> list[Scope]:
        """Jobs that together cover these targets wherever they have samples."""
        slowest = pl.concat(self._scrapes(target, one) for target, one in counts.items())
        groups = slowest.group_by("period", "scrape").agg(pl.col("target").sort())
        scopes = []
        for period, scrape, targets in groups.sort("period", "scrape").iter_rows():
            cadence = Cadence(scrape, self.steps.step)
            start = max(period * self._period, self.steps[0] - 1)
            end = min((period + 1) * self._period, self.steps[-1])
            for batch in chunks(targets, self.exporter.batch):
                matchers = (*self.matchers, one_of(self.exporter.target, batch))
                scopes.append(
                    Scope(self.server, matchers, cadence, steps_within(start, end, cadence.step))
                )
        return scopes

    def _scrapes(self, target: str, counts: TimeSeries) -> pl.DataFrame:
        """The target's longest time between scrapes in each period."""
        # Slots in which it starts or stops are part full: take the fullest of three neighbours.
        padded = np.pad(counts.values, 1, mode="reflect")
        full = np.maximum.reduce([padded[:-2], padded[1:-1], padded[2:]])
        if len(full) < 3:
            scrapes = np.minimum(self._slot / full, self.steps.step)
        else:
            scrapes = np.where(full > 1, self._slot / full, np.median(np.diff(counts.times)))
        # Round up, but not for the odd missed scrape, so that most targets share a cadence.
        unit = 15 * SECOND if self.steps.step >= MINUTE else SECOND
        rounded = np.ceil(scrapes / unit - 0.2).clip(1).astype(np.int64) * unit
        table = pl.DataFrame({"period": (counts.times - 1) // self._period, "scrape": rounded})
        return table.group_by("period").max().with_columns(target=pl.lit(target))
