"""A what-if's answers for the terminal."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl
from rich.console import ConsoleOptions
from rich.text import Text

from capcast.evaluation.responses import Comparison
from capcast.monotone.directions import Check
from capcast.monotone.headroom import Headroom
from capcast.monotone.observations import Observations
from capcast.monotone.response import Prediction, Response
from capcast.monotone.suggestion import Suggestion
from capcast.report.blocks import Blocks, Listing, Paragraph, Part, Row
from capcast.report.terminal.intervals import picture
from capcast.report.terminal.layout import laid_out
from capcast.report.text import clauses, percent, printable, quantity

_MOST_POINTS, _MOST_EXPLAINED, _MOST_ROWS = 40, 3, 8
_STYLES = {"contradicted": "bold red", "unclear": "yellow"}


@dataclass(frozen=True, eq=False)
class Answer:
    result: Prediction | Headroom | Check | Comparison | Suggestion
    response: Response | None = None
    level: float = 0.9
    explain: bool = False

    @cached_property
    def table(self) -> pl.DataFrame:
        """What `--out` holds."""
        if not isinstance(self.result, Prediction):
            return self.result.to_frame()
        return (self.result.support if self.explain else self.result.to_frame)(self.level)


def render(answer: Answer, screen: ConsoleOptions) -> Text:
    result, width = answer.result, screen.max_width
    text = laid_out(_blocks(answer), width)
    if isinstance(result, Comparison):
        return Text("\n\n").join([text, *picture(result, width, ascii_only=screen.ascii_only)])
    if isinstance(result, Suggestion):  # on one line, to be copied
        return text.append(f"\n\n{printable(_options(result))}")
    return text


def _blocks(answer: Answer) -> Blocks:
    if answer.response:
        yield _title(answer.response)
    match answer.result:
        case Prediction() as prediction:
            yield _predictions(prediction, answer.level)
            if answer.explain:
                yield from _explanations(prediction, answer.table)
        case Headroom() as headroom if answer.response:
            yield _headroom(headroom, answer.response.observations)
        case Check(directions=directions):
            rows = [
                Row(d.driver, [d.stated, d.verdict], d.reason, _STYLES.get(d.verdict, ""))
                for d in directions
            ]
            yield Listing(Row("Driver", ["stated", "verdict"]), rows)
        case Comparison() as comparison:
            yield _scores(comparison)
        case Suggestion() as suggestion:
            yield from _suggestion(suggestion)


def _title(response: Response) -> list[Part]:
    seen, method = response.observations, f"Method {response.method}: {response.model}."
    if response.ceiling < float("inf"):
        method += f" It is held to at most {quantity(response.ceiling, seen.unit)}."
    title = f"{seen.relationship}, in {len(seen):,} rows."
    return [Paragraph(title, "bold"), Paragraph(method, "dim")]


def _predictions(prediction: Prediction, level: float) -> Listing:
    seen, drivers = prediction.response.observations, prediction.response.drivers
    units = [seen.units[name] for name in drivers] + [seen.unit] * 3
    table = prediction.to_frame(level)
    rows = [
        Row(str(number), list(map(quantity, numbers, units, strict=True)), note)
        for number, (*numbers, note) in enumerate(table.head(_MOST_POINTS).rows(), 1)
    ]
    words = f"Lower to upper is a {percent(level, 6)} interval for {seen.relationship.response}."
    if more := table.height - len(rows):
        words += f" {more:,} more points: use --out."
    return Listing(Row("Point", [*drivers, "lower", "median", "upper"]), rows, words)


def _explanations(prediction: Prediction, support: pl.DataFrame) -> Blocks:
    seen = prediction.response.observations
    columns = seen.relationship.columns
    origins = [name for name in ("time", "host") if name in support.columns[: -len(columns)]]
    units = [seen.units[name] for name in columns]

    def row_of(row: dict[str, Any]) -> Row:
        cells = [_origin(row[name]) for name in origins]
        cells += map(quantity, [*row.values()][-len(columns) :], units, strict=True)
        remark = f"the {row['bound']} bound" if row["is_bound"] else ""
        return Row(str(row.get("row", "")), cells, remark)

    for point in range(1, min(len(prediction), _MOST_EXPLAINED) + 1):
        for bound, kind in (("lower", "lighter"), ("upper", "heavier")):
            found = support.filter(point=point, bound=bound)
            shown = found.filter((pl.row_index() < _MOST_ROWS) | pl.col("is_bound"))
            rows = [row_of(row) for row in shown.head(2 * _MOST_ROWS).rows(named=True)]
            count = f"{found.height} nearest" if rows else "no"
            count = f"{len(rows)} of the {count}" if len(rows) < found.height else count
            title = f"Point {point}, {bound} bound: {count} rows at this load or {kind}"
            yield [Paragraph(title, "bold"), Listing(Row("Row", [*origins, *columns]), rows)]
    if len(prediction) > _MOST_EXPLAINED:
        yield Paragraph("For the rows behind the other points, use --out.", "dim")


def _headroom(found: Headroom, seen: Observations) -> list[Part]:
    def listed(names: Iterable[str]) -> str:
        return ", ".join(f"{n} {quantity(found.point[n], seen.units[n])}" for n in names)

    claim = (
        f"{seen.relationship.response} stays {found.side} {quantity(found.limit, seen.unit)}"
        f" with probability {percent(found.probability, 6)}"
    )
    held = listed(name for name in found.point if name not in found.varied)
    holding = Paragraph(held and f"Held at {held}.", "dim")
    if found.factor is None:
        return [Paragraph(f"Asked when {claim}: {found.note}."), holding]
    reach = f"{'up' if found.highest else 'down'} to {listed(found.varied)}"
    note = Paragraph(found.note and f"Note: {found.note}.", "yellow")
    return [Paragraph(f"{claim} {reach}: {found.factor:.3g}x the recent peak."), note, holding]


def _scores(comparison: Comparison) -> list[Part]:
    seen, level = comparison.observations, percent(comparison.level, 6)

    def row_of(row: dict[str, Any]) -> Row:
        amounts = (quantity(row[name], seen.unit) for name in ("width", "score"))
        remark = clauses(
            "aims at the typical value" if row["method"] == "nimf-median" else "",
            f"{1 - row['bounded']:.1%} unbounded, not scored" if row["bounded"] < 1 else "",
        )
        return Row(row["method"], [f"{row['coverage']:.1%}", *amounts], remark)

    rows = [row_of(row) for row in comparison.to_frame().rows(named=True)]
    footnote = "The score is the width plus a price for misses; lower is better."
    return [
        Paragraph(f"{seen.relationship}: {level} intervals on {comparison.held_out}.", "bold"),
        Listing(Row("Method", ["coverage", "width", "score"]), rows, footnote),
    ]


def _suggestion(suggestion: Suggestion) -> Blocks:
    rows = [
        Row(c.driver, [f"{c.direction} with it", f"{c.correlation:+.2f}", f"{c.explained:.0%}"])
        for c in suggestion.candidates
    ]
    heading = Row("Driver", [suggestion.response, "rank correlation", "explained so far"])
    yield Listing(heading, rows)
    others = ", ".join(f"{name} ({correlation:+.2f})" for name, correlation in suggestion.others)
    yield Paragraph(others and f"These move with it too: {others}.")


def _options(suggestion: Suggestion) -> str:
    relationship = suggestion.relationship
    sides = {"--rises-with": relationship.rises_with, "--falls-with": relationship.falls_with}
    options = " ".join(f"{flag} {shlex.quote(','.join(n))}" for flag, n in sides.items() if n)
    return f"Moving together is not cause. If these are drivers, add: {options}"


def _origin(value: object) -> str:
    return str(value)[:19] if hasattr(value, "year") else str(value)
