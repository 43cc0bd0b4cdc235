"""The hosts, metrics and times that a user asked for."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from functools import partial

import numpy as np
import polars as pl

from capcast.core.errors import CapcastError, unknown_name
from capcast.core.history import History
from capcast.core.resources import IS_CONTEXT
from capcast.core.selectors import fitting, matching, parted
from capcast.core.time.clock import Times, from_datetime, to_datetime
from capcast.core.time.dates import parse_date
from capcast.core.time.durations import DAY, parse_duration
from capcast.runtime.fleet import Fleet
from capcast.settings.reading import ReadOptions
from capcast.sources.layout.room import measures_room

_EARLIEST, _LATEST = datetime(1, 1, 3, tzinfo=UTC), datetime(9999, 12, 29, tzinfo=UTC)


def select(fleet: Fleet, options: ReadOptions) -> Fleet:
    if options.host:
        fleet = fleet.take(_chosen(fleet.series["host"], options.host).to_numpy())
    if options.metric:
        chosen = _chosen(fleet.series["metric"], options.metric)
        context = pl.lit(options.keep_context) & IS_CONTEXT & ~pl.col("planned")
        kept = chosen | fleet.series.select(context).to_series()
        fleet = _planning_all(fleet.take(kept.to_numpy()), options.metric)
    if options.since is None and not options.exclude:
        return fleet
    start = None if options.since is None else since(options, fleet.end)
    periods = [_period(period, options.date_order, fleet.end) for period in options.exclude]
    first, last = to_datetime(fleet.firsts.min() - DAY, None), to_datetime(fleet.end + DAY, None)
    for text, (begins, ends) in zip(options.exclude, periods, strict=True):
        if ends.replace(tzinfo=None) < first or begins.replace(tzinfo=None) > last:
            fleet = fleet.noting(
                f"--exclude {text} lies outside the history, and leaves nothing out."
            )
    if not len(fleet := fleet.changed(partial(_at_times, start, periods))):
        given = {"--since": options.since, "--exclude": options.exclude}
        option = " with ".join(name for name, value in given.items() if value)
        raise CapcastError(f"{option} leaves no samples; `capcast read` shows the history's span")
    return fleet


def since(options: ReadOptions, end: int) -> datetime | int:
    """`--since` as a date, or as an instant if it is a length of time before `end`."""
    given = options.since
    if isinstance(given, timedelta) or _is_length(str(given)):
        return end - parse_duration(given if isinstance(given, timedelta) else str(given))
    return parse_moment(given or "", "--since", options.date_order, end)


def parse_moment(
    text: str | date, option: str, date_order: str | None, end: int | None = None
) -> datetime:
    """A date without a year is the latest such up to the instant `end`, or up to now."""
    now = datetime.now(UTC) if end is None else to_datetime(end, None)
    return parse_date(text, now, ahead=False, where=option, date_order=date_order)


def _is_length(text: str) -> bool:
    """`30d` or `2 weeks`, but not `1 june`."""
    months = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
    return bool(re.fullmatch(rf"([\d.]+ ?(?!{months})[a-z]+ ?)+", text))


def _planning_all(fleet: Fleet, patterns: Sequence[str]) -> Fleet:
    """What is asked for is planned; but a capacity, or what is free, only by its full name."""
    metrics = fleet.series["metric"].unique()
    spelt_out = {pattern.lower() for pattern in parted(patterns, metrics)}
    asked = [m for m in metrics if m.lower() in spelt_out or not measures_room(m)]
    planned = pl.col("planned") | (
        pl.col("metric").is_in(asked) & matching(fleet.series["metric"], patterns)
    )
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


def _chosen(names: pl.Series, patterns: Sequence[str]) -> pl.Series:
    """A pattern that fits nothing is a slip, which would silently leave something unplanned."""
    distinct = names.unique().sort()
    for pattern in parted(patterns, distinct):
        if not fitting(distinct, pattern):
            raise unknown_name(names.name, pattern, distinct)
    return matching(names, patterns)


def _period(text: str, date_order: str | None, now: int) -> tuple[datetime, datetime]:
    """The first and last moments of START..END. An END without a time of day lasts that day."""
    start, dots, end = (part.strip() for part in text.partition(".."))
    if not dots or not (start or end):
        raise CapcastError(f"--exclude: write {text!r} as START..END, as in 2026-03-04..2026-03-06")
    first = parse_moment(start, "--exclude", date_order, now) if start else _EARLIEST
    last = parse_moment(end, "--exclude", date_order, now) if end else _LATEST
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
