"""Turn series that labels identify into series that a host and a metric identify."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl

from capcast.core.history import FACTS, KEY, History
from capcast.core.time.durations import MINUTE
from capcast.core.units import BYTES, CORES, PERCENT
from capcast.sources.pieces import join_pieces
from capcast.sources.prometheus.matrix import Identity, Labels, TimeSeries

REPLICA_LABELS = ("replica", "prometheus_replica", "__replica__", "receive_replica")
_HOST_LABELS = ("instance", "host", "hostname", "node", "nodename")
_PART_LABELS = ("mountpoint", "volume", "device", "cpu")
_UNIT_ENDINGS = {"_bytes": BYTES, "_cores": CORES, "_percent": PERCENT}
_RESERVED = (*KEY, *FACTS, "time", "value")
_HANDOVER = 15 * MINUTE


@dataclass(frozen=True)
class NamedSeries:
    host: str
    metric: str
    series: TimeSeries  # its labels become the history's
    unit: str | None = None
    capacity: float | None = None  # at its last sample
    planned: bool = True
    identity: Identity = frozenset()  # the labels that could set apart two hosts of one name


def to_history(series: Sequence[TimeSeries], *, name: str = "value", zone: str = "UTC") -> History:
    """A history of at least one series. `name` is the metric of those that have lost their own."""
    by_name: dict[str, list[TimeSeries]] = defaultdict(list)
    for one in series:
        by_name[one.labels.get("__name__", name)].append(one)
    return assemble([n for key, group in by_name.items() for n in name_series(group, key)], zone)


def name_series(
    series: Sequence[TimeSeries], name: str, unit: str | None = None
) -> list[NamedSeries]:
    """Name the results of one query. Labels that differ within a host go into the metric."""
    unit = unit or next((u for ending, u in _UNIT_ENDINGS.items() if name.endswith(ending)), None)
    hosts, rests = [], []
    for one in series:
        host, rest = _split_host(without(one.labels, "__name__", *REPLICA_LABELS))
        hosts.append((host, frozenset(only(rest, "cluster").items())))
        rests.append(rest)
    parts = _parts(hosts, rests)
    return [
        NamedSeries(
            host,
            f"{name}:{':'.join(rest.get(part, '') for part in parts)}".rstrip(":"),
            replace(one, labels=without(rest, *parts)),
            unit,
            identity=identity,
        )
        for one, (host, identity), rest in zip(series, hosts, rests, strict=True)
    ]


def assemble(named: Sequence[NamedSeries], zone: str) -> History:
    """Join pieces of series. Where replicas of a server both saw a step, the higher one counts."""
    suffixes = _suffixes(named)
    labels = sorted({label for one in named for label in one.series.labels})
    columns = {
        f"label_{label}" if label in _RESERVED else label: pl.Series(
            [one.series.labels.get(label) for one in named], dtype=pl.String
        )
        for label in labels
    }
    pieces = pl.DataFrame(
        {
            "host": [one.host + suffixes[one.host, one.identity] for one in named],
            "metric": [one.metric for one in named],
            "unit": pl.Series([one.unit for one in named], dtype=pl.String),
            "capacity": pl.Series([one.capacity for one in named], dtype=pl.Float64),
            "planned": [one.planned for one in named],
            "time": pl.Series([one.series.times for one in named]).cast(pl.List(pl.Int64)),
            "value": pl.Series([one.series.values for one in named]).cast(pl.List(pl.Float64)),
            **columns,
        }
    )
    history = join_pieces([pieces.with_columns(zone=pl.lit(zone))])
    highest = np.diff(history.times, append=0) != 0  # values at one time are in rising order
    highest[history.offsets[1:] - 1] = True
    return history if highest.all() else history.keep(highest)


def only(labels: Labels, *names: str) -> Labels:
    return {name: labels[name] for name in names if name in labels}


def without(labels: Labels, *names: str) -> Labels:
    return {name: value for name, value in labels.items() if name not in names}


def _split_host(labels: Labels) -> tuple[str, Labels]:
    """The host and the other labels. Without a label for a host, they all make up its name."""
    if label := next((name for name in _HOST_LABELS if name in labels), None):
        return labels[label], without(labels, label)
    order = sorted(labels, key=lambda name: (name != "cluster", name != "namespace", name))
    return "/".join(labels[name] for name in order) or "all", labels


def _parts(hosts: Sequence[tuple[str, Identity]], rests: Sequence[Labels]) -> list[str]:
    """Few labels that tell apart the series of each host. A mount point or the like is always
    one of them, so that a series keeps its name on the day when a second disk appears."""
    distinct = {(host, frozenset(rest.items())) for host, rest in zip(hosts, rests, strict=True)}
    rows = [(host, dict(rest)) for host, rest in distinct]

    def told_apart(names: Iterable[str]) -> int:
        return len({(host, *(rest.get(name) for name in names)) for host, rest in rows})

    known = sorted({name for _, rest in rows for name in rest})
    parts = [name for name in _PART_LABELS if name in known][:1]
    while told_apart(parts) < len(rows):
        parts.append(max(known, key=lambda name: told_apart([*parts, name])))
    return parts


def _suffixes(named: Sequence[NamedSeries]) -> dict[tuple[str, Identity], str]:
    """A suffix for each host that lived beside another of its name, as in a second cluster.

    Hosts of one name that follow each other in time are one host that was relabelled.
    """
    lives: dict[str, dict[Identity, tuple[int, int]]] = defaultdict(dict)
    for one in named:
        first, last = one.series.times[0], one.series.times[-1]
        born, died = lives[one.host].get(one.identity, (first, last))
        lives[one.host][one.identity] = min(born, first), max(died, last)
    suffixes: dict[tuple[str, Identity], str] = defaultdict(str)
    for host, spans in lives.items():
        successions = pairwise(sorted(spans.values()))
        if not all(_follows(earlier, later) for earlier, later in successions):
            shared = frozenset.intersection(*spans)
            for identity in spans:
                own = ",".join(f"{name}={value}" for name, value in sorted(identity - shared))
                suffixes[host, identity] = f" ({own})" if own else ""
    return suffixes


def _follows(earlier: tuple[int, int], later: tuple[int, int]) -> bool:
    (first, last), (next_first, next_last) = earlier, later
    return next_first > first and next_last > last and next_first >= last - _HANDOVER
