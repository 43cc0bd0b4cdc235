"""How an earlier plan has turned out."""

from typing import Any

from capcast.core.wording import counted
from capcast.evaluation.review import Review
from capcast.report.blocks import Blocks, Paragraph, Row, listing
from capcast.report.text import clauses, full_date, percent, quantity
from capcast.report.words import resource_name, status_then


def review_summary(review: Review) -> str:
    plan = f"The plan of {full_date(review.since)}"
    if not review.checked:
        return f"{plan} cannot be checked: none of its series has been measured since."
    small, counts, missed = review.too_small.height, review.counts, review.counts["unforeseen"]
    sizes = (
        f"{small:,} of its {counted(review.checked, 'size')} ({percent(small / review.checked)})"
    )
    promised = review.risk and f"where {percent(review.risk)} was promised"
    if promised and not review.complete:
        promised += " over its whole horizon"
    alarms = counts["came_true"] + counts["did_not"] + counts["open"]
    fates = clauses(
        f"{counts['came_true']:,} came true",
        f"{counts['did_not']:,} did not" if counts["did_not"] else "",
        f"{counts['open']:,} still may" if counts["open"] else "",
        by=", ",
    )
    return clauses(
        f"{plan}, checked up to {full_date(review.until)}:",
        clauses(f"{sizes} proved too small", promised or "", by=", ") + ".",
        f"Of its {counted(alarms, 'alarm')}, {fates}." if alarms else "It raised no alarm.",
        f"{counted(missed, 'run-out') if missed else 'No run-out'} came without an alarm.",
        by=" ",
    )


def review_blocks(review: Review, most: int, hint: str) -> Blocks:
    yield Paragraph(review_summary(review), "bold")
    for title, rows in (
        ("Ran out without an alarm", review.having("unforeseen")),
        ("Sizes that were too small", review.too_small),
        ("Alarms that came true", review.having("came_true")),
        ("Alarms that did not, by their likely date or the plan's end", review.having("did_not")),
    ):
        heading = Row(title, ("was", "limit then", "demand forecast", "used since"))
        yield listing(heading, rows.rows(named=True), _row, most, hint)


def _row(row: dict[str, Any]) -> Row:
    amounts = (quantity(row[name], row["unit"]) for name in ("limit", "demand", "used"))
    was = "to give back" if row["give_back"] else status_then(row["status_before"])
    name = f"{row['host']} {resource_name(row['metric'])}"
    return Row(name, (was, *amounts), series=(row["host"], row["metric"]))
