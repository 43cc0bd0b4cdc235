"""Units of measure. Values are kept in a base unit, and scaled only for display."""

import math
import re

from capcast.errors import CapcastError

PERCENT = "%"
BYTES = "bytes"
CORES = "cores"

_BINARY = ("B", "KiB", "MiB", "GiB", "TiB", "PiB")
SPELLINGS: dict[str, tuple[str, float]] = {
    "%": (PERCENT, 1),
    "core": (CORES, 1),
    "cores": (CORES, 1),
    **{name.lower(): (BYTES, 1024**power) for power, name in enumerate(_BINARY)},
    **{f"{prefix}b": (BYTES, 1000**power) for power, prefix in enumerate("kmgtp", start=1)},
}
"""Lower-case suffix: its base unit, and how many of that it holds."""


def parse_quantity(text: str) -> tuple[float, str | None]:
    """`64GiB` as (68719476736, "bytes"); a bare number has no unit."""
    match = re.fullmatch(r"\s*([-+]?[\d.]+(?:e[-+]?\d+)?)\s*(\S*)\s*", text.lower())
    try:
        assert match
        unit, scale = SPELLINGS[match[2]] if match[2] else (None, 1)
        return float(match[1]) * scale, unit
    except (AssertionError, KeyError, ValueError):
        raise CapcastError(f"{text!r} is not a quantity; write it as 64GiB, 80% or 12.5") from None


def format_quantity(value: float, unit: str | None) -> str:
    """Three significant digits, in the multiple that a person would use."""
    if unit == BYTES and math.isfinite(value):
        power = min(int(math.log(max(abs(value), 1), 1024)), len(_BINARY) - 1)
        return f"{format_quantity(value / 1024**power, None)} {_BINARY[power]}"
    number = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return number + ("" if not unit else unit if unit == PERCENT else f" {unit}")
