"""A plan in Prometheus' text format, for node_exporter's textfile collector."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from capcast.core.durations import SECOND
from capcast.core.unit_columns import bases
from capcast.planning.plan import Plan
from capcast.planning.sizing.outcomes import DATES
from capcast.runtime.atomic import write_text

_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n"}


def write_metrics(plan: Plan, path: Path) -> None:
    """The file's name is the label `plan`, so that several plans can share a collector."""
    write_text("".join(f"{line}\n" for line in _lines(plan, path.stem)), path)


def _lines(plan: Plan, name: str) -> Iterator[str]:
    rows, horizon = plan.outcomes.sort("host", "metric"), plan.basis.horizon
    base, scale = bases(pl.col("unit"), rows["unit"])
    whole = {"plan": pl.lit(name)}
    each = whole | {"host": pl.col("host"), "metric": pl.col("metric")}
    sized = each | {"unit": base.fill_null("")}

    def until(date: str) -> pl.Expr:
        seconds = ((pl.col(date) - horizon.start).clip(0) / SECOND).fill_null(float("inf"))
        seconds = pl.when(pl.col("status") == "over").then(0).otherwise(seconds)
        return pl.when(pl.col("breach_probability").is_not_null()).then(seconds)

    gauges = {
        "plan_start_timestamp_seconds": (
            "When the history ends and the plan starts.",
            [(whole, pl.lit(horizon.start / SECOND))],
        ),
        "plan_horizon_seconds": (
            "How far the plan looks.",
            [(whole, pl.lit(horizon.length / SECOND))],
        ),
        "status": (
            "1, with the series' status as a label.",
            [(each | {"status": pl.col("status")}, pl.lit(1))],
        ),
        "run_out_seconds": (
            "From the plan's start until the series runs out; +Inf if not within the horizon.",
            [(each | {"estimate": pl.lit(date)}, until(date)) for date in DATES],
        ),
        "breach_probability": (
            "The chance of passing the limit within the horizon.",
            [(each, pl.col("breach_probability"))],
        ),
        "accepted_risk": ("The chance above which a series is at risk.", [(each, pl.col("risk"))]),
        "demand": (
            "The capacity that is enough, at the accepted risk.",
            [(sized, pl.col("demand") * scale)],
        ),
        "limit": (
            "The limit that the series is planned against.",
            [(sized, pl.col("limit") * scale)],
        ),
    }
    for gauge, (meaning, parts) in gauges.items():
        yield f"# HELP capcast_{gauge} {meaning}"
        yield f"# TYPE capcast_{gauge} gauge"
        for labels, value in parts:
            yield from rows.select(_sample(gauge, labels, value)).to_series().drop_nulls()


def _sample(gauge: str, labels: dict[str, pl.Expr], value: pl.Expr) -> pl.Expr:
    pairs = (pl.format(name + '="{}"', _escaped(text)) for name, text in labels.items())
    number = value.cast(pl.Float64).cast(pl.String).str.strip_suffix(".0").replace("inf", "+Inf")
    return pl.concat_str(
        pl.lit(f"capcast_{gauge}{{"), pl.concat_str(pairs, separator=","), pl.lit("} "), number
    )


def _escaped(text: pl.Expr) -> pl.Expr:
    """The format escapes only these three. Other controls are spelt out, as in the terminal."""
    codes = (*range(10), *range(11, 32), *range(127, 160))
    return text.str.replace_many(_ESCAPES | {chr(code): f"\\\\x{code:02x}" for code in codes})
