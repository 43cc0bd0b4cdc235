"""What the names of columns and metrics say: a role, a unit."""

import re
import unicodedata
from collections.abc import Iterable

import polars as pl

from capcast.units import PERCENT, unit_named

# In the spelling of `plain`, the likeliest first.
TIME = """time timestamp datetime date ts epoch unixtime clock timeutc timegenerated sampletime ds
    day period week month hour t zeit zeitstempel datum horodatage fecha""".split()
HOST = """host hostname server servername instance instanceid instancename node nodename machine
    machinename computer computername vm vmname vmid hostid serverid workload rechner hôte serveur
    servidor""".split()
HOST_AT_A_PINCH = "system service app application pod container uniqueid name".split()
METRIC = """metric metricname counter countername measure kpi indicator variable field item
    measurement resource series metrik métrique métrica""".split()
VALUE = "value val countervalue metricvalue reading y wert valeur valor".split()
UNIT = "unit units uom einheit unité unidad".split()
MOUNT = "mount mountpoint mountedon filesystem fs volume drive partition path".split()
NUMBERED_PART = "core cpu gpu cpuid coreid gpuid port".split()
PART = [*MOUNT, *NUMBERED_PART, *"device disk interface iface nic".split()]
CAPACITY = "capacity limit total size quota provisioned".split()
USE = "used usage use".split()
BOOKKEEPING = "id index row rowid unnamed0 year minute weekday".split()

FORMULA_GUARD = r"^'('*[-=+@\t\r])"  # the quote that keeps a spreadsheet from running a name

_BRACKETED = re.compile(r"(.+?)[\s_]*(?:[(\[]\s*(?:in )?([^()\[\]]+?)\s*[)\]]|(%))")
_UNIT_UNLESS_ALONE = {"s", "b", "min", "mins", "minute", "hour", "day", "us", "core", "second"}


def plain(name: str) -> str:
    """A name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def words(name: str) -> list[str]:
    """`memUsed_pct` as mem, used, pct."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{3})", " ", name)
    return re.findall(r"%|[^\W_]+", spaced.casefold())


def split_unit(header: str) -> tuple[str, str | None]:
    """`Memory [MB]` as ("Memory", "MiB"), and `mem_mb` as ("mem_mb", "MiB")."""
    match = _BRACKETED.fullmatch(unicodedata.normalize("NFKC", header))
    if match and (unit := unit_named(match[2] or match[3], binary=True)):
        return match[1], unit
    return header, _unit_among(words(re.split(r"[:{]", header)[0]))


def _unit_among(parts: list[str]) -> str | None:
    if PERCENT in (unit_named(word) for word in parts):
        return PERCENT
    rate = ""
    if len(parts) > 2 and parts[-1] in ("s", "sec", "second"):
        parts, rate = [word for word in parts[:-1] if word != "per"], "/s"
    while parts and parts[-1] in (*USE, *CAPACITY, "avg", "max", "mean", "peak"):
        parts = parts[:-1]
    if not parts or parts[-1] in _UNIT_UNLESS_ALONE or "per" in parts:
        return None
    return unit_named(parts[-1] + rate, binary=True)


def find(columns: Iterable[str], wanted: Iterable[str]) -> str | None:
    """The column with the first of these names, in any spelling, with or without a unit."""
    columns = list(columns)
    spellings = {plain(re.sub(r"(?<=.)[(\[（].*", "", column)): column for column in columns[::-1]}
    spellings |= {plain(column): column for column in columns[::-1]}
    for name in wanted:
        if found := name if name in columns else spellings.get(plain(name) or name):
            return found
    return None


def tidy(text: pl.Series) -> pl.Series:
    """Names without the spaces around them, in one Unicode spelling. An empty one is null."""
    if text.dtype.is_float():
        text = text.cast(pl.String).str.strip_suffix(".0")
    text = text.cast(pl.String)
    distinct = text.rle().struct.field("value").drop_nulls().unique()
    clean = (
        distinct.str.normalize("NFC").str.replace_all("\u00a0", " ").str.strip_chars(" \t\r\n\0")
    )
    clean = clean.str.replace(FORMULA_GUARD, "$1").replace("", None)
    return text if clean.equals(distinct) else text.replace(distinct, clean)
