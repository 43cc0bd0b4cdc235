"""Columns of numbers as words."""

import polars as pl

from capcast.units import format_quantity


def quantities(values: pl.Expr, units: str = "unit") -> pl.Expr:
    """As `format_quantity` shows them. Each distinct figure is spelt once."""
    pairs = pl.struct(value=values.cast(pl.Float64).round_sig_figs(4), unit=pl.col(units))
    return pairs.map_batches(_spelt, return_dtype=pl.String)


def _spelt(column: pl.Series) -> pl.Series:
    pairs = column.struct.unnest()
    distinct = pairs.filter(pl.col("value").is_finite()).unique()
    words = pl.Series("words", [format_quantity(*pair) for pair in distinct.iter_rows()], pl.String)
    return pairs.join(
        distinct.with_columns(words), pairs.columns, "left", nulls_equal=True, maintain_order="left"
    )["words"]
