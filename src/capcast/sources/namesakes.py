"""Keep apart hosts that share a name in different reads, such as one workload in two clusters.

The first keeps its name. A later one gets the labels that set it apart: `shop/api (cluster=us)`.
"""

import re
from collections.abc import Mapping, Sequence

import polars as pl

from capcast.core.history import KEY, History

_SUFFIX = r" \(([\w.]+=.*)\)$"
_CHANGEABLE = ("job", "section", "node_pool", "instance_type")
_EVIDENCE = 48  # shared samples


def joinable(parts: Sequence[History]) -> list[History]:
    """Histories from several servers or stores, named so that joining them blends no two hosts."""
    settled: list[History] = []
    for part in parts:
        names = set(_bare_names(part.series))
        if earlier := [one for one in settled if not names.isdisjoint(_bare_names(one.series))]:
            known = History.join(earlier)
            part = named_apart(part, known.series, known)
            if contradicts(part, known):
                shared = set(part.series["host"]) & set(known.series["host"])
                part = _renamed(part, {h: f"{h} (source={part.sources[0]})" for h in shared})
        settled.append(part)
    return settled


def named_apart(new: History, series: pl.DataFrame, samples: History | None) -> History:
    """Give each new host the name of the known host that it is, or else a name of its own.

    `series` describes all that is known, and `samples` has some of it from the times of `new`.
    """
    labels = [name for name in new.labels if name in series.columns and name not in _CHANGEABLE]
    ours, theirs = (_hosts(table, labels) for table in (new.series, series))
    pairs = ours.join(theirs, "bare", suffix=" known").sort("host known")
    conflict = pl.any_horizontal(False, *(pl.col(n) != pl.col(f"{n} known") for n in labels))
    is_settled = (pl.col("host") == pl.col("host known")) & ~conflict.fill_null(False)
    if (pairs := pairs.filter(~is_settled.any().over("host"))).is_empty():
        return new

    differing = _differences(new, samples).group_by("host").agg((pl.col("by") > 1e-9).mean() > 0.5)
    has_other_values = set(differing.filter("by")["host"])
    is_scraped = not {"job", "kind"}.isdisjoint(new.labels)  # a VM, though, can change clusters
    names: dict[str, str] = {}
    for pair in pairs.sort(pl.col("host") != pl.col("host known")).iter_rows(named=True):
        host, known = pair["host"], pair["host known"]
        stated = [name for name in labels if pair[name] and pair[f"{name} known"]]
        own = {name: pair[name] for name in stated if pair[name] != pair[f"{name} known"]}
        if not own and {*_labels_in(host), *_labels_in(known)} <= {*stated}:
            names[host] = known
        elif host == known and (host in has_other_values or ("cluster" in own and is_scraped)):
            suffix = (_labels_in(host) | own).items()
            names[host] = f"{pair['bare']} ({','.join(f'{n}={v}' for n, v in sorted(suffix))})"
    return _renamed(new, names)


def contradicts(new: History, known: History | None) -> bool:
    """Whether most of the samples that both have differ by more than two scrapes of a host do."""
    differences = _differences(new, known)["by"]
    return len(differences) >= _EVIDENCE and (differences > 0.01).sum() > 0.75 * len(differences)


def _differences(new: History, known: History | None) -> pl.DataFrame:
    """The host of each planned sample that both have, and `by` what share they differ."""
    if known is None:
        return pl.DataFrame(schema={"host": pl.String, "by": pl.Float64})
    ours, theirs = (
        one.keep((one.times >= other.firsts.min()) & (one.times <= other.lasts.max()))
        for one, other in ((new, known), (known, new))
    )
    shared = _planned_samples(ours).join(_planned_samples(theirs), [*KEY, "time"])
    one, other = pl.col("value"), pl.col("value_right")
    return shared.select("host", by=((one - other) / one.abs().clip(other.abs())).abs().fill_nan(0))


def _planned_samples(history: History) -> pl.DataFrame:
    samples = history.series.select(*KEY, "planned")[history.owners]
    return samples.with_columns(time=history.times, value=history.values).filter("planned")


def _hosts(series: pl.DataFrame, labels: Sequence[str]) -> pl.DataFrame:
    hosts = series.group_by("host").agg(pl.col(name).drop_nulls().last() for name in labels)
    return hosts.with_columns(bare=_bare_names(hosts))


def _bare_names(series: pl.DataFrame) -> pl.Series:
    return series["host"].str.replace(_SUFFIX, "")


def _labels_in(host: str) -> dict[str, str]:
    suffix = re.search(_SUFFIX, host)
    return dict(re.findall(r"([\w.]+)=([^,]*)", suffix[1])) if suffix else {}


def _renamed(history: History, names: Mapping[str, str]) -> History:
    return history.renamed(pl.col("host").replace(names)) if names else history
