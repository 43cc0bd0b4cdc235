"""What a plan says about money, and about machines that are not in use."""

from collections.abc import Sequence
from dataclasses import dataclass

from capcast.planning.plan import Plan
from capcast.planning.purchasing.catalogue import Machine
from capcast.planning.purchasing.unused import UnusedMachine
from capcast.report.blocks import Blocks, Listing, Row, listing
from capcast.report.text import full_date
from capcast.report.words import PlanWords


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
        return Listing(Row(f"Budget to {full_date(plan.budget[-1].end)}", columns), rows)

    def machines(self) -> Blocks:
        plan = self.say.plan
        changed = [each for each in plan.machines if each.size not in (None, each.current)]
        changed.sort(key=lambda each: (each.change <= 0, -abs(each.change)))
        heading = Row("Sizes from the catalogue", ("is", "should be", "price", "change"))
        yield listing(heading, changed, self._resized, self.most, self.hint)
        unfit = [each for each in plan.machines if each.reason]
        yield listing(Row("No size in the catalogue"), unfit, _unfit, self.most, self.hint)
        yield self._unused(Row("Idle", ("since",)), plan.idle)
        yield self._unused(Row("Powered off", ("since",)), plan.powered_off)

    def _resized(self, machine: Machine) -> Row:
        price = self.say.money(machine.price or 0, monthly=True)
        sign = "+" if machine.change > 0 else ""
        change = sign + self.say.money(machine.change, monthly=True) if machine.current else "-"
        return Row(machine.host, (machine.current or "-", str(machine.size), price, change))

    def _unused(self, heading: Row, machines: Sequence[UnusedMachine]) -> Listing:
        def row(each: UnusedMachine) -> Row:
            return Row(each.host, (full_date(each.since),))

        return listing(heading, machines, row, self.most, self.hint)


def _unfit(machine: Machine) -> Row:
    return Row(machine.host, remark=machine.reason or "")
