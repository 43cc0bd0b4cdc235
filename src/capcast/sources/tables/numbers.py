"""Numbers as people write them: `1,5`, `1 234.5`, `12.5%`, `1.2 GiB`."""

import re

import numpy as np
import polars as pl

from capcast.core.errors import CapcastError
from capcast.core.units import BYTES, base_of, unit_named
from capcast.sources.tables.names import split_unit

MISSING = ("", "-", "--", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none", "undefined")

LIKELY_COMMA = ";"

_CELL = (
    r"^[<>]? ?(?<sign>[-+(]?) ?(?<digits>\d[\d.,]*|[.,]\d+)(?<exponent>[eE][-+]?\d+)?"
    r"(?<after>[-)]?) ?(?<suffix>[\p{L}%°][\p{L}%/ ]*)?$"
)
_EITHER = r"^[1-9]\d{0,2}[.,]\d{3}$"  # a thousand and more, or a little over one
_POINTED = r"^(\d*|\d{1,3}(,\d{2,3})*,\d{3})(\.\d*)?$"
_COMMAED = r"^(\d*|\d{1,3}(\.\d{3})+)(,\d*)?$"
_IP_ADDRESS = r"^\s*\d{1,3}(\.\d{1,3}){3}\s*$"
_CURE = "save the numbers without thousands marks, or for a history pass --decimal"
_POWERS = {"k": 1, "K": 1, "M": 2, "Mil": 2, "G": 3, "Bil": 3, "T": 4, "Tri": 4, "P": 5}
_SIZE_NAME = re.compile(
    r"mem|ram|swap|heap|disk|storage|size|space|used|avail|free|capacity", re.IGNORECASE
)


def parse_numbers(
    text: pl.Series, decimal: str | None = None, *, where: str, as_written: bool = False
) -> pl.DataFrame:
    """Columns `value` and `unit`, with sizes in bytes unless `as_written`. A non-number is null.

    `decimal` settles cells such as 1,234 where the column's other cells do not. It is a mark, or
    LIKELY_COMMA where only the separator or the dates hint at one.
    """
    no_unit = pl.lit(None, pl.String).alias("unit")
    if text.dtype.is_numeric() or text.dtype == pl.Null:
        return text.cast(pl.Float64).to_frame("value").with_columns(no_unit)
    text = text.cast(pl.String)
    value = plain_numbers(text, decimal)
    if not _has_new_nulls(value, text):
        return value.to_frame("value").with_columns(no_unit)
    cells = _read_cells(
        text.filter(value.is_null()).drop_nulls().unique(), decimal, where, as_written
    )
    rows = pl.DataFrame({"text": text, "plain": value})
    rows = rows.join(cells, on="text", how="left", maintain_order="left")
    return rows.select(pl.coalesce("plain", "value").alias("value"), "unit")


def plain_numbers(text: pl.Series, decimal: str | None) -> pl.Series:
    """The cells that can be read quickly, without a look at the others. The rest are null."""
    if str(text.first(ignore_nulls=True)).startswith((" ", "\t")):
        text = text.str.strip_chars()
    has_comma = decimal in (",", LIKELY_COMMA)
    dotted = text.str.contains(".", literal=True).sum() if decimal != "." else 0
    if has_comma and not dotted:
        return text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    value = text.cast(pl.Float64, strict=False)
    may_group = has_comma or 0 < dotted < text.count()
    if may_group or (_has_new_nulls(value, text) and text.str.contains(",").any()):
        return value.clear(len(value))  # 1.234 may be over a thousand
    return value


def decimal_mark(text: pl.Series) -> str | None:
    """The decimal mark that these cells show, if they show just one."""
    return _mark_shown(_split(text.filter(~text.str.contains(_IP_ADDRESS)))["digits"])


def is_size_name(name: str) -> bool:
    """Whether K, M and G after this column's or metric's numbers stand for bytes."""
    return bool(_SIZE_NAME.search(name)) or base_of(split_unit(name)[1])[0] == BYTES


def is_missing(text: pl.Series) -> pl.Series:
    """Whether each cell says that there is no value, as opposed to being unreadable."""
    return text.cast(pl.String).str.strip_chars().str.to_lowercase().fill_null("").is_in(MISSING)


def _has_new_nulls(value: pl.Series, text: pl.Series) -> bool:
    return value.null_count() > text.null_count()


def _split(text: pl.Series) -> pl.DataFrame:
    tidy = text.str.normalize("NFKC").str.strip_chars().str.replace("−", "-")
    tidy = tidy.str.replace(r"^[$€£¥] ?| ?[$€£¥#]$", "")
    joined = tidy.str.replace_all(r"[ '\u2019](\d{3})\b", "$1")
    return joined.str.extract_groups(_CELL).struct.unnest()


def _mark_shown(digits: pl.Series) -> str | None:
    telling = digits.filter(~digits.str.contains(_EITHER))
    pointed, commaed = telling.str.contains(_POINTED), telling.str.contains(_COMMAED)
    point, comma = (pointed & ~commaed).any(), (commaed & ~pointed).any()
    return None if point == comma else "." if point else ","


def _mark_implied(digits: pl.Series, hint: str | None, where: str) -> str | None:
    """Whether 1.200 is over a thousand, judged by its neighbours and the separator."""
    dotted = digits.filter(digits.str.contains(_EITHER) & digits.str.contains(".", literal=True))
    if dotted.is_empty():
        return "," if hint else None
    whole = digits.filter(digits.str.contains(r"^[1-9]\d*$")).cast(pl.Float64).to_numpy()
    if len(whole) and whole.max() >= 1000:
        return "."
    usual = np.median(dotted.cast(pl.Float64).to_numpy())
    follows_hundreds = len(whole) and whole.max() > 1000**0.5 * usual
    # Decimals that are written only where needed seldom have three digits, and never end in 0.
    is_padded = len(dotted) > 20 or dotted.str.ends_with("0").any()
    if not hint:
        return "," if follows_hundreds and is_padded else "."
    if follows_hundreds or (len(whole) and is_padded) or dotted.str.ends_with("0").all():
        return ","
    raise CapcastError(
        f"{where}: in {dotted.min()!r} the point can mark decimals or thousands; "
        f"{_CURE} point or comma"
    )


def _read_cells(text: pl.Series, decimal: str | None, where: str, as_written: bool) -> pl.DataFrame:
    """Columns `text`, `value` and `unit` for distinct cells."""
    cells = _split(text).with_columns(text=text)
    digits = pl.col("digits")
    decimal = _mark_shown(cells["digits"]) or decimal
    if decimal in (None, LIKELY_COMMA):
        decimal = _mark_implied(cells["digits"], decimal, where)
    unsure = cells.filter(digits.str.contains(_EITHER), digits.str.contains(","))["text"]
    if decimal is None and len(unsure):
        raise CapcastError(
            f"{where}: in {unsure.min()!r} the comma can mark decimals or thousands; "
            f"{_CURE} comma or point"
        )
    as_pointed = pl.when(digits.str.contains(_POINTED)).then(digits.str.replace_all(",", ""))
    as_commaed = pl.when(digits.str.contains(_COMMAED)).then(
        digits.str.replace_all(r"\.", "").str.replace(",", ".")
    )
    readings = [as_commaed, as_pointed] if decimal == "," else [as_pointed, as_commaed]
    number = pl.coalesce(readings) + pl.col("exponent").fill_null("")
    sign = (pl.col("sign") + pl.col("after")).replace_strict(
        {"": 1, "+": 1, "-": -1, "()": -1}, default=None
    )
    cells = cells.with_columns(pl.col("suffix").fill_null(""))
    return cells.join(_suffixes(cells["suffix"], text.name, as_written), on="suffix").select(
        "text", "unit", value=sign * number.cast(pl.Float64, strict=False) * pl.col("size")
    )


def _suffixes(suffixes: pl.Series, column: str, as_written: bool) -> pl.DataFrame:
    """The `unit` and `size` of each suffix that is one."""
    distinct = suffixes.unique().head(1000)
    meanings = [(suffix, *_meaning(suffix, column, as_written)) for suffix in distinct]
    schema = {"suffix": pl.String, "unit": pl.String, "size": pl.Float64}
    return pl.DataFrame(meanings, schema, orient="row").drop_nulls("size")


def _meaning(suffix: str, column: str, as_written: bool) -> tuple[str | None, float | None]:
    if not suffix:
        return None, 1
    if unit := unit_named(suffix, binary=split_unit(column)[1] is not None):
        is_size = str(base_of(unit)[0]).startswith(BYTES)
        return base_of(unit) if is_size and not as_written else (unit, 1)
    is_large_limit = suffix in ("G", "T") and re.search("(?i)limit|quota|threshold", column)
    if suffix in _POWERS and (is_size_name(column) or is_large_limit):
        return BYTES, 1024 ** _POWERS[suffix]  # as df -h and free -h write sizes
    if suffix == "m" and "cpu" in column.lower():  # as Kubernetes writes a share of a core
        return "cores", 0.001
    prefix, _, rest = suffix.partition(" ")
    power, word = (_POWERS[prefix], rest) if prefix in _POWERS else (0, suffix)
    is_unit = re.fullmatch(r"|\w+/\w+|°[CF]|W|V|iops|ops|rps|qps|tps|rpm|users", word, re.I)
    return word or None, 1000**power if is_unit else None
