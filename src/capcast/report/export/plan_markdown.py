"""A plan for a ticket: what needs action, and nothing else."""

from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import version
from typing import Any

from capcast.core.wording import first_few
from capcast.planning.changes import Changes
from capcast.planning.plan import Plan
from capcast.planning.results import SeriesPlan
from capcast.report import words
from capcast.report.export.markdown import escaped, table
from capcast.report.text import clauses

_MOST_ROWS = 50

Columns = dict[str, Callable[[Any], str]]


def markdown(plan: Plan, changes: Changes | None = None) -> str:
    return "\n\n".join(_blocks(plan, changes)) + "\n"


def _blocks(plan: Plan, changes: Changes | None) -> Iterator[str]:
    say = words.PlanWords(plan)
    yield f"# Capacity plan: {escaped(say.headline())}"
    yield escaped(f"{say.title()}. {words.plan_summary(plan)}")
    for verb, which in (("Add", "shortfall"), ("Give back", "surplus")):
        if amounts := say.amounts(which):
            yield escaped(f"{verb} in all: {', '.join(amounts)}.")
    if changes is not None:
        yield escaped(words.changes_summary(changes))
        columns: Columns = {
            "Series": words.series_name,
            "Change": lambda c: words.CHANGE[c.kind],
            "How": say.change,
        }
        yield from _section(words.changes_title(changes), changes.having(), columns)
    yield from _section("Running out", plan.at_risk, _urgent(say))
    yield from _section(f"To order, for {say.money(plan.cost)}", plan.orders, _orders(say))
    sizes: Columns = {"Has": _size("capacity"), "Needs": _size("size"), "Spare": _size("surplus")}
    yield from _section("Room to give back", plan.oversized, {"Series": words.series_name} | sizes)
    yield from _section(
        "Cannot tell", plan.having("unknown"), {"Series": words.series_name, "Why": _why}
    )
    for name, scenario in plan.scenarios.items():
        yield from _section(f"Scenario {name}", scenario.changed, _urgent(say))
    yield from map(escaped, (*plan.notes, *(changes.notes if changes is not None else ())))
    sources = first_few(plan.basis.sources, 5)
    yield escaped(f"Made by capcast {version('capcast')}{f' from {sources}' * bool(sources)}.")


def _section(title: str, items: Sequence[Any], columns: Columns) -> Iterator[str]:
    if items:
        yield f"## {escaped(title)}"
        rows = ([cell(item) for cell in columns.values()] for item in items[:_MOST_ROWS])
        yield table(list(columns), rows)
    if len(items) > _MOST_ROWS:
        yield f"And {len(items) - _MOST_ROWS:,} more, which the plan's JSON lists."


def _urgent(say: words.PlanWords) -> Columns:
    return {
        "Series": words.series_name,
        "Chance": words.chance,
        "As early as": say.early,
        "Likely": say.likely,
        "Has": _size("capacity"),
        "Needs": _size("size"),
        "Why": _why,
    }


def _orders(say: words.PlanWords) -> Columns:
    return {
        "Item": lambda order: order.item,
        "For": lambda order: order.host,
        "Count": lambda order: f"{order.count:,}",
        "Cost": lambda order: say.money(order.cost),
        "Order by": lambda order: say.day(order.order_by) + " (late)" * order.late,
        "Needed by": lambda order: say.day(order.needed_by),
    }


def _size(which: str) -> Callable[[SeriesPlan], str]:
    return lambda series: words.size(series, getattr(series, which))


def _why(series: SeriesPlan) -> str:
    return clauses(words.pool(series), series.reason)
