"""A backtest's page."""

from collections.abc import Callable
from operator import itemgetter
from typing import Any

from capcast.evaluation.backtest import Backtest
from capcast.report.figures.scores import score_panels
from capcast.report.html.listing import Column, Entry, listing
from capcast.report.html.page import Page
from capcast.report.terminal import backtest as told
from capcast.report.text import percent, quantity

type Scores = dict[str, Any]


def backtest_page(result: Backtest) -> Page:
    loss, coverage = score_panels(result)
    entries = (
        Entry(row, "{host} {metric}, {model}".format(**row), [row["model"]], row["failure"] or "")
        for row in result.to_frame().iter_rows(named=True)
    )
    context = {"backtest": result, "told": told}
    data = {"listing": listing(_COLUMNS, entries)}
    return Page("backtest.html", context, {"loss": loss, "coverage": coverage}, data)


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
