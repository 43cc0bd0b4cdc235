"""The terms on which each series is planned: its limit, capacity, risk and percentile."""

import polars as pl

from capcast.core.errors import CapcastError, located
from capcast.core.history import KEY, SeriesIndex
from capcast.core.resources import Resource
from capcast.core.selectors import Selector
from capcast.core.unit_columns import bases, quantities
from capcast.core.units import (
    BYTES,
    CORES,
    PERCENT,
    format_quantity,
    meant_for,
    parse_quantity,
    parse_quantity_in,
)
from capcast.core.wording import some_of
from capcast.settings.sizing import SeriesRule, SizingSpec

LABEL = "label:"  # starts the name of a label's column, so that a label may have any name
CPU_PERCENTILE = 99.0

_IS_BINARY = pl.col("unit").str.contains("iB")  # so that a limit in GB means GiB
_LEFT = r"^[^:]*((?i)(^|[^a-z])(free|idle|avail(able)?)|Free|Idle|Avail(able)?)([^a-z]|$)"
_STAYS_WITHIN_ONE = pl.col("peak").max().over("metric").is_between(0, 1, closed="right")
_ANOTHER_MULTIPLE = 500  # a limit this many times off its series is in other numbers than it is
_TERMS = ["unit", "zone", "planned", "limit", "capacity", "size_unit", "risk", "percentile"]


def terms_of(history: SeriesIndex, settings: SizingSpec) -> pl.DataFrame:
    """A row for each series.

    `limit` is in `unit` and has the target taken off. `capacity` is what there is today, in
    `size_unit`, which differs only where a percentage's real size is known. `skip_reason` says why
    a limit cannot be used. `members` and `reserve` are for pools.
    """
    usual = pl.when(resource=Resource.CPU.value).then(CPU_PERCENTILE).otherwise(100.0)
    terms = history.series.rename({name: LABEL + name for name in history.labels}).with_columns(
        peak=pl.Series(history.peaks),
        level=pl.Series(history.levels),
        risk=pl.lit(float(settings.risk)),
        percentile=pl.lit(float(settings.percentile)) if settings.percentile else usual,
        target=pl.lit(float(settings.target)),
        given=pl.lit(None, pl.Float64),
        given_unit=pl.lit(None, pl.String),
        for_host=pl.lit(False),
        size_step=pl.lit(None, pl.String),
    )
    for rule in settings.rules:
        terms = _under_rule(terms, rule)
    if settings.limits is not None:
        terms = _under_table(terms, settings.limits)
    terms = _with_limits(terms)
    return terms.select(
        *KEY,
        *_TERMS,
        "target",
        "resource",
        _size_steps(terms),
        "skip_reason",
        pl.col(f"^{LABEL}.*$"),
        members=pl.lit(None, pl.List(pl.String)),
        reserve=pl.lit(0.0),
    )


def _size_steps(terms: pl.DataFrame) -> pl.Expr:
    """As numbers in each series' `size_unit`."""
    step, unit = pl.col("size_step"), pl.col("size_unit")
    with located("--size-step"):
        numbers = [
            pl.when(step == text, unit.eq_missing(name)).then(parse_quantity_in(text, name))
            for text, name in terms.select(step, unit).drop_nulls("size_step").unique().rows()
        ]
    return pl.coalesce(*numbers, pl.lit(None, pl.Float64)).alias("size_step")


def doubts_about(history: SeriesIndex) -> list[str]:
    """A program that saves a cell shown as 45% often writes 0.45 under the same heading."""
    shares = history.series.with_columns(peak=history.peaks).filter("planned", unit=PERCENT)
    if not len(metrics := shares.filter(_STAYS_WITHIN_ONE)["metric"].unique().sort()):
        return []
    return [
        f"No percentage passes 1 in {some_of(metrics)}. "
        f"If they are fractions, give limits such as '{metrics[0]}=1'."
    ]


def _under_rule(terms: pl.DataFrame, rule: SeriesRule) -> pl.DataFrame:
    numbers = rule.picked("risk", "percentile", "target", "size_step")
    changes = {name: pl.lit(value) for name, value in numbers.items() if value is not None}
    if rule.limit is not None:
        (value, unit), (binary, _) = (parse_quantity(rule.limit, binary=b) for b in (False, True))
        changes |= {
            "given": pl.when(_IS_BINARY).then(binary).otherwise(value),
            "given_unit": pl.lit(unit, pl.String),
            "for_host": pl.lit("*" not in rule.series.host),
        }
    matches = terms.select(_meant_by(rule.series)).to_series()
    return terms.with_columns(
        pl.when(matches).then(value).otherwise(name).alias(name) for name, value in changes.items()
    )


def _meant_by(series: Selector) -> pl.Expr:
    """A pattern reaches a host's detail columns only if it fits none of its planned series."""
    matches, planned = series.matches, pl.col("planned")
    return matches & (planned | ~(matches & planned).any().over("host"))


