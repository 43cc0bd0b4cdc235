"""From demand to a size that can be bought, and how it compares with what there is."""

import polars as pl

from capcast.core.resources import ONE_CPU
from capcast.core.unit_columns import bases
from capcast.core.units import BYTES, CORES
from capcast.planning.sizing.terms import LABEL

PARTS = ("recent_peak", "growth", "season", "allowance", "rounding")
CONTAINER = LABEL + "container"
_SLOWEST_VCPU = 1.8e9  # in Hz; the fastest is taken to be twice that
WORTH_RETURNING = 0.2  # of the capacity
HAS_SIZE = ~ONE_CPU & (pl.col("members").is_null() | ~pl.col("metric").str.contains(":"))
"""One CPU cannot be resized, and a pool's disks are sized host by host."""


def capacity_for(demand: pl.Expr) -> pl.Expr:
    """The capacity whose limit, at the same target and reserve, would be this demand."""
    reserve, limit = pl.col("reserve"), pl.col("limit")
    scaled = reserve + (pl.col("capacity") - reserve) * demand / limit
    return pl.when(limit.is_null()).then(demand / pl.col("target")).otherwise(scaled)


def room_at(size: pl.Expr) -> pl.Expr:
    """The limit that a capacity of this size would have: `capacity_for`, turned round."""
    reserve = pl.col("reserve")
    return pl.col("limit") * (size - reserve) / (pl.col("capacity") - reserve)


def with_sizes(rows: pl.DataFrame) -> pl.DataFrame:
    """Add `size`, its `parts`, and the `shortfall` or `surplus`, all in `size_unit`."""
    status, size, capacity = pl.col("status"), pl.col("size"), pl.col("capacity")
    base, scale = bases(pl.col("size_unit"), rows["size_unit"])
    is_container = label(rows, "container").is_not_null()
    need = capacity_for(pl.col("sized_for")) * scale
    grain = (
        pl.when(base == CORES)
        .then(pl.when(is_container | (capacity * scale % 1 > 0)).then(0.01).otherwise(1))
        .when(base == BYTES)
        .then(pl.when(is_container | (need < 2**30)).then(2**20).otherwise(2**30))
        .when(base == "Hz")
        .then(1e8)
        .otherwise(10 ** (need.clip(1e-300).log10().floor() - 2))
    )
    is_memory = (pl.col("resource") == "memory") & (base == BYTES) & (capacity * scale >= 2**30)
    grain = pl.coalesce(
        pl.col("size_step") * scale,
        pl.when(base == "Hz").then(vcpu_speed(rows)),
        pl.when(is_memory, ~is_container, need < 2**30).then(2**29),
        grain,
    )
    # The allowance for rounding keeps 7.000000001 cores from becoming 8.
    grains = (
        (need / grain - 1e-9)
        .ceil()
        .clip(base.is_in([CORES, BYTES, "Hz"]).fill_null(False).cast(int))
    )
    rounded = (grains.abs() * grain / scale).round_sig_figs(14)  # abs: not -0
    surplus = (capacity - size).round_sig_figs(14)
    buys_nothing = status.is_in(["ok", "watch"])
    return rows.with_columns(
        size=pl.when(HAS_SIZE).then(
            pl.when(buys_nothing).then(rounded.clip(upper_bound=capacity)).otherwise(rounded)
        )
    ).with_columns(
        parts=pl.when(size.is_not_null()).then(_parts()),
        shortfall=pl.when(status.is_in(["over", "at_risk"]), surplus < 0).then(-surplus),
        surplus=pl.when(status == "ok", surplus >= WORTH_RETURNING * capacity).then(surplus),
        hosts_needed=(size / capacity * pl.col("members").list.len() - 1e-9).ceil().cast(pl.Int64),
    )


def _parts() -> pl.Expr:
    """What the size is the sum of. Each part counts only as far as the size has room for it."""
    size, limit, capacity = pl.col("size"), pl.col("limit"), pl.col("capacity")
    needed = pl.min_horizontal(capacity_for(pl.col("sized_for")), size)
    is_converted = pl.col("size_unit").ne_missing(pl.col("unit")) & limit.is_not_null()
    per_unit = pl.when(is_converted).then(capacity / 100).otherwise(1)
    sums = [
        (pl.sum_horizontal(*names) * per_unit).clip(upper_bound=needed)
        for names in (["recent_use"], ["recent_use", "growth"], ["recent_use", "growth", "season"])
    ]
    steps = zip(PARTS, [pl.lit(0), *sums, needed], [*sums, needed, size], strict=True)
    return pl.struct((high - low).round_sig_figs(12).alias(name) for name, low, high in steps)


def vcpu_speed(rows: pl.DataFrame) -> pl.Expr:
    """In Hz. Where no label counts a machine's vCPUs, they are taken to be 1, 2, 4, 8 or so on."""
    hertz = pl.col("capacity") * bases(pl.col("size_unit"), rows["size_unit"])[1]
    counted = label(rows, "vcpus").cast(pl.Float64, strict=False)
    guessed = pl.when(hertz >= _SLOWEST_VCPU).then(2 ** (hertz / _SLOWEST_VCPU).log(2).floor())
    vcpus = pl.coalesce(pl.when(counted > 0).then(counted), guessed)
    return pl.when(pl.col("members").is_null(), pl.col("resource") == "cpu").then(hertz / vcpus)


def label(rows: pl.DataFrame, name: str) -> pl.Expr:
    return pl.col(LABEL + name) if LABEL + name in rows.columns else pl.lit(None, pl.String)
