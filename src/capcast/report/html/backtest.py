"""A backtest's page."""

from collections.abc import Callable
from typing import Any

from capcast.evaluation.backtest import Backtest
from capcast.report.figures.scores import score_panels
from capcast.report.html.listing import Column, Entry, listing
from capcast.report.html.page import Page
from capcast.report.terminal import backtest as told
from capcast.report.text import percent, quantity

Scores = dict[str, Any]


def backtest_page(result: Backtest) -> Page:
    loss, coverage = score_panels(result)
    entries = (
        Entry(
            row,
            f"{row['host']} {row['metric']}, {row['model']}",
            [row["model"]],
            row["failure"] or "",
        )
        for row in result.to_frame().iter_rows(named=True)
    )
    context = {"backtest": result, "told": told}
    data = {"listing": listing(_COLUMNS, entries)}
    return Page("backtest.html", context, {"loss": loss, "coverage": coverage}, data)


def _amount(name: str) -> tuple[Callable[[Scores], str], Callable[[Scores], float | None]]:
    return lambda row: quantity(row[name], row["unit"]), lambda row: row[name]


_COLUMNS: list[Column[Scores]] = [
    Column("Host", lambda row: row["host"], look="name"),
    Column("Metric", lambda row: row["metric"], look="words"),
    Column("Model", lambda row: row["model"], look="words"),
    Column("Mean error", *_amount("mae"), "wide"),
    Column("Quantile loss", *_amount("quantile_loss"), "wide"),
    Column("MASE", lambda row: quantity(row["mase"], None), lambda row: row["mase"], "wide"),
    Column("Interval held", lambda row: percent(row["coverage"]), lambda row: row["coverage"]),
    Column(
        "Failed",
        lambda row: f"{row['failed']} of {row['trials']}",
        lambda row: row["failed"],
        "wide",
    ),
]
