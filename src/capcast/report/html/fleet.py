"""The tables of every series and every action in a plan."""

from collections.abc import Callable, Container, Mapping
from datetime import datetime
from itertools import starmap
from typing import Any

from capcast.core.statuses import STATUSES
from capcast.core.time.clock import from_datetime
from capcast.core.units import base_of
from capcast.planning.actions import Action
from capcast.planning.results import SeriesPlan
from capcast.report.actions import ActionText, is_priced
from capcast.report.html.listing import Column, Entry, listing
from capcast.report.size_parts import size_parts, why_this_size
from capcast.report.text import clauses, percent
from capcast.report.words import STATUS, PlanWords, chance, pool, series_name, size, use

_ALARMS = ("over", "at_risk")


def fleet_listing(say: PlanWords, drawn: Container[str]) -> dict[str, Any]:
    """A series' figure is named by its row's number."""
    spare = set(say.plan.oversized.table.select("host", "metric").iter_rows())

    def entry(row: int, series: SeriesPlan) -> Entry[SeriesPlan]:
        parts = [(part.name, part.text, part.share) for part in size_parts(series)]
        details = {
            "title": series_name(series),
            "remark": clauses(say.range(series), pool(series), series.reason),
            "why": {"sentence": why_this_size(series), "parts": parts} if parts else None,
            "figure": str(row) if str(row) in drawn else None,
        }
        return Entry(
            item=series,
            tags=[series.status, *(["spare"] if (series.host, series.metric) in spare else [])],
            labels=series.labels,
            printed=series.status in _ALARMS,
            opens=row,
            details=details,
        )

    return listing(_columns(say), starmap(entry, enumerate(say.plan.series)))


def action_listing(say: PlanWords, rows: Mapping[tuple[str, str], int]) -> dict[str, Any]:
    def entry(action: Action) -> Entry[tuple[Action, ActionText]]:
        text, first = ActionText.of(action, say), action.series[0] if action.series else None
        return Entry(
            item=(action, text),
            tags=[text.status],
            labels=first.labels if first else {},
            due=action.by and action.by.date(),
            printed=text.status in _ALARMS,
            opens=rows[first.host, first.metric] if first else None,
        )

    columns: list[Column[tuple[Action, ActionText]]] = [
        Column("Rank", lambda a: f"{a[0].rank:,}", lambda a: a[0].rank, look="rank"),
        Column("Name", lambda a: a[0].host, look="name"),
        Column("Action", lambda a: a[1].what, look="words"),
        Column("By", lambda a: a[1].by, lambda a: _order(a[0].by), look="date"),
    ]
    if is_priced(say.plan):
        columns.append(Column("Cost", lambda a: a[1].cost, lambda a: a[0].cost, "wide"))
    return listing(columns, map(entry, say.plan.actions))


def _columns(say: PlanWords) -> list[Column[SeriesPlan]]:
    return [
        Column("Host", lambda s: s.host, look="name"),
        Column("Metric", lambda s: s.metric, look="words"),
        Column(
            "Status", lambda s: STATUS[s.status], lambda s: STATUSES.index(s.status), look="status"
        ),
        Column("Last week's peak", lambda s: use(s, s.recent_peak), _fullness, "wide", "meter"),
        Column("Limit", lambda s: use(s, s.limit), _in_base("limit", "unit"), "wide"),
        Column("Chance", chance, lambda s: s.breach_probability),
        Column("As early as", say.early, lambda s: _order(s.run_out.early, s.status), "wide"),
        Column("Likely", say.likely, lambda s: _order(s.run_out.likely, s.status), "wide"),
        Column("Needs", lambda s: size(s, s.size), _in_base("size", "size_unit"), "wide"),
        Column("Has", lambda s: size(s, s.capacity), shown="opened"),
        Column("Can give back", lambda s: size(s, s.surplus), shown="opened"),
        Column("Demand", lambda s: use(s, s.demand), shown="opened"),
        Column("Sized for", _terms, shown="opened"),
        Column(
            "Labels", lambda s: ", ".join(map("=".join, s.labels.items())), None, "opened", "words"
        ),
        Column("Pool of", lambda s: ", ".join(s.members or ()), None, "opened", "words"),
    ]


def _terms(series: SeriesPlan) -> str:
    statistic = "the peak" if series.percentile == 100 else f"P{series.percentile:g}"
    return f"{statistic}, at {percent(series.risk)} risk"


def _fullness(series: SeriesPlan) -> float | None:
    return series.recent_peak / series.limit if series.limit else None


def _in_base(amount: str, unit: str) -> Callable[[SeriesPlan], float | None]:
    def key(series: SeriesPlan) -> float | None:
        value = getattr(series, amount)
        return value and value * base_of(getattr(series, unit))[1]

    return key


def _order(day: datetime | None, status: str = "") -> float | None:
    if status == "over":
        return 0
    return None if day is None else from_datetime(day, "UTC")
