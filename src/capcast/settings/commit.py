"""What `commit` can be asked."""

import re
from typing import Annotated, ClassVar, Self

lazy from pydantic import Field

from capcast.core.errors import CapcastError
from capcast.core.selectors import Selector
from capcast.settings.models import ModelChoice, model_option
from capcast.settings.reading import HistorySpec, report_option
from capcast.settings.sizing import Size
from capcast.settings.spec import REQUIRED, Spec, option, output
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

type Discount = Annotated[
    Fraction, Field(gt=0, lt=1), must_be("a fraction between 0 and 1, such as 0.4 or 40%")
]
type HourlyRate = Annotated[Number, Field(gt=0), must_be("a price above 0, such as 0.096")]
type Holdings = Annotated[tuple[Held, ...], entries(Held, "held", Held.parse)]


class Held(Spec):
    """A commitment that was made earlier."""

    amount: Size = option(REQUIRED)
    series: Text = "*"
    until: Date | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        """`[METRIC[@HOST]=]AMOUNT[ until DATE]`"""
        typed = re.fullmatch(r"(?i)(?:(.+)=)?([^=]+?)(?:\s+until\s+(.+))?", text.strip())
        if not typed:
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
