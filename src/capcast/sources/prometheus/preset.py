"""What a preset is, and the part of a server that it reads in one job."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from capcast.sources.prometheus.matrix import Identity, Series
from capcast.sources.prometheus.naming import Named, without
from capcast.sources.prometheus.promql import Pace, Steps, select
from capcast.sources.prometheus.server import Server


@dataclass(frozen=True)
class Scope:
    """A few targets that are scraped at one pace, over a day or two."""

    server: Server
    matchers: tuple[str, ...]
    pace: Pace
    steps: Steps

    def select(self, metric: str, *matchers: str) -> str:
        return select(metric, *matchers, *self.matchers)

    def fetch(self, subject: str, query: str) -> dict[Identity, Series]:
        found = self.server.fetch(query, self.steps, f"the query for {subject}")
        nameless = (replace(one, labels=without(one.labels, "__name__")) for one in found)
        return {series.identity: series for series in nameless}


@dataclass(frozen=True)
class Preset:
    exporter: str  # whose series it reads, for messages
    target: str  # the label by which the work is divided
    signs: Sequence[tuple[str, ...]]  # metrics, with matchers, of which a target has at least one
    read: Callable[[Scope], list[Named]]
