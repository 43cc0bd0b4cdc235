"""A plan as a document."""

from importlib.metadata import version
from typing import Any

import polars as pl

from capcast.core.time.clock import to_datetime
from capcast.core.time.durations import format_duration
from capcast.planning.plan import Plan
from capcast.planning.results import FIELDS, SeriesPlans
from capcast.planning.sizing.dates import iso
from capcast.planning.sizing.outcomes import DATES
from capcast.planning.sizing.terms import LABEL
from capcast.report.words import plan_summary


def document(plan: Plan) -> dict[str, Any]:
    """A scenario lists only the series that it bears on."""
    return {
        "version": version("capcast"),
        "sources": plan.basis.sources,
        "source_notes": plan.basis.notes,
        "span": {"start": to_datetime(plan.basis.first, plan.zone), "end": plan.start},
        "horizon_end": plan.end,
        "settings": _settings(plan),
        **_findings(plan, plan.series),
        "idle": plan.idle,
        "powered_off": plan.powered_off,
        "scenarios": [
            {"name": name, "changes": each.changes, **_findings(each, each.changed)}
            for name, each in plan.scenarios.items()
        ],
    }


def _findings(plan: Plan, series: SeriesPlans) -> dict[str, Any]:
    return {
        "summary": plan_summary(plan),
        "counts": plan.counts,
        "notes": plan.notes,
        "actions": plan.actions.table,
        "totals": plan.totals,
        "clusters": plan.clusters,
        "orders": plan.orders,
        "cost": plan.cost,
        "budget": plan.budget,
        "machines": plan.machines,
        "savings": plan.savings,
        "saved": plan.saved,
        "saved_monthly": plan.saved_monthly,
        "containers": plan.rightsizing.containers,
        "namespaces": plan.rightsizing.namespaces,
        "series": _series(series.table),
    }


def _series(table: pl.DataFrame) -> pl.LazyFrame:
    labels = [table[n].alias(n.removeprefix(LABEL)) for n in table.columns if n.startswith(LABEL)]
    nested = table.with_columns(
        run_out=pl.struct(iso(pl.col(name), table).alias(name) for name in DATES),
        labels=pl.struct(labels) if labels else pl.lit({}),
    )
    return nested.lazy().select(name for name in FIELDS if name != "outline")


def _settings(plan: Plan) -> dict[str, Any]:
    basis, settings = plan.basis, plan.basis.settings
    return {
        "horizon": format_duration(basis.horizon.length),
        "step": format_duration(basis.horizon.step),
        "risk": settings.risk,
        "percentile": settings.percentile,
        "target": settings.target,
        "model": basis.method.name,
        **basis.files,
        "rules": [rule.given | {"series": str(rule.series)} for rule in settings.rules],
        "pool_by": settings.pool_by,
        "spare": settings.spare,
        "overcommit": settings.overcommit,
        "relationships": [str(link) for link in basis.links],
        "prices": [
            {
                "item": price.item,
                "adds": {str(series): size for series, size in price.adds},
                "price": price.price.amount,
                "monthly": price.price.monthly,
                "lead_time": format_duration(price.lead_time),
            }
            for price in settings.prices
        ],
        "currency": settings.currency,
    }
