"""The JSON with which Prometheus answers a query."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from capcast.core.errors import CapcastError
from capcast.core.time.clock import Times

type Labels = Mapping[str, str]
type Identity = frozenset[tuple[str, str]]

_YEAR_9999 = 253_402_214_400


@dataclass(frozen=True, eq=False)
class TimeSeries:
    """At least one sample, in time order, and every value finite."""

    labels: Labels
    times: Times
    values: NDArray[np.float64]

    @property
    def identity(self) -> Identity:
        return frozenset(self.labels.items())

    def at(self, times: Times) -> NDArray[np.float64]:
        """The latest value at each time; before the first sample, that one's."""
        return self.values[(self.times.searchsorted(times, side="right") - 1).clip(0)]


@dataclass(frozen=True)
class Reply:
    series: list[TimeSeries]
    warnings: tuple[str, ...] = ()


def parse_reply(document: Any, source: str) -> Reply:
    """Read a decoded reply, or just its `data` or `result`, as client libraries save them."""
    envelope = document if isinstance(document, dict) else {"result": document}
    if envelope.get("status") == "error":
        raise CapcastError(f"{source}: Prometheus answered with an error: {envelope.get('error')}")
    try:
        result = envelope.get("data", envelope)["result"] or []
        series = [_series(entry) for entry in result]
        warnings = [str(w) for key in ("warnings", "infos") for w in envelope.get(key) or ()]
    except AttributeError, KeyError, OverflowError, TypeError, ValueError:
        raise CapcastError(
            f"{source}: is not the result of a Prometheus query, which lists series that each "
            'have a "metric" and "values" of [time, number]'
        ) from None
    if envelope.get("isPartial"):
        warnings.append("part of the storage did not answer, so the result is partial")
    if any("histograms" in entry or "histogram" in entry for entry in result):
        warnings.append("native histograms are left out; query a histogram_quantile of them")
    return Reply([one for one in series if len(one.times)], tuple(warnings))


def joined(chunks: Iterable[TimeSeries]) -> list[TimeSeries]:
    """Join the chunks of each series, which must come in time order."""
    groups: dict[Identity, list[TimeSeries]] = defaultdict(list)
    for chunk in chunks:
        groups[chunk.identity].append(chunk)
    return [
        TimeSeries(
            group[0].labels,
            np.concatenate([chunk.times for chunk in group]),
            np.concatenate([chunk.values for chunk in group]),
        )
        for group in groups.values()
    ]


def _series(entry: dict[str, Any]) -> TimeSeries:
    pairs = [entry["value"]] if "value" in entry else entry.get("values") or []
    numbers = np.fromiter(map(float, chain.from_iterable(pairs)), np.float64)
    seconds, values = numbers.reshape(len(pairs), 2).T
    if not (np.abs(seconds) < _YEAR_9999).all():
        raise ValueError("a time is not in seconds")
    known = np.flatnonzero(np.isfinite(values))
    known = known[seconds[known].argsort(kind="stable")]
    times = np.rint(seconds[known] * 1000).astype(np.int64) * 1000  # it keeps milliseconds
    labels = {name: str(value) for name, value in entry["metric"].items()}
    return TimeSeries(labels, times, values[known])
