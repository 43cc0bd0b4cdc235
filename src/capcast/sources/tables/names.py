"""What the names of columns and metrics say: a role, a unit."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import polars as pl

from capcast.core.units import PERCENT, unit_named


def _each(names: str) -> tuple[str, ...]:
    return tuple(names.split())


# In the spelling of `plain`, the likeliest first.
TIME_WORD = _each("time timestamp datetime date ts epoch")
TIME_PART = _each("day week month hour year minute weekday")
TIME = (
    *TIME_WORD,
    *_each("unixtime timeutc timegenerated sampletime clock ds period t day week month hour"),
    *_each("zeit zeitstempel datum uhrzeit horodatage heure fecha hora"),
)
HOST = _each(
    "host hostname server servername computer computername entity entityname vm vmname "
    "instance instanceid instancename node nodename machine machinename "
    "vmid hostid serverid machineid workload "
    "rechner hôte serveur servidor"
)
HOST_FALLBACK = _each("system service app application pod container uniqueid name")
METRIC = _each(
    "metric metricname metricid counter countername measure kpi indicator variable field item "
    "measurement resource series metrik métrique métrica"
)
METRIC_FALLBACK = _each("name key type")
VALUE = _each("value val countervalue metricvalue reading y wert valeur valor")
UNIT = _each("unit units uom einheit unité unidad")
MOUNT = _each("mount mountpoint mountedon filesystem fs volume drive")
NUMBERED_PART = _each("core cpu gpu cpuid coreid gpuid port")
PART = (*MOUNT, *NUMBERED_PART, *_each("path partition device disk interface iface nic"))
CAPACITY = _each("capacity limit total size quota provisioned")
CPU_COUNT = _each("vcpus vcpu cpus cpu cores cpucores numcpu cpucount vcpucount")
TALLY = _each("count samplecount sum total")
USE = _each("used usage use")
LEFT = _each(
    "free freeable idle idl avail available remaining unused usable balance "
    "frei freier freie verfügbar verfügbarer libre disponible"
)
BOOKKEEPING = (*_each("id index row rowid unnamed0 timestamp epoch ts unixtime"), *TIME_PART)

NOTES = _each(
    "note notes comment comments remark remarks description info reason owner team contact "
    "bemerkung bemerkungen kommentar remarque commentaire comentario"
)

FORMULA_GUARD = r"^'('*[-=+@\t\r])"  # the quote that keeps a spreadsheet from running a name

_BRACKETED = re.compile(r"(.+?)[\s_]*(?:[(\[]\s*(?:in )?([^()\[\]]+?)\s*[)\]]|(%))")
_PERCENTILE = re.compile(
    r"(?i)(?:^|(?<=[\s(:]))(?:25|50|66|75|80|9\d(?:\.\d+)?|100)(?:%|(?:th)? (?:%|pct\b))"
)
_IDENTIFIER = re.compile(
    r"(item|db|obj|object|sensor|device|disk|snap|tenant|cluster|group|job|task|con)?id"
    r"|(server|host|node|vm|machine|inst|instance|disk|device|gpu|if)(no|nr|number|index)"
    r"|inst|instance|instnum|device|pid|index|snap"
)
_SELDOM_UNITS = _each("s b ns us pi ti ki second min mins minute hour day core")


@lru_cache(maxsize=65_536)
def plain(name: str) -> str:
    """A name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


@lru_cache(maxsize=65_536)
def bare(name: str) -> str:
    """As `plain`, and without what follows in brackets."""
    return plain(re.sub(r"(?<=.)[(\[\uff08].*", "", name))


def words(name: str) -> list[str]:
    """`memUsed_pct` as mem, used, pct."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{3})", " ", name)
    spaced = re.sub(r"\b([KMGT]) Byte", r"\1Byte", spaced)
    return re.findall(r"%|[^\W_]+", spaced.casefold())


def speaks_of_time(name: str) -> bool:
    return not set(words(name)).isdisjoint(TIME_WORD)


@lru_cache(maxsize=65_536)
def split_unit(header: str) -> tuple[str, str | None]:
    """`Memory [MB]` as ("Memory", "MiB"), and `mem_mb` as ("mem_mb", "MiB")."""
    unranked = _PERCENTILE.sub("", header)  # 95% names a percentile
    match = _BRACKETED.fullmatch(unicodedata.normalize("NFKC", header))
    is_unit = match and (match[2] or unranked.endswith("%"))
    if match and is_unit and (unit := unit_named(match[2] or match[3], binary=True)):
        return match[1], unit
    if bits := re.search(r"\b[kKMGT]b/s$", header):
        return header, unit_named(bits[0])
    return header, _unit_among(words(re.split(r"[:{]", unranked)[0]))


def is_identifier(name: str) -> bool:
    """Whether a column's numbers name things, as in `itemid` or `DB_ID`."""
    is_id = re.search(r"[ _](?i:id)$|[a-z]I[dD]$", name) or _IDENTIFIER.fullmatch(plain(name))
    return bool(is_id) and plain(name) not in NUMBERED_PART


def _unit_among(parts: list[str]) -> str | None:
    if PERCENT in (unit_named(word) for word in parts):
        return PERCENT
    rate = ""
    if len(parts) > 2 and parts[-1] in ("s", "sec", "second"):
        parts, rate = [word for word in parts[:-1] if word != "per"], "/s"
    while parts and parts[-1] in (*USE, *CAPACITY, "avg", "max", "mean", "peak"):
        parts = parts[:-1]
    if not parts or parts[-1] in _SELDOM_UNITS or "per" in parts:
        return None
    return unit_named(parts[-1].upper() + rate, binary=True)


def find(columns: Iterable[str], wanted: Iterable[str]) -> str | None:
    """The column with the first of these names, in any spelling, with or without a unit."""
    columns = list(columns)
    spellings = {bare(column): column for column in columns[::-1]}
    spellings |= {plain(column): column for column in columns[::-1]}
    for name in wanted:
        if found := name if name in columns else spellings.get(plain(name) or name):
            return found
    return None


def literal(name: str) -> str:
    """A column's name that Polars does not take for a pattern."""
    return f"({name})" if re.fullmatch(r"\*|\^.*\$", name, re.DOTALL) else name


def tidy(text: pl.Series) -> pl.Series:
    """Names without the spaces around them, in one Unicode spelling. An empty one is null."""
    if text.dtype.is_float():
        text = text.cast(pl.String).str.strip_suffix(".0")
    text = text.cast(pl.String)
    distinct = text.unique().drop_nulls()
    clean = (
        distinct.str.normalize("NFC").str.replace_all("\u00a0", " ").str.strip_chars(" \t\r\n\0")
    )
    clean = clean.str.replace(FORMULA_GUARD, "$1").replace("", None)
    return text if clean.equals(distinct) else text.replace(distinct, clean)
