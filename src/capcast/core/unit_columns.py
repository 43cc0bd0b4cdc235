"""What `units` does for one quantity, for whole columns."""

import polars as pl

from capcast.core.units import base_of, format_quantity


def bases(units: pl.Expr, among: pl.Series) -> tuple[pl.Expr, pl.Expr]:
    """The base of each unit, and how many of that it holds. `among` has all the units."""
    known = {unit: base_of(unit) for unit in among.drop_nulls().unique()}
    sizes = {unit: size for unit, (_, size) in known.items()}
    return (
        units.replace({unit: base for unit, (base, _) in known.items()}),
        units.replace_strict(sizes, default=1.0, return_dtype=pl.Float64),
    )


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
