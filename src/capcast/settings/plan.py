"""What `plan` can be asked."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

lazy from pydantic import AfterValidator, BeforeValidator

from capcast.core.errors import CapcastError
from capcast.core.selectors import assignment
from capcast.core.statuses import known_statuses
from capcast.settings.models import ModelChoice, ModelOptions, horizon_option, model_option
from capcast.settings.prices import Prices
from capcast.settings.reading import cluster_option, report_option
from capcast.settings.rightsizing import RightsizingSpec
from capcast.settings.sizing import SizingSpec, further
from capcast.settings.spec import REQUIRED, Spec, option, output
from capcast.settings.values import (
    FileName,
    Length,
    NewFile,
    Source,
    Switch,
    Text,
    Texts,
    Words,
    entries,
    one_or_more,
)

type Relationships = Annotated[
    tuple[RelationshipSpec, ...], entries(RelationshipSpec, "relationships", RelationshipSpec.parse)
]
type Scenarios = Annotated[tuple[ScenarioSpec, ...], BeforeValidator(_scenarios)]
type Statuses = Annotated[Words, AfterValidator(known_statuses)]


class RelationshipSpec(Spec):
    """Which way a metric moves with its drivers, on some hosts."""

    response: Text = option(REQUIRED)
    rises_with: Texts = ()
    falls_with: Texts = ()
    host: Text = "*"

    def check(self) -> None:
        if not (self.rises_with or self.falls_with):
            raise CapcastError(f"name what {self.response} follows, as rises_with or falls_with")

    @classmethod
    def parse(cls, text: str) -> Self:
        """`cpu_cores@web-*=users,-cache_hits`: it rises with users, and falls with cache hits."""
        series, drivers = assignment(text, "--relationship", "cpu_cores=users,requests")
        names = [name.strip() for name in drivers.split(",") if name.strip()]
        rises = tuple(name for name in names if not name.startswith("-"))
        falls = tuple(name[1:] for name in names if name.startswith("-"))
        return cls(response=series.metric, rises_with=rises, falls_with=falls, host=series.host)


class ScenarioSpec(Spec):
    """Changes as they were typed; `planning.scenarios` has their grammar."""

    name: Text = option(REQUIRED)
    changes: Texts = option(REQUIRED)

    @classmethod
    def parse(cls, text: str) -> Self:
        """`[NAME: ]CHANGE[; CHANGE...]`"""
        name, named, changes = text.partition(": ")
        if named and "=" not in name:
            return cls(name=name, changes=(changes,))
        return cls(name=text, changes=(text,))


class PlanSpec(SizingSpec):
    shared: ClassVar[tuple[str, ...] | None] = None

    horizon: Length = horizon_option("90d")
    model: ModelChoice = model_option()
    options: ModelOptions = option(ModelOptions())
    hosts: Source = further(None, "FILE", "Count hosts by month; a table as for place.")
    overcommit: Texts = further((), "METRIC=RATIO", "Cap allocations, as cpu=4. Repeatable.")
    room_for: Texts = further((), "WORKLOAD", "Say how many more like it fit. Repeatable.")
    scenarios: Scenarios = further(
        (), "CHANGE", "Such as 'users=+40% from March'.", flags=("--scenario",), adds=True
    )
    relationships: Relationships = further(
        (),
        "METRIC=DRIVERS",
        "What rises with what, as cpu_cores=users.",
        flags=("--relationship",),
        adds=True,
    )
    prices: Prices = further(
        (), "METRIC=SIZE,PRICE,WAIT", "Such as disk:*=500GiB,120,6w.", flags=("--price",), adds=True
    )
    catalogue: Source = further(None, "FILE", "Machine sizes and their prices, to choose among.")
    currency: Text = further("", "NAME", "Shown after costs, such as EUR.")
    rightsizing: RightsizingSpec = option(RightsizingSpec(), in_python=False)
    list_all: Switch = option(False, help="List every series.", flags=("--all",), in_python=False)
    fail_on: Statuses = option(
        (), "STATUSES", "Exit 3 if a series has one, as at_risk,unknown.", in_python=False
    )
    out: NewFile | None = output(
        "FILE", "Write .json, .csv, .xlsx, .parquet, .md, .prom or Kubernetes .yaml."
    )
    report: NewFile | None = report_option()
    previous: FileName | None = option(
        None, "FILE.json", "An earlier plan, to say what has changed.", in_python=False
    )
    cluster: Any = cluster_option()

    def check(self) -> None:
        """Whether there are hosts to keep spare is known only once the source is read."""
        if self.hosts is None and (self.overcommit or self.room_for):
            raise CapcastError("--overcommit and --room-for are about hosts; add --hosts FILE")


def _scenarios(given: Any) -> list[Any]:
    if isinstance(given, Mapping):
        return [ScenarioSpec(name=name, changes=changes) for name, changes in given.items()]
    found = [ScenarioSpec.parse(s) if isinstance(s, str) else s for s in one_or_more(given)]
    names = [each.name for each in dict.fromkeys(found) if isinstance(each, ScenarioSpec)]
    if twice := [name for name in names if names.count(name) > 1]:
        raise CapcastError(f"two are named {twice[0]!r}; rename one, or join them with a semicolon")
    return found
