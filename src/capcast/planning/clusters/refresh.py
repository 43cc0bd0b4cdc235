"""Hosts that arrive and leave, as a scenario supposes."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from capcast.core.errors import CapcastError, located, unknown_name
from capcast.core.estate import Hosts
from capcast.core.selectors import matching
from capcast.planning.clusters.hardware import Hardware
from capcast.planning.clusters.stages import Calendar, Stage
from capcast.planning.scenarios.changes import AddHosts, Change, RetireHosts


def check_refresh(changes: Sequence[Change], hosts: Hosts) -> None:
    for change in changes:
        if isinstance(change, AddHosts | RetireHosts):
            with located(repr(change.text)):
                _check(change, pl.Series(hosts.names), pl.Series(hosts.clusters))


def refreshed(
    hardware: Hardware, cluster: str, changes: Sequence[Change], calendar: Calendar, stage: Stage
) -> Hardware:
    """The hosts that are in service all through a stage. Those listed first are retired first."""
    ends = np.array([stage.start, stage.end - 1])
    for change in sorted(changes, key=calendar.instants):
        if (
            isinstance(change, AddHosts | RetireHosts)
            and _is_of(change, pl.Series([cluster])).any()
        ):
            shares = calendar.share(change, ends)
            if isinstance(change, RetireHosts):
                leaving = hardware.listed(change.host)[: change.count]
                hardware = hardware.without(leaving[: int(np.ceil(shares.max() * len(leaving)))])
            elif shares.min() > 0:
                hardware = hardware.adding(change, int(shares.min() * (change.count or 0)))
    return hardware


def _check(change: AddHosts | RetireHosts, names: pl.Series, clusters: pl.Series) -> None:
    if not (chosen := _is_of(change, clusters)).any():
        raise unknown_name("cluster", change.cluster, clusters.unique(maintain_order=True))
    if isinstance(change, RetireHosts):
        among, chosen = names.filter(chosen), chosen & matching(names, [change.host])
        if not chosen.any():
            raise unknown_name("host", change.host, among)
        if (change.count or 0) > chosen.sum():
            raise CapcastError(f"there are only {chosen.sum():,} such hosts")
    if change.count and clusters.filter(chosen).n_unique() > 1:
        raise CapcastError(f"name one cluster, such as {clusters[0]}, for that number of hosts")


def _is_of(change: AddHosts | RetireHosts, clusters: pl.Series) -> pl.Series:
    return matching(clusters, [change.cluster])
