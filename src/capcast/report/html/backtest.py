"""A backtest's page."""

from collections.abc import Callable
from operator import itemgetter
from typing import Any

from capcast.evaluation.backtest import Backtest
from capcast.forecasting.classical import BASELINE
from capcast.report.figures.scores import score_panels
from capcast.report.html.listing import Column, Entry, listing
from capcast.report.html.page import Page
from capcast.report.terminal import backtest as said
from capcast.report.text import percent, quantity
from capcast.report.track_record import advice_blocks

type Scores = dict[str, Any]


def backtest_page(result: Backtest) -> Page:
    loss, coverage = score_panels(result)
    entries = (
        Entry(item=row, tags=[row["model"]], opens=number, details=_details(row))
        for number, row in enumerate(result.to_frame().iter_rows(named=True))
    )
    record = result.decisions
    advice = [*advice_blocks(record)] if record and not record.too_short else []
    context = {"backtest": result, "said": said, "baseline": BASELINE, "advice": advice}
    data = {"listing": listing(_COLUMNS, entries)}
    return Page("backtest.html", context, {"loss": loss, "coverage": coverage}, data)


def _details(row: Scores) -> dict[str, str]:
    return {"title": "{host} {metric}, {model}".format_map(row), "remark": row["failure"] or ""}


def _score(label: str, name: str, text: Callable[[Scores], str] | None = None) -> Column[Scores]:
    amount = text or (lambda row: quantity(row[name], row["unit"]))
    return Column(label, amount, itemgetter(name), "always" if name == "coverage" else "wide")


_COLUMNS: list[Column[Scores]] = [
    Column("Host", itemgetter("host"), look="name"),
    Column("Metric", itemgetter("metric"), look="words"),
    Column("Model", itemgetter("model"), look="words"),
    _score("Mean error", "mae"),
    _score("Quantile loss", "quantile_loss"),
    _score("MASE", "mase", lambda row: quantity(row["mase"], None)),
    _score("Interval held", "coverage", lambda row: percent(row["coverage"])),
    _score("Failed", "failed", "{failed} of {trials}".format_map),
]
