"""The table of every series in a plan."""

from collections.abc import Callable, Container
from datetime import datetime
from typing import Any

from capcast.core.clock import from_datetime
from capcast.core.statuses import STATUSES
from capcast.core.units import base_of
from capcast.planning.results import SeriesPlan
from capcast.report.html.listing import Column, Entry, listing
from capcast.report.text import clauses, percent
from capcast.report.words import STATUS, PlanWords, chance, pool, series_name, size, use


def fleet_listing(say: PlanWords, drawn: Container[str]) -> dict[str, Any]:
    """A series' figure is named by its row's number."""
    entries = (
        Entry(
            series,
            series_name(series),
            [series.status] if series.surplus is None else [series.status, "spare"],
            clauses(say.range(series), pool(series), series.reason),
            str(row) if str(row) in drawn else None,
        )
        for row, series in enumerate(say.plan.series)
    )
    return listing(_columns(say), entries)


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
        Column("As early as", say.early, lambda s: _order(s, s.run_out.early), "wide"),
        Column("Likely", say.likely, lambda s: _order(s, s.run_out.likely), "wide"),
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


def _order(series: SeriesPlan, day: datetime | None) -> float | None:
    if series.status == "over":
        return 0
    return None if day is None else from_datetime(day, "UTC")
