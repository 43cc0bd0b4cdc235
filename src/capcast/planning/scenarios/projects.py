"""How much a project makes a series grow: its pool's, or that of a workload that is retired."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from capcast.core.arrays import Floats, Rows
from capcast.core.history import KEY
from capcast.core.selectors import like
from capcast.forecasting.grid import Grid, last_columns
from capcast.planning.case import Case
from capcast.planning.scenarios.changes import AddWorkloads, RetireWorkloads
from capcast.planning.scenarios.following import busiest

_RECENT_DAYS = 28


def project_shares(
    case: Case, projects: Sequence[AddWorkloads | RetireWorkloads]
) -> Iterator[tuple[Rows, Floats]]:
    """For each project in turn, the rows that it changes and the share that it adds to each.

    A pool's recent weeks are summed again as if the project had been done, so a member counts for
    what it uses when the pool peaks.
    """
    if not projects:
        return
    copies = pl.lit(1)
    usual = before = _tops(case, copies)
    for project in projects:
        (named,), gone = project.selectors, pl.lit(False)
        chosen = like(pl.col("host"), named.host)
        if isinstance(project, AddWorkloads):
            copies += project.count * chosen
        else:
            copies, gone = pl.when(chosen).then(0).otherwise(copies), chosen
        in_pool = named.members_matching.list.any().fill_null(False)
        is_gone, is_pool = case.terms.with_columns(gone=gone, pool=in_pool).select("gone", "pool")
        after = _tops(case, copies)
        shares = np.divide(after - before, usual, np.zeros(len(usual)), where=usual > 0)
        rows, before = np.flatnonzero(is_gone | is_pool), after
        yield rows, np.where(is_gone, -1, shares)[rows]


def _tops(case: Case, copies: pl.Expr) -> Floats:
    """Each pool's use at its recent busiest, with so many copies of each member; 0 for the rest."""
    tops = np.zeros(len(case.fleet))
    if case.resum:
        past = Grid.of(case.resum(copies), case.horizon)
        recent = last_columns(past.values, _RECENT_DAYS * past.steps_a_day)
        rows = past.series.join(case.terms.with_row_index("row"), KEY, maintain_order="left")["row"]
        tops[rows.to_numpy()] = busiest(recent, recent, np.isfinite(recent))
    return tops
