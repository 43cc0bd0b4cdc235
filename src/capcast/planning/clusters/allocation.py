"""Caps on what workloads are given, whatever they use: 4 vCPUs a core, or no memory overcommit."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from capcast.core.arrays import Floats
from capcast.core.errors import CapcastError, located
from capcast.core.estate import CPU_CORES, VCPUS, Hosts, column_for
from capcast.core.units import parse_fraction
from capcast.core.wording import some_of
from capcast.planning.clusters.metrics import additive_series

ALLOCATED = "{} allocated"


@dataclass(frozen=True)
class Cap:
    """A host's workloads may be given `ratio` times its own size of a metric."""

    metric: str
    ratio: float

    @classmethod
    def parse(cls, text: str, hosts: Hosts) -> Self:
        """`cpu=4`, `cpu=4:1` or `memory=150%`."""
        name, _, amount = text.rpartition("=")
        given, _, per = amount.partition(":")
        with located(f"--overcommit {text!r}"):
            ratio, per_one = parse_fraction(given), parse_fraction(per or 1)
            if not (name.strip() and ratio > 0 and per_one > 0):
                raise CapcastError("write it as cpu=4 or memory=1, with a ratio above 0")
            return cls(column_for(name.strip(), hosts.units), ratio / per_one)

    @property
    def name(self) -> str:
        return ALLOCATED.format(self.metric)


def caps_of(texts: Sequence[str], hosts: Hosts) -> tuple[Cap, ...]:
    """The last for each metric."""
    caps = (Cap.parse(text, hosts) for text in texts)
    return tuple({cap.metric: cap for cap in caps}.values())


def allocations(
    series: pl.DataFrame,
    peaks: Floats,
    hosts: Hosts,
    cap: Cap,
    workloads: Collection[str],
    declared: Mapping[str, float] = frozendict(),
) -> tuple[dict[str, float], list[str]]:
    """What each workload is given, which is its series' capacity or its vCPUs, and any note.

    One whose size is not known is taken to be given the most that it has used.
    """
    found = additive_series(series, {cap.metric: hosts.units[cap.metric]})
    sizes = found.select("host", "size")
    if cap.metric == CPU_CORES and VCPUS in series:
        counts = series.select("host", size=pl.col(VCPUS).cast(pl.Float64, strict=False))
        sizes = pl.concat([counts, sizes])
    known = dict(sizes.drop_nulls().iter_rows()) | dict(declared)
    unknown = sorted(set(workloads) - known.keys())
    if unknown and not known:
        raise CapcastError(
            f"--overcommit: no workload's size in {cap.metric} is known; add it to the inventory"
        )
    used = found.select("host", pl.col("scale") * peaks[found["series"].to_numpy()]).drop_nulls()
    note = f"{some_of(unknown)}: no size in {cap.metric} is known, so its highest use is counted."
    return dict(used.iter_rows()) | known, [note] if unknown else []
