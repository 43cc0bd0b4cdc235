"""What `place` and `cpus` can be asked."""

from functools import partial
from typing import Annotated, Any, ClassVar

lazy from pydantic import BeforeValidator, Field

from capcast.core.errors import CapcastError
from capcast.settings.models import ModelChoice, horizon_option, model_option
from capcast.settings.reading import HistorySpec, report_option
from capcast.settings.spec import REQUIRED, option, output
from capcast.settings.values import (
    Fraction,
    Length,
    Level,
    NewFile,
    Risk,
    Share,
    Source,
    Switch,
    Text,
    Texts,
    must_be,
    one_or_more,
)

type ShareOfTime = Annotated[
    Fraction,
    Field(ge=0.0001, le=0.5),
    must_be("a share of time from 0.0001 to 0.5 (0.001 is ten minutes a week)"),
]
type Guidelines = Annotated[tuple[Any, ...], BeforeValidator(one_or_more)]

_rule = partial(option, panel="Rules")
_partition = partial(option, None, panel="Partitions")


class PlaceSpec(HistorySpec):
    table: ClassVar[str | None] = "place"

    hosts: Source = option(
        REQUIRED, "FILE", "host, a capacity per metric; maybe cost, count, target."
    )
    horizon: Length = horizon_option("7d")
    risk: ShareOfTime = option(
        0.001, "FRACTION", "Accepted share of time that a host is overloaded."
    )
    current: Source = option(None, "FILE", "workload, host as they are now; gives moves.")
    workloads: Source = _rule(
        None, "FILE", "workload; maybe sizes, like, times, pin, apart, together."
    )
    target: Texts = _rule((), "SHARE", "Fill hosts to 80%, or memory=90%. Repeatable.")
    overcommit: Texts = _rule((), "METRIC=RATIO", "Cap allocations, as cpu=4. Repeatable.")
    survive_host_loss: Switch = _rule(False, help="Keep room to lose any one host.")
    guidelines: Guidelines = _rule(
        (), "RULE", "Such as 'paging(users,io_rate)<20'.", flags=("--guideline",), adds=True
    )
    measurements: Source = _rule(None, "FILE", "Learn guidelines from this, not from the history.")
    level: Level = _rule(0.9, "FRACTION", "Level of a guideline's interval.")
    model: ModelChoice = model_option()
    out: NewFile | None = output("FILE", "Write .json, .csv, .xlsx, .md or .parquet.")
    report: NewFile | None = report_option()

    def check(self) -> None:
        if self.measurements is not None and not self.guidelines:
            raise CapcastError("--measurements are for learning a guideline; add --guideline")


class CpusSpec(HistorySpec):
    table: ClassVar[str | None] = "cpus"

    horizon: Length = horizon_option("30d")
    risk: Risk = option(0.05, "FRACTION", "Accepted chance of saturation.")
    limit: Share = option(0.9, "SHARE", "Use at which a CPU is saturated.")
    split: Text | None = _partition("CPUS", "The CPUs to share out, as 2-15.")
    hosts: Source = _partition("FILE", "host, cpu_cores.")
    current: Source = _partition("FILE", "workload, host.")
    workloads: Source = _partition("FILE", "Sizes, as for place.")
    model: ModelChoice = model_option()
    out: NewFile | None = output("FILE", "Write .json, .csv or .parquet.")

    def check(self) -> None:
        if (self.hosts is None) != (self.current is None):
            raise CapcastError("to split each host's CPUs, give both --hosts and --current")
