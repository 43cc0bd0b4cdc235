"""Kubernetes node pools as clusters: pods' requests against what the nodes can give them."""

import numpy as np
import polars as pl

from capcast.core.estate import NODE_POOL, Hosts
from capcast.planning.case import Case
from capcast.planning.clusters.estate import Estate

REQUESTS = ["cpu_requests", "memory_requests"]
_MISSED_SAMPLES = 2  # after which a node is gone; its pods have started on others by then


def node_pools(case: Case, spare: int) -> Estate | None:
    """Each running node is a host of its pool. None if none is running."""
    fleet = case.fleet
    pool = pl.col(NODE_POOL)
    if "cluster" in fleet.labels and fleet.series["cluster"].drop_nulls().n_unique() > 1:
        pool = pl.concat_str("cluster", NODE_POOL, separator="/", ignore_nulls=True)
    members = (
        fleet.series.with_row_index("row")
        .with_columns(stopped=fleet.end - fleet.lasts > (1 + _MISSED_SAMPLES) * fleet.steps)
        .filter(pl.col("metric").is_in(REQUESTS), pl.col(NODE_POOL).is_not_null())
        .with_columns(cluster=pool, source="metric", weight=1.0, least=0.0)
        .filter(~pl.col("stopped").all().over("cluster"))
        .sort("cluster", "metric", "host")
    )
    running = members.filter(~pl.col("stopped"), pl.col("capacity") > 0)
    nodes = running.pivot("metric", index=["host", "cluster"], values="capacity").drop_nulls()
    if nodes.is_empty():
        return None
    units = dict(running.select("metric", "unit").iter_rows())
    capacity = nodes.select(*units).to_numpy()
    targets, clusters = np.full(capacity.shape, np.nan), tuple(nodes["cluster"])
    hosts = Hosts(tuple(nodes["host"]), units, capacity, targets, clusters=clusters)
    columns = ["host", "metric", "source", "cluster", "row", "weight", "stopped", "least"]
    return Estate(case, hosts, members.filter(pl.col("cluster").is_in(clusters))[columns], spare)
