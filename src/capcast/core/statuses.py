"""The verdicts that a plan gives, and what a later plan needs to know of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

lazy import polars as pl

from capcast.core.errors import unknown_name

type Verdicts = pl.DataFrame  # host, metric, status, unit, DATES_KEPT as ISO text, and FIGURES_KEPT

STATUSES = ("over", "at_risk", "unknown", "watch", "ok", "no_limit")  # the most urgent first
DATES_KEPT = ("early", "likely")
FIGURES_KEPT = ("demand", "limit", "percentile", "surplus")


def known_statuses(names: Iterable[str]) -> tuple[str, ...]:
    statuses = tuple(name.strip().lower().replace("-", "_") for name in names)
    if unknown := [status for status in statuses if status not in STATUSES]:
        raise unknown_name("status", unknown[0], STATUSES)
    return statuses


@dataclass(frozen=True, eq=False)
class Snapshot:
    """As much of a plan as its JSON keeps and a comparison needs."""

    series: Verdicts
    start: datetime | None = None
    end: datetime | None = None
    horizon: str | None = None
    risk: float | None = None
    target: float | None = None
