"""Units of measure.

A series is in a base unit (`bytes`, `%`, `cores`), in a multiple that its source named (`MiB`,
`MHz`), or in a word of the source's own, which converts to nothing else.
"""

import math
import re

from capcast.core.errors import CapcastError

PERCENT = "%"
BYTES = "bytes"
CORES = "cores"

_BINARY = ("B", "KiB", "MiB", "GiB", "TiB", "PiB")
_DECIMAL = ("B", "kB", "MB", "GB", "TB", "PB")
_AS_BINARY = dict(zip(_DECIMAL, _BINARY, strict=True))


def _multiples(names: str | tuple[str, ...], ratio: int, suffix: str = "") -> dict[str, float]:
    listed = names.split() if isinstance(names, str) else names
    return {name + suffix: float(ratio**power) for power, name in enumerate(listed)}


_SHOWN: dict[str, dict[str, float]] = {
    BYTES: _multiples(_BINARY, 1024),
    "bytes/s": _multiples(_BINARY, 1024, "/s"),
    "bit/s": _multiples("bit kbit Mbit Gbit Tbit", 1000, "/s"),
    "Hz": _multiples("Hz kHz MHz GHz", 1000),
    "s": {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1.0},
}
_ALSO_READ: dict[str, dict[str, float]] = {
    PERCENT: {PERCENT: 1.0},
    CORES: {CORES: 1.0, "millicores": 1e-3},
    BYTES: {BYTES: 1.0, **_multiples(_DECIMAL, 1000)},
    "bytes/s": {"bytes/s": 1.0, **_multiples(_DECIMAL, 1000, "/s")},
    "bit/s": _multiples("bit Kibit Mibit Gibit Tibit", 1024, "/s"),
    "s": {"min": 60.0, "hours": 3600.0, "days": 86400.0},
}
_UNITS = {
    name: (base, size)
    for table in (_SHOWN, _ALSO_READ)
    for base, sizes in table.items()
    for name, size in sizes.items()
}
_SYNONYMS = {
    PERCENT: "percent pct perc percentage",
    BYTES: "byte",
    CORES: "core vcpu vcpus cpus",
    "millicores": "mcores",
    "s": "sec secs second seconds",
    "ms": "msec millis milliseconds",
    "µs": "us usec μs microseconds",
    "min": "mins minute minutes",
    "hours": "hour",
    "days": "day",
    "bytes/s": "bytes/second bytes/sec",
    **{f"{p}iB": f"{p}i" for p in "KMGTP"},
    **{
        f"{prefix[0]}B": f"{prefix[0]}byte {prefix[0]}bytes {prefix}byte {prefix}bytes"
        for prefix in ("kilo", "Mega", "Giga", "Tera")
    },
    **{f"{p}bit/s": f"{p}bps {p}bits/s" for p in ("", "k", "M", "G", "T")},
}
_NAMES = {name.lower(): name for name in _UNITS} | {
    word.lower(): name for name, words in _SYNONYMS.items() for word in words.split()
}


def unit_named(word: str, *, binary: bool = False) -> str | None:
    """The unit that a word spells, in any letter case but for bits (`Mb/s`) and bytes (`MB/s`).

    With `binary`, MB means MiB, as it does in the headers of monitoring tools.
    """
    word = re.sub(r"Bps$", "B/s", word.strip()) if not word.isupper() else word.strip()
    word = re.sub(r"^([kKMGT]?|[KMGT]i)b/s(?:ec)?$", r"\1bit/s", word)
    name = _NAMES.get(word.lower())
    if name and binary:
        size, slash, time = name.partition("/")
        return _AS_BINARY.get(size, size) + slash + time
    return name


def base_of(unit: str | None) -> tuple[str | None, float]:
    """`MiB` as ("bytes", 1048576). An unknown unit is its own base."""
    return _UNITS.get(unit or "", (unit, 1.0))


def convert(value: float, unit: str | None, to: str | None) -> float:
    """A value in another unit of its kind. A bare number is taken to be in that unit already."""
    if unit is None or unit == to:
        return value
    (base, size), (wanted_base, wanted_size) = base_of(unit), base_of(to)
    if base != wanted_base:
        wanted = f"in {to}" if to else "in no known unit"
        raise CapcastError(
            f"{format_quantity(value, unit)} cannot be set against a series {wanted}"
        )
    return value * size / wanted_size


def parse_quantity(text: str, *, binary: bool = False) -> tuple[float, str | None]:
    """`64GiB` as (68719476736, "bytes"); a bare number has no unit."""
    match = re.fullmatch(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(\S*)\s*", text)
    if match and ((unit := unit_named(match[2], binary=binary)) or not match[2]):
        base, size = base_of(unit)
        if math.isfinite(value := float(match[1]) * size):
            return value, base
    raise CapcastError(f"{text!r} is not a quantity; write it as 64GiB, 80% or 12.5")


def parse_fraction(given: str | float) -> float:
    """`80%` or `0.8`."""
    value, unit = parse_quantity(str(given))
    if unit not in (None, PERCENT):
        raise CapcastError(f"{given!r} is not a fraction; write it as 0.8 or 80%")
    return value / 100 if unit else value


def meant_for(unit: str, series_unit: str | None) -> str:
    """Beside a series in MiB or GiB, a user who writes GB means GiB."""
    return unit_named(unit, binary=_is_binary(series_unit)) or unit


def parse_quantity_in(text: str, unit: str | None) -> float:
    """A quantity in a series' own numbers. For a series in MiB, 8GB is 8192, as its owner means."""
    return convert(*parse_quantity(text, binary=_is_binary(unit)), unit)


def format_quantity(value: float, unit: str | None) -> str:
    """Three significant digits, in the multiple that a person would use."""
    base, size = base_of(unit)
    if base in _SHOWN and value and math.isfinite(value):
        sizes = _SHOWN[base]
        fitting = [name for name in sizes if sizes[name] <= abs(value * size)]
        unit = fitting[-1] if fitting else next(iter(sizes))
        value *= size / sizes[unit]
    number = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    unit = "B" if unit == BYTES else "core" if (number, unit) == ("1", CORES) else unit
    return number + ("" if not unit else unit if unit == PERCENT else f" {unit}")


def _is_binary(unit: str | None) -> bool:
    return "iB" in (unit or "")
