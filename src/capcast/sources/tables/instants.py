"""The instant and the zone of each row of a history's table."""

import polars as pl

from capcast.core.durations import MINUTE
from capcast.core.errors import CapcastError
from capcast.core.times import parse_clocks, within_years
from capcast.sources.options import ReadOptions
from capcast.sources.tables.roles import Roles
from capcast.sources.tables.table import Table
from capcast.sources.tables.zones import localise, zone_named, zones_of


def instants_of(
    table: Table, roles: Roles, keys: pl.DataFrame, options: ReadOptions
) -> pl.DataFrame:
    """Columns `time`, null where a row has none, and `zone`. `keys` name each row's series."""
    cells = _time_cells(table, roles)
    if zone := getattr(cells.dtype, "time_zone", None):
        return _in_zone(within_years(cells).dt.epoch("us"), options.timezone or zone_named(zone))
    clock, offset = parse_clocks(cells, options.date_order, where=table.name)
    instants = clock.dt.epoch("us")
    if offset.null_count() == len(offset) and not options.timezone:
        return _in_zone(instants, None)
    instants -= offset.cast(pl.Int64) * MINUTE
    if instants.null_count() > clock.null_count():
        if not options.timezone:
            raise _mixed_clocks(table, cells, clock.is_not_null() & offset.is_null())
        local = localise(keys.with_columns(time=clock), options.timezone, by=keys.columns)
        instants = instants.fill_null(local["time"].dt.epoch("us"))
    if options.timezone or not (offset.min() or offset.max()):
        return _in_zone(instants, options.timezone or "UTC")
    zones = zones_of(keys.select("host", offset=offset, instant=instants))
    return keys.select(time=instants, zone=pl.col("host").replace_strict(zones, default=None))


def _time_cells(table: Table, roles: Roles) -> pl.Series:
    cells = table.frame[roles.time]
    if not roles.time_of_day:
        return cells
    # A workbook stores a date as its midnight, and a time of day as one on the first of its days.
    date = cells.cast(pl.String).str.replace(r"[ T]00:00[:.0]*\s*$", "")
    time = table.frame[roles.time_of_day].cast(pl.String).str.strip_chars()
    return date + " " + time.str.replace(r"^\d{4}-\d\d-\d\d ", "")


def _in_zone(instants: pl.Series, zone: str | None) -> pl.DataFrame:
    return instants.to_frame("time").with_columns(zone=pl.lit(zone, pl.Categorical))


def _mixed_clocks(table: Table, cells: pl.Series, zoneless: pl.Series) -> CapcastError:
    row = zoneless.arg_true()[0]
    return CapcastError(
        f"{table.place(row)}: {cells[row]} has no offset from UTC, while other times have one; "
        "name its zone with --timezone"
    )
