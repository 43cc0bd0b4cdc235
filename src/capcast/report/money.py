"""What a plan says about money, and about machines that are not in use."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from capcast.core.units import PERCENT
from capcast.core.wording import and_more
from capcast.planning.plan import Plan
from capcast.planning.purchasing.catalogue import Machine
from capcast.planning.purchasing.unused import UnusedMachine
from capcast.planning.results import SeriesPlans
from capcast.report.blocks import Blocks, Listing, Paragraph, Row, listing
from capcast.report.text import full_date
from capcast.report.words import PlanWords, resource_name, size

_BOUGHT_SOONER = "At the risk, things are bought sooner, so a later quarter can cost less."


@dataclass(frozen=True)
class MoneyText:
    say: PlanWords
    most: int  # rows in a list
    hint: str

    def budget(self, plan: Plan) -> Listing:
        """Of the plan itself, or of one of its scenarios, beside the baseline."""
        baseline = self.say.plan
        figures = [
            (own.likely, own.at_risk, *(() if plan is baseline else (usual.at_risk,)))
            for own, usual in zip(plan.budget, baseline.budget or plan.budget, strict=True)
        ]
        if not any(map(any, figures)):
            return Listing(Row(""), [])
        names = [quarter.quarter for quarter in plan.budget]
        if len(names) > 1:
            figures.append(tuple(map(sum, zip(*figures, strict=True))))
            names.append("In all")
        rows = [
            Row(name, [self.say.estimate(amount) for amount in amounts])
            for name, amounts in zip(names, figures, strict=True)
        ]
        columns = ("likely", "at the risk", "baseline")[: len(figures[0])]
        is_deferred = plan is baseline and any(q.likely > q.at_risk for q in plan.budget)
        heading = Row(f"Budget to {full_date(plan.budget[-1].end)}", columns)
        return Listing(heading, rows, _BOUGHT_SOONER if is_deferred else "")

    def machines(self) -> Blocks:
        plan = self.say.plan
        changed = [each for each in plan.machines if each.size not in (None, each.current)]
        changed.sort(key=lambda each: (each.change <= 0, -abs(each.change)))
        heading = Row("Sizes from the catalogue", ("is", "should be", "price", "change"))
        yield listing(heading, changed, self._resized, self.most, self.hint)
        unfit = [each for each in plan.machines if each.reason]
        yield listing(Row("No size in the catalogue"), unfit, _unfit, self.most, self.hint)
        yield self._unused(Row("Idle", ("since at least",)), plan.idle)
        yield self._unused(Row("Powered off", ("since",)), plan.powered_off)
        yield Paragraph(self.say.retiring())

    def _resized(self, machine: Machine) -> Row:
        price = self.say.money(machine.price or 0, monthly=True)
        sign = "+" if machine.change > 0 else ""
        change = sign + self.say.money(machine.change, monthly=True) if machine.current else "-"
        return Row(machine.host, (machine.current or "-", str(machine.size), price, change))

    def _unused(self, heading: Row, machines: Sequence[UnusedMachine]) -> Listing:
        table = self.say.plan.table
        held = defaultdict(list)
        rows = table.filter(table["host"].is_in([each.host for each in machines[: self.most]]))
        for series in SeriesPlans(rows.drop_nulls("capacity").sort("metric")):
            if series.size_unit != PERCENT:
                amount = size(series, series.capacity)
                held[series.host].append(f"{resource_name(series.metric)} {amount}")

        def row(each: UnusedMachine) -> Row:
            return Row(each.host, (full_date(each.since),), and_more(held[each.host], 3))

        return listing(heading, machines, row, self.most, self.hint)


def _unfit(machine: Machine) -> Row:
    return Row(machine.host, remark=machine.reason or "")
