"""A backtest for the terminal: the models ranked, the verdict, and the decisions' track record."""

from collections.abc import Iterator

import polars as pl
from rich.text import Text

from capcast.core.history import KEY
from capcast.core.time.clock import to_datetime
from capcast.core.time.durations import format_duration
from capcast.evaluation.backtest import Backtest
from capcast.evaluation.decisions import TrackRecord
from capcast.forecasting.classical import BASELINE
from capcast.report.blocks import Blocks, Listing, Paragraph, Row, left_out
from capcast.report.terminal.layout import laid_out
from capcast.report.text import percent, quantity
from capcast.report.track_record import advice_blocks

_MOST_METRICS = 4


def render(result: Backtest, width: int) -> Text:
    summary = result.summary()
    blocks: Blocks = [
        Paragraph(title(result), "bold"),
        _ranking(summary),
        _coverage(result, summary),
        _errors(result, summary["model"]),
        Paragraph(str(result.verdict), "bold"),
        *(_decisions(result.decisions) if result.decisions else ()),
    ]
    return laid_out(blocks, width)


def notes(result: Backtest) -> Iterator[str]:
    """What was left out of the scores, and why."""
    yield from result.notes
    if not result.skipped.is_empty():
        yield (
            f"{result.skipped.height:,} series had no cut-off with enough samples on both sides, "
            f"such as {' '.join(result.skipped.row(0))}."
        )
    failed = result.trials.drop_nulls("failure").group_by("failure", "model", maintain_order=True)
    for why, _, count, host, metric in failed.agg(pl.len(), pl.col(KEY).first()).iter_rows():
        yield f"{why} ({count:,} of its trials, such as {host} {metric})."


def title(result: Backtest) -> str:
    horizons, zone = result.schedule.horizons, result.trials["zone"][0]
    first, last = (
        f"{to_datetime(h.start, zone):%Y-%m-%d %H:%M}" for h in (horizons[0], horizons[-1])
    )
    cutoffs = (
        f"{len(horizons)} cut-offs, {first} to {last}" if horizons[1:] else f"one cut-off, {last}"
    )
    return (
        f"{result.trials.n_unique(KEY):,} series, forecast {format_duration(horizons[0].length)} "
        f"ahead by {format_duration(horizons[0].step)} from {cutoffs}"
    )


def _ranking(summary: pl.DataFrame) -> Listing:
    rows = [
        Row(
            row["model"],
            (
                _figure(row["relative_loss"], ".2f"),
                _figure(row["mase"], ".2f"),
                f"{row['failed']:,} of {row['trials']:,}",
                f"{row['seconds']:.2f} s",
            ),
            "the baseline" if row["model"] == BASELINE else "",
        )
        for row in summary.iter_rows(named=True)
    ]
    return Listing(Row("Model", ("loss / baseline's", "MASE", "failed", "time")), rows)


def _coverage(result: Backtest, summary: pl.DataFrame) -> Listing:
    shares = summary.select("model", *(f"coverage_to_{lead}" for lead in result.leads), "coverage")
    rows = [Row(model, [_figure(s, ".0%") for s in each]) for model, *each in shares.iter_rows()]
    name = f"Inside the {100 * result.level:g}% interval"
    return Listing(Row(name, [*(f"to {lead}" for lead in result.leads), "all"]), rows)


def _errors(result: Backtest, ranking: pl.Series) -> Listing:
    errors = result.by_metric().sort(pl.col("model").cast(pl.Enum(ranking)), maintain_order=True)
    metrics = errors.sort("metric", "unit", maintain_order=True).partition_by("metric", "unit")
    metrics.sort(
        key=lambda scores: (not scores["mae"].min(), -scores["trials"][0])
    )  # constants last
    rows = [
        Row(
            f"{row['metric']}, {row['model']}",
            (
                quantity(row["mae"], row["unit"]),
                _squared(row["mse"], row["unit"]),
                quantity(row["quantile_loss"], row["unit"]),
            ),
        )
        for scores in metrics[:_MOST_METRICS]
        for row in scores.iter_rows(named=True)
    ]
    more = left_out(len(metrics) - _MOST_METRICS, "--out saves every series' scores", "metrics")
    return Listing(Row("Errors", ("MAE", "MSE", "quantile loss")), rows, more)


def _decisions(record: TrackRecord) -> Blocks:
    if record.too_short:
        yield Paragraph(f"Decisions: {record.too_short}.")
        return
    terms = f"the {record.model} model, at a risk of {percent(record.promised_risk, 3)}"
    yield Paragraph(f"Had you planned at each cut-off with {terms}", "bold")
    sizes = [
        Row(rule, (f"{short:,} of {count:,}", f"{share:.1%}", f"{idle:.0%}"))
        for rule, count, short, share, idle in record.sizes().iter_rows()
    ]
    yield Listing(Row("Sized by", ("ran out", "share", "left idle")), sizes)
    yield from advice_blocks(record)
    alarms = record.alarms()
    if any(alarms.row(0)[1:]):
        rows = [Row(rule, [f"{n:,}" for n in counts]) for rule, *counts in alarms.iter_rows()]
        yield Listing(Row("Alarms by", ("true", "false", "missed", "rightly quiet")), rows)


def _squared(value: float | None, unit: str | None) -> str:
    return f"{value:.4g} {unit}²" if value and unit else _figure(value, ".4g")


def _figure(value: float | None, spec: str) -> str:
    return "-" if value is None else format(value, spec)
