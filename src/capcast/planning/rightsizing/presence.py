"""Which series no longer exist, as opposed to those whose data is missing."""

import polars as pl

from capcast.core.history import KEY
from capcast.core.time.durations import DAY, HOUR
from capcast.runtime.fleet import Fleet

_LABELS = ("cluster", "job", "kind", "namespace", "workload")
_WORKLOAD = ("cluster", "namespace", "kind", "workload")
_OF_MACHINES = "^(cpu_cores$|memory$|disk:|inodes:)"
_LONGEST_SCHEDULE = 32 * DAY  # of a CronJob that kube-state-metrics does not list

_LAST, _KIND, _GRACE = pl.col("last"), pl.col("kind"), pl.col("grace")


def deleted_series(fleet: Fleet) -> pl.DataFrame:
    """Their hosts and metrics.

    Each is judged against its own cluster or job, so an outage of monitoring deletes nothing.
    """
    if {"job", "kind"}.isdisjoint(fleet.labels):
        return fleet.series.select(KEY).clear()
    missing = {name: pl.lit(None, pl.String) for name in _LABELS if name not in fleet.labels}
    peers = ["cluster", "job", _KIND.is_null()]
    series = fleet.series.with_columns(last=fleet.lasts, step=fleet.steps, **missing).with_columns(
        now=_LAST.filter("planned").max().over(peers),
        grace=(3 * pl.col("step").median().over(peers)).clip(HOUR),
        host_last=_LAST.max().over("host", "kind"),
    )
    # A machine of the `node` preset that is down is not silent: it has the series `down`.
    is_machine = pl.col("job").is_not_null() & pl.col("metric").str.contains(_OF_MACHINES)
    is_deleted = (
        pl.when(pl.col("workload").is_not_null() & _KIND.is_not_null())
        .then(_container_is_deleted())
        .when(_KIND.is_in(["Node", "PersistentVolumeClaim"]) | is_machine)
        .then(pl.col("host_last") < pl.col("now") - _GRACE)
    )
    return series.filter(is_deleted).select(KEY)


def _container_is_deleted() -> pl.Expr:
    """Its workload has run without it, or is neither running nor listed as existing."""
    is_listing = pl.col("metric").str.starts_with("exists:")
    ran, listed = (_LAST.filter(rows).max().over(_WORKLOAD) for rows in (~is_listing, is_listing))
    may_rest = listed.is_null() & (_KIND == "CronJob")
    patience = pl.when(may_rest).then(_LONGEST_SCHEDULE).otherwise(_GRACE)
    is_left_behind = pl.col("host_last") < ran - _GRACE
    return is_left_behind | (pl.max_horizontal(ran, listed) < pl.col("now") - patience)
