"""A what-if's answers for the terminal."""

import shlex
from collections.abc import Iterator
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
from capcast.monotone.prediction import Prediction
from capcast.monotone.response import Response
from capcast.monotone.suggestion import Suggestion
from capcast.report.terminal.columns import Row, joined, paragraph, section
from capcast.report.terminal.intervals import picture
from capcast.report.text import quantity

_MOST_POINTS, _MOST_EXPLAINED, _MOST_ROWS = 40, 3, 8
_STYLES = {"contradicted": "bold red", "unclear": "yellow"}

Block = Iterator[Text]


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
    return joined(_blocks(answer, screen))


def _blocks(answer: Answer, screen: ConsoleOptions) -> Iterator[Block]:
    result, response, width = answer.result, answer.response, screen.max_width
    if response:
        yield _title(response, width)
    if isinstance(result, Prediction):
        yield _predictions(result, answer.level, width)
        if answer.explain:
            yield from _explanations(result, answer.table, width)
    elif isinstance(result, Headroom):
        assert response
        yield _headroom(result, response.observations, width)
    elif isinstance(result, Check):
        rows = [
            Row(d.driver, [d.stated, d.verdict], d.reason, _STYLES.get(d.verdict, ""))
            for d in result.directions
        ]
        yield section(Row("Driver", ["stated", "verdict"]), rows, width)
    elif isinstance(result, Comparison):
        yield _scores(result, width)
        yield from picture(result, width, ascii_only=screen.ascii_only)
    else:
        yield from _suggestion(result, width)


def _title(response: Response, width: int) -> Block:
    seen = response.observations
    yield from paragraph(f"{seen.relationship}, in {len(seen):,} rows.", width, style="bold")
    held = f" It is held to at most {quantity(response.ceiling, seen.unit)}."
    words = f"Method {response.method}: {response.model}."
    yield from paragraph(words + held * (response.ceiling < float("inf")), width, style="dim")


def _predictions(prediction: Prediction, level: float, width: int) -> Block:
    seen, drivers = prediction.response.observations, prediction.response.drivers
    units = [seen.units[name] for name in drivers] + [seen.unit] * 3
    table = prediction.to_frame(level)
    rows = [
        Row(str(number), list(map(quantity, numbers, units, strict=False)), note)
        for number, (*numbers, note) in enumerate(table.head(_MOST_POINTS).rows(), 1)
    ]
    yield from section(Row("Point", [*drivers, "lower", "median", "upper"]), rows, width)
    more = f" {table.height - len(rows):,} more points: use --out." * (table.height > len(rows))
    words = f"Lower to upper is a {_percent(level)} interval for {seen.relationship.response}."
    yield from paragraph(words + more, width, style="dim")


def _explanations(prediction: Prediction, support: pl.DataFrame, width: int) -> Iterator[Block]:
    seen = prediction.response.observations
    columns = seen.relationship.columns
    origins = [name for name in ("time", "host") if name in support.columns[: -len(columns)]]
    units = [seen.units[name] for name in columns]
    for point in range(1, min(len(prediction), _MOST_EXPLAINED) + 1):
        for bound, kind in (("lower", "lighter"), ("upper", "heavier")):
            found = support.filter(point=point, bound=bound).with_row_index("\0rank")
            shown = found.filter((pl.col("\0rank") < _MOST_ROWS) | pl.col("is_bound"))
            rows = [
                Row(
                    f"{row.get('row', '')}",
                    [
                        *(_origin(row[name]) for name in origins),
                        *map(quantity, numbers, units, strict=False),
                    ],
                    f"the {bound} bound" * row["is_bound"],
                )
                for row, numbers in zip(
                    shown.head(2 * _MOST_ROWS).rows(named=True),
                    shown[:, -len(columns) :].rows(),
                    strict=False,
                )
            ]
            count = f"{len(rows)} of the " * (len(rows) < found.height) + f"{found.height} nearest"
            where = f"{count if rows else 'no'} rows at this load or {kind}"
            title = f"Point {point}, {bound} bound: {where}"
            table = section(Row("Row", [*origins, *columns]), rows, width) if rows else ()
            yield iter([*paragraph(title, width, style="bold"), *table])
    if len(prediction) > _MOST_EXPLAINED:
        yield paragraph("For the rows behind the other points, use --out.", width, style="dim")


def _headroom(found: Headroom, seen: Observations, width: int) -> Block:
    def listed(names: Any) -> str:
        return ", ".join(
            f"{name} {quantity(found.point[name], seen.units[name])}" for name in names
        )

    claim = (
        f"{seen.relationship.response} stays {found.side} {quantity(found.limit, seen.unit)}"
        f" with probability {_percent(found.probability)}"
    )
    if found.factor is None:
        yield from paragraph(f"Asked when {claim}: {found.note}.", width)
    else:
        reach = f"{'up' if found.highest else 'down'} to {listed(found.varied)}"
        yield from paragraph(f"{claim} {reach}: {found.factor:.3g}x the recent peak.", width)
        yield from paragraph(found.note and f"Note: {found.note}.", width, style="yellow")
    if held := [name for name in found.point if name not in found.varied]:
        yield from paragraph(f"Held at {listed(held)}.", width, style="dim")


def _scores(comparison: Comparison, width: int) -> Block:
    seen = comparison.observations
    words = f"{seen.relationship}: {_percent(comparison.level)} intervals on {comparison.held_out}."
    yield from paragraph(words, width, style="bold")
    rows = [
        Row(
            row["method"],
            [f"{row['coverage']:.1%}", *(quantity(row[k], seen.unit) for k in ("width", "score"))],
            _caveat(row),
        )
        for row in comparison.to_frame().rows(named=True)
    ]
    yield from section(Row("Method", ["coverage", "width", "score"]), rows, width)
    words = "The score is the width plus a price for misses; lower is better."
    yield from paragraph(words, width, style="dim")


def _caveat(row: dict[str, Any]) -> str:
    typical = ["aims at the typical value"] * (row["method"] == "nimf-median")
    unbounded = [f"{1 - row['bounded']:.1%} unbounded, not scored"] * (row["bounded"] < 1)
    return "; ".join(typical + unbounded)


def _suggestion(suggestion: Suggestion, width: int) -> Iterator[Block]:
    rows = [
        Row(c.driver, [f"{c.direction} with it", f"{c.correlation:+.2f}", f"{c.explained:.0%}"])
        for c in suggestion.candidates
    ]
    heading = Row("Driver", [suggestion.response, "rank correlation", "explained so far"])
    yield section(heading, rows, width)
    others = ", ".join(f"{name} ({correlation:+.2f})" for name, correlation in suggestion.others)
    yield paragraph(others and f"These move with it too: {others}.", width)
    relationship = suggestion.relationship
    sides = {"--rises-with": relationship.rises_with, "--falls-with": relationship.falls_with}
    options = " ".join(f"{flag} {shlex.quote(','.join(n))}" for flag, n in sides.items() if n)
    yield paragraph(f"Moving together is not cause. If these are drivers, add: {options}", 10**6)


def _origin(value: object) -> str:
    return str(value)[:19] if hasattr(value, "year") else str(value)


def _percent(share: float) -> str:
    return f"{100 * share:.6g}%"
