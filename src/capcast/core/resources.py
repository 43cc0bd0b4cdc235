"""What a series measures. A reader that knows says so; otherwise its name and unit tell."""

from enum import StrEnum, auto

import polars as pl

from capcast.core.unit_columns import bases
from capcast.core.units import BYTES, CORES, PERCENT


class Resource(StrEnum):
    CPU = auto()
    MEMORY = auto()
    STORAGE = auto()  # space that fills up
    TRAFFIC = auto()  # work for each unit of time: bytes, requests, operations
    COUNT = auto()  # things held at one time: users, connections, machines
    LATENCY = auto()
    UNKNOWN = auto()


def _named(pattern: str) -> pl.Expr:
    return pl.col("metric").str.contains(pattern)


def _has_word(words: str) -> pl.Expr:
    """In snake_case, camelCase or a phrase. What follows a colon is a path, and says nothing."""
    lower, title = words.replace(" ", "|"), words.title().replace(" ", "|")
    return _named(rf"^(?:[^:]*[^:A-Za-z])?(?i:{lower})([^a-z]|$)|^[^:]*({title})([^a-z]|$)")


_WAITING = "(?i)latency|await|duration|response.?time"
_FLOWS = (
    "net network traffic bandwidth throughput rx tx read reads write writes io iops ops tps qps "
    "rps rate requests queries transactions views pageviews hits downloads messages"
)
_SPACES = "disk storage space filesystem fs volume datastore tablespace database folder bucket"
_THINGS = "count users sessions connections threads processes pods vm vms instances licenses jobs"
_PERCENT_NAME = r"(?i:%|(^|[^a-z])(pct|percent(age)?|util(i[sz]ation)?)([^a-z]|$))|^cpu$"

ONE_CPU = _named(r"^cpu:\d+$")
IS_PERCENT = (pl.col("unit") == PERCENT).fill_null(_named(_PERCENT_NAME))
IS_CPU_SHARE = IS_PERCENT & _named(
    r"(?i)^[\W_]*cpu([\W_]*(used?|usage|busy|util[a-z]*|pct|percent[a-z]*))*[\W_]*$"
)
STOPS_AT_100 = pl.col("unit").eq_missing(PERCENT) & pl.col("capped")
# These are not planned themselves, but a plan of the others would be unsafe without them.
IS_CONTEXT = _named(
    r"^(down|exists:\w+|init_containers|oom_kills|pods|throttled"
    r"|(cpu_cores|memory):(request|limit|hpa_target))$"
)


def guessed_facts(units: pl.Series) -> dict[str, pl.Expr]:
    """`resource` and `additive`, for a table of `metric` and `unit` that has these units."""
    base = bases(pl.col("unit"), units)[0].fill_null("")
    is_latency = _named(_WAITING) | (base == "s")
    signs = [  # the first that fits decides
        (Resource.CPU, _named(r"(?i)(^|[^a-z])v?cpu|processor time") | (base == CORES)),
        (Resource.LATENCY, is_latency),
        (Resource.TRAFFIC, base.str.contains("/") | _named(r"(?i)^[^:]*(/s\b|/sec|per.?sec)")),
        (Resource.MEMORY, _has_word("mem memory ram heap rss swap")),
        (Resource.TRAFFIC, _has_word(_FLOWS)),
        (Resource.STORAGE, _has_word(_SPACES) & ~_has_word("busy queue")),
        (Resource.COUNT, _has_word(_THINGS)),
        (Resource.STORAGE, (base == BYTES) & _has_word("size used")),
        (Resource.UNKNOWN, pl.lit(True)),
    ]
    resource = pl.coalesce(pl.when(sign).then(pl.lit(kind.value)) for kind, sign in signs)
    return {
        "resource": resource.cast(pl.Enum(Resource)),
        "additive": ~(is_latency | ONE_CPU | _named("(?i)temperature")),
    }