def _under_table(terms: pl.DataFrame, limits: pl.DataFrame) -> pl.DataFrame:
    limits = limits.drop_nulls("limit")
    units = limits.get_column("unit", default=pl.repeat(None, limits.height, eager=True))
    units = units.cast(pl.String)
    binary = units.replace({unit: meant_for(unit, "GiB") for unit in units.drop_nulls().unique()})
    (base, size), (_, binary_size) = (bases(pl.lit(each), each) for each in (units, binary))
    limit = pl.col("limit")
    listed = limits.select(
        *KEY, listed=pl.struct(value=limit * size, binary=limit * binary_size, unit=base)
    )
    # A name in another letter case fits too, unless the table tells the cases apart.
    exactly, loosely = (
        terms.select(keys).join(
            listed.with_columns(keys).unique(KEY, keep="none"),
            KEY,
            "left",
            maintain_order="left",
        )["listed"]
        for keys in (pl.col(KEY), pl.col(KEY).str.to_lowercase())
    )
    found = pl.coalesce(exactly, loosely)
    applies = pl.when(found.is_not_null() & ~pl.col("for_host"))
    value, binary_value, unit = (found.struct.field(name) for name in ("value", "binary", "unit"))
    given = pl.when(_IS_BINARY).then(binary_value).otherwise(value)
    return terms.with_columns(
        given=applies.then(given).otherwise("given"),
        given_unit=applies.then(unit).otherwise("given_unit"),
    )


def _with_limits(terms: pl.DataFrame) -> pl.DataFrame:
    """Set what the user gave against what the source knows."""
    given, given_unit, unit, full = map(pl.col, ("given", "given_unit", "unit", "full"))
    stated = pl.when(pl.col("capacity") > 0).then("capacity")
    is_share = given_unit.eq_missing(PERCENT)
    # Memory and disks are hardly ever under 1% full, though an idle CPU is.
    is_space = unit.eq_missing(PERCENT) & pl.col("resource").is_in(["memory", "storage"])
    is_doubtful = (unit.is_null() & is_share) | (is_space & (given.is_null() | is_share))
    # A series without a unit takes its limit's, unless that is a share of a known capacity.
    terms = terms.with_columns(
        may_be_fraction=is_doubtful & stated.is_null() & _STAYS_WITHIN_ONE,
        guessed=unit.is_null() & given_unit.is_not_null() & ~is_share,
        unit=unit.fill_null(pl.when(~is_share | stated.is_null()).then(given_unit)),
    )
    is_percent = unit.eq_missing(PERCENT)
    base, size = bases(unit, terms["unit"])
    is_size = given_unit.is_not_null() & ~is_share
    _refuse_other_kinds(terms.filter(is_size, ~is_percent, base != given_unit))

    terms = terms.with_columns(full=stated.fill_null(pl.when(is_percent).then(100.0)))
    limit = (
        pl.when(given.is_null() | (is_percent & is_size))
        .then(full)
        .when(is_share & ~is_percent)
        .then(full * given / 100)
        .otherwise(given / pl.when(is_size).then(size).otherwise(1))
    )
    capacity = (
        pl.when(is_percent & is_size)
        .then(given)
        .when(is_percent | is_share)
        .then(pl.max_horizontal(full, limit))
        .otherwise(limit)
    )
    terms = terms.with_columns(
        limit=limit,
        capacity=capacity,
        size_unit=pl.when(is_percent & is_size).then(given_unit).otherwise(unit),
        planned=pl.col("planned") | given.is_not_null(),
    )
    return terms.with_columns(
        skip_reason=_skip_reason(base), limit=pl.col("limit") * pl.col("target")
    )


def _skip_reason(base: pl.Expr) -> pl.Expr:
    metric, given, peak, limit = map(pl.col, ("metric", "given", "peak", "limit"))
    is_bare = given.is_not_null() & pl.col("given_unit").is_null()
    return (
        pl.when(given.is_not_null() & base.is_in([BYTES, PERCENT]) & metric.str.contains(_LEFT))
        .then(pl.lit("it tells what is left, but a limit is the most that may be used"))
        .when(pl.col("may_be_fraction"))
        .then(pl.lit("its values may be fractions of 1; give the limit as a bare number like them"))
        .when(given.is_not_null() & limit.is_null())
        .then(pl.lit("its limit is a share of an unknown capacity; give the limit as a size"))
        .when(pl.col("guessed") & (base != CORES) & (peak * _ANOTHER_MULTIPLE < limit))
        .then(pl.lit("its values have no unit; give the limit as a bare number like them"))
        .when(is_bare & (base == BYTES) & (limit * _ANOTHER_MULTIPLE < pl.col("level")))
        .then(pl.format("its limit reads as {}; give it a unit", quantities(given)))
    )


def _refuse_other_kinds(mismatched: pl.DataFrame) -> None:
    if mismatched.height:
        row = mismatched.row(0, named=True)
        raise CapcastError(
            f"{row['host']} {row['metric']} is measured in {row['unit']}, but its limit is "
            f"{format_quantity(row['given'], row['given_unit'])}; give it in that unit or in %"
        )
