"""The hosts, metrics and times that a user asked for."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from fnmatch import translate
from functools import partial

import numpy as np
import polars as pl

from capcast.core.clock import Times, from_datetime
from capcast.core.durations import parse_duration
from capcast.core.errors import CapcastError, unknown_name
from capcast.core.history import History
from capcast.runtime.fleet import Fleet
from capcast.sources.options import ReadOptions
from capcast.sources.tables.capacities import measures_room
from capcast.sources.tables.names import split_unit
from capcast.sources.tables.times import parse_times

_EARLIEST, _LATEST = datetime(1, 1, 3, tzinfo=UTC), datetime(9999, 12, 29, tzinfo=UTC)


def select(fleet: Fleet, options: ReadOptions) -> Fleet:
    for kind, patterns in (("host", options.host), ("metric", options.metric)):
        if patterns:
            fleet = fleet.take(_chosen(fleet.series[kind], patterns).to_numpy())
    if options.metric:
        fleet = _planning_all(fleet, options.metric)
    if options.since is None and not options.exclude:
        return fleet
    start = None if options.since is None else since(options, fleet.end)
    periods = [_period(period, options.date_order) for period in options.exclude]
    if not len(fleet := fleet.changed(partial(_at_times, start, periods))):
        given = {"--since": options.since, "--exclude": options.exclude}
        option = " with ".join(name for name, value in given.items() if value)
        raise CapcastError(f"{option} leaves no samples; `capcast read` shows the history's span")
    return fleet


def matching(names: pl.Series, patterns: Sequence[str]) -> pl.Series:
    """Which names fit a pattern such as `web-*`, or one of a list such as `cpu,disk:*`."""
    distinct = names.unique().to_list()
    fitting = {name for p in _each(patterns, distinct) for name in _fitting(distinct, p)}
    return names.is_in(list(fitting))


def since(options: ReadOptions, end: int) -> datetime | int:
    """`--since` as a date, or as an instant if it is a length of time before `end`."""
    given = options.since
    if isinstance(given, timedelta) or re.fullmatch(r"([\d.]+ ?[a-z]+ ?)+", str(given)):
        return end - parse_duration(given if isinstance(given, timedelta) else str(given))
    return parse_moment(given or "", "--since", options.date_order)


def parse_moment(text: str | date, option: str, date_order: str | None) -> datetime:
    if isinstance(text, datetime):
        return text
    if moment := parse_times(pl.Series([str(text)]), date_order, where=option)[0]:
        return moment
    raise CapcastError(f"{option}: {text!r} is not a date; write 2026-03-04 or 2026-03-04T15:00")


def _planning_all(fleet: Fleet, patterns: Sequence[str]) -> Fleet:
    """What is asked for is planned; but a capacity, or what is free, only by its full name."""
    metrics = fleet.series["metric"].unique().to_list()
    spelt_out = {pattern.lower() for pattern in _each(patterns, metrics)}
    asked = [m for m in metrics if m.lower() in spelt_out or not measures_room(m)]
    planned = pl.col("planned") | pl.col("metric").is_in(asked)
    return replace(fleet, series=fleet.series.with_columns(planned))


def _at_times(
    start: datetime | int | None, excluded: Sequence[tuple[datetime, datetime]], history: History
) -> History:
    kept = np.ones(len(history.times), np.bool_)
    if start is not None:
        kept &= history.times >= _instants(history, start)
    for period in excluded:
        first, last = (_instants(history, end) for end in period)
        kept &= (history.times < first) | (history.times > last)
    return history.keep(kept)


def _each(patterns: Sequence[str], names: Sequence[str]) -> list[str]:
    """A comma parts patterns, unless it is in a name."""
    whole = [[p] if _fitting(names, p) else p.split(",") for p in patterns]
    return [pattern.strip() for listed in whole for pattern in listed]


def _fitting(names: Sequence[str], pattern: str) -> list[str]:
    if pattern in names:
        return [pattern]
    glob = re.compile(translate(pattern), re.IGNORECASE)
    spelt_out = (pattern.lower(), split_unit(pattern)[0].lower())
    return [name for name in names if glob.match(name) or name.lower() in spelt_out]


def _chosen(names: pl.Series, patterns: Sequence[str]) -> pl.Series:
    """A pattern that fits nothing is a slip, which would silently leave something unplanned."""
    distinct = names.unique().sort().to_list()
    for pattern in _each(patterns, distinct):
        if not _fitting(distinct, pattern):
            raise unknown_name(names.name, pattern, distinct)
    return matching(names, patterns)


def _period(text: str, date_order: str | None) -> tuple[datetime, datetime]:
    """The first and last moments of START..END. An END without a time of day lasts that day."""
    start, dots, end = (part.strip() for part in text.partition(".."))
    if not dots or not (start or end):
        raise CapcastError(f"--exclude: write {text!r} as START..END, as in 2026-03-04..2026-03-06")
    first = parse_moment(start, "--exclude", date_order) if start else _EARLIEST
    last = parse_moment(end, "--exclude", date_order) if end else _LATEST
    if end and not re.search(r"(?i)\d:\d|\dt\d|\d ?[ap]m|\d{9}", end):
        last += timedelta(days=1, microseconds=-1)
    if from_datetime(first, "UTC") > from_datetime(last, "UTC"):
        raise CapcastError(f"--exclude: {text} ends before it starts")
    return first, last


def _instants(history: History, moment: datetime | int) -> Times | int:
    """For each sample, the instant at which its host's clock shows this moment."""
    if isinstance(moment, int):
        return moment
    zones = history.series["zone"].fill_null("")
    instants = {zone: from_datetime(moment, zone or None) for zone in zones.unique()}
    if len(instants) == 1:
        return instants[zones[0]]
    return zones.replace_strict(instants).to_numpy().repeat(history.counts)
