"""What to commit to, for the terminal."""

from rich.text import Text

from capcast.planning.purchasing.commitments import Commitment, CommitmentPlan
from capcast.report.blocks import Blocks, Paragraph, Row, listing
from capcast.report.terminal.layout import laid_out
from capcast.report.text import full_date, money, percent, probability, quantity

_MOST = 15


def render(plan: CommitmentPlan, width: int) -> Text:
    return laid_out(blocks(plan, every=plan.settings.list_all), width)


def blocks(plan: CommitmentPlan, *, every: bool) -> Blocks:
    spec = plan.settings
    answered = [each for each in plan.series if each.reason is None]
    most, hint = None if every else _MOST, "--all lists them"

    def row(each: Commitment) -> Row:
        amounts = (quantity(amount, each.unit) for amount in (each.expected_use, each.commit))
        used, saves = percent(each.utilisation), percent(each.saving_share)
        loss = probability(each.loss_probability if each.commit else None)
        remark = f"on top of {quantity(each.held, each.unit)} held" if each.held else ""
        return Row(f"{each.host} {each.metric}", (*amounts, used, saves, loss), remark)

    def untold(each: Commitment) -> Row:
        return Row(f"{each.host} {each.metric}", remark=each.reason or "")

    dates = f"{full_date(plan.start)} to {full_date(plan.end)}"
    yield Paragraph(f"{dates}, at a discount of {percent(spec.discount, 3)}", "bold")
    heading = Row("To commit", ("mean use", "commit", "used", "saves", "chance of loss"))
    yield listing(heading, answered, row, most, hint)
    yield listing(Row("Cannot tell"), [s for s in plan.series if s.reason], untold, most, hint)
    if spec.rate:
        saved = f"{money(round(sum(each.saving or 0 for each in answered)))} {spec.currency}"
        yield Paragraph(f"Expected saving over the term: {saved.rstrip()}.", "bold")
    else:
        yield Paragraph("Savings are shares of the on-demand cost; --rate gives them in money.")
