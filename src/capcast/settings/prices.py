"""What can be bought or committed to, and for how much."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, NamedTuple, Self

lazy from pydantic import BeforeValidator, Field, PlainValidator

from capcast.core.errors import CapcastError
from capcast.core.selectors import Selector, assignment
from capcast.core.time.durations import DAY, parse_duration, refuse_months_as_minutes
from capcast.core.units import parse_quantity
from capcast.settings.models import ModelChoice, model_option
from capcast.settings.reading import HistorySpec, report_option
from capcast.settings.sizing import Series, Size
from capcast.settings.spec import REQUIRED, Spec, Unfit, option, output
from capcast.settings.values import (
    Date,
    Fraction,
    Length,
    NewFile,
    Number,
    Switch,
    Text,
    entries,
    must_be,
)
lazy from capcast.core.arrays import Floats

type Money = Annotated[Cost, PlainValidator(_money)]
type LeadTime = Annotated[int, PlainValidator(_lead_time)]
type Additions = Annotated[tuple[tuple[Series, Size], ...], BeforeValidator(_additions)]
type Prices = Annotated[tuple[Price, ...], entries(Price, "prices", Price.parse)]
type Discount = Annotated[
    Fraction, Field(gt=0, lt=1), must_be("a fraction between 0 and 1, such as 0.4 or 40%")
]
type HourlyRate = Annotated[Number, Field(gt=0), must_be("a price above 0, such as 0.096")]
type Holdings = Annotated[tuple[Held, ...], entries(Held, "held", Held.parse)]
type Figures = Floats  # named apart, so that --help does not load NumPy

HOSTS = "hosts"  # in the place of a metric, prices a cluster's hosts
HOURS_A_MONTH = 365 * 24 / 12

_MONEY = re.compile(r"((?:\d{1,18}\.?\d*|\.\d+)(?:e[-+]?\d\d?)?) *(?:/|per |an? )? *([a-z]*)")
_TIMES_A_MONTH = {
    r"h|hr|hour(ly)?": HOURS_A_MONTH,
    r"d|day|daily": HOURS_A_MONTH / 24,
    r"mo|month(ly)?": 1.0,
    r"y|yr|year(ly)?|annual": 1 / 12,
}


class Cost(NamedTuple):
    amount: float
    monthly: bool = False  # or else it is paid once


class Price(Spec):
    """Something that can be bought or rented. A server adds to several metrics at once."""

    item: Text = option(REQUIRED)
    adds: Additions = option(REQUIRED)
    price: Money = option(REQUIRED)
    lead_time: LeadTime = 0

    @property
    def for_hosts(self) -> str | None:
        """The pattern of the clusters whose hosts this is the price of, if it is one."""
        (series, _), *others = self.adds
        return series.host if series.metric.lower() == HOSTS and not others else None

    def check(self) -> None:
        if self.for_hosts and not re.fullmatch(r"\d+", size := self.adds[0][1]):
            raise CapcastError(f"a price for hosts is for a number of them, such as 1, not {size}")

    @classmethod
    def parse(cls, text: str) -> Self:
        example = "METRIC=SIZE,PRICE,LEAD_TIME, such as disk:*=500GiB,120,6w"
        series, terms = assignment(text, "--price", example)
        size, *rest = (part.strip() for part in terms.split(","))
        if len(rest) not in (1, 2) or parse_quantity(size)[0] <= 0:
            raise CapcastError(f"--price {text!r}: write it as {example}")
        typed: dict[str, Any] = dict(zip(("price", "lead_time"), rest, strict=False))
        item = f"{size} {series.metric.rstrip(':*')}"
        return cls(item="host" if item == f"1 {HOSTS}" else item, adds=((series, size),), **typed)


@dataclass(frozen=True, eq=False)
class Catalogue:
    """Machine sizes. A column is `cpu`, `memory`, `disk` or a metric, and is in a base unit."""

    name: str
    names: tuple[str, ...]
    units: frozendict[str, str | None]  # of each column
    sizes: Figures  # [size, column]
    prices: Figures  # for a month
    notes: tuple[str, ...] = ()


class Held(Spec):
    """A commitment that was made earlier."""

    amount: Size = option(REQUIRED)
    series: Text = "*"
    until: Date | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        """`[METRIC[@HOST]=]AMOUNT[ until DATE]`"""
        typed = re.fullmatch(r"(?i)(?:(.+)=)?([^=]+?)(?:\s+until\s+(.+))?", text.strip())
        if not typed or parse_quantity(typed[2])[0] <= 0:
            raise CapcastError(f"--held {text!r}: write it as 200 or 'vms@east=200 until June'")
        return cls(series=typed[1], amount=typed[2], until=typed[3])

    @property
    def selector(self) -> Selector:
        return Selector.parse(self.series)


class CommitSpec(HistorySpec):
    table: ClassVar[str | None] = "commit"
    shared: ClassVar[tuple[str, ...] | None] = ("sources", "read", "currency")

    discount: Discount = option(REQUIRED, "FRACTION", "Off the on-demand price, such as 40%.")
    term: Length = option("1y", "DURATION", "How long the commitment lasts.")
    held: Holdings = option(
        (), "AMOUNT", "Already committed, as 200 or 'vms@east=200 until June'.", adds=True
    )
    rate: HourlyRate | None = option(None, "PRICE", "On-demand price of one unit for an hour.")
    currency: Text = option("", "NAME", "Shown after money, such as EUR.")
    total: Switch = option(False, help="Commit for the sum of all hosts.")
    pool_by: Text | None = option(None, "LABEL", "Commit for each sum of hosts that share a label.")
    model: ModelChoice = model_option()
    list_all: Switch = option(False, help="List every series.", flags=("--all",), in_python=False)
    out: NewFile | None = output("FILE", "Write .json, .csv, .xlsx, .md or .parquet.")
    report: NewFile | None = report_option()

    def check(self) -> None:
        if self.total and self.pool_by:
            raise CapcastError("give either --total or --pool-by, not both")


def times_a_month(words: str) -> float | None:
    """How often a period that ends a text, such as `price/hour`, passes in a month."""
    for period, times in _TIMES_A_MONTH.items():
        if re.search(rf"(?i)(^|[^a-z])({period})[^a-z]*$", words):
            return times
    return None


def _money(given: Any) -> Cost:
    """`120` is paid once. `15/mo`, `0.02/h` and `180 a year` are rents."""
    typed = _MONEY.fullmatch(str(given).strip())
    if not typed or (typed[2] and times_a_month(typed[2]) is None):
        raise Unfit("0 or more, such as 120, or a rent such as 15/mo")
    return Cost(float(typed[1]) * (times_a_month(typed[2]) or 1), bool(typed[2]))


def _lead_time(given: Any) -> int:
    refuse_months_as_minutes(given, DAY)
    return 0 if str(given).strip() in ("0", "0d") else parse_duration(given)


def _additions(given: Any) -> Any:
    if not (given and isinstance(given, Mapping | tuple)):
        raise Unfit('a table of what it adds, such as { "disk:*" = "500GiB" }')
    if isinstance(given, Mapping):
        return [(Selector.parse(name), size) for name, size in given.items()]
    return given
