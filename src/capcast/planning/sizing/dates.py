"""Columns of instants, each on the clock of its own row's zone."""

from collections.abc import Callable

import polars as pl


def _on_clock(
    instants: pl.Expr, rows: pl.DataFrame, shown: Callable[[pl.Expr, str | None], pl.Expr]
) -> pl.Expr:
    """What `shown(times, zone)` makes of the instants in each zone that `rows` has."""
    times = instants.cast(pl.Datetime("us"))
    zoned = (
        pl.when(pl.col("zone") == zone).then(
            shown(times.dt.replace_time_zone("UTC").dt.convert_time_zone(zone), zone)
        )
        for zone in rows["zone"].drop_nulls().unique()
    )
    return pl.coalesce(*zoned, shown(times, None))


def days(instants: pl.Expr, rows: pl.DataFrame) -> pl.Expr:
    return _on_clock(instants, rows, lambda times, _: times.dt.date())


def iso(instants: pl.Expr, rows: pl.DataFrame) -> pl.Expr:
    """ISO 8601, with an offset where the zone is known."""
    return _on_clock(
        instants, rows, lambda times, zone: times.dt.strftime("%FT%T%:z" if zone else "%FT%T")
    )
