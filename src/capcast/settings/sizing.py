"""What series are sized for: risks, percentiles, targets, limits and pools."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Self

lazy import polars as pl
lazy from pydantic import AfterValidator, Field, InstanceOf

from capcast.core.errors import CapcastError, located
from capcast.core.selectors import Selector, assignment
from capcast.core.units import parse_quantity
from capcast.settings.reading import HistorySpec
from capcast.settings.spec import Spec, Unfit, option
from capcast.settings.values import Count, Number, Risk, Share, Source, Text, Texts, listed, must_be

type Percentile = Annotated[
    Number, Field(gt=1, le=100), must_be("above 1 and at most 100, such as 95")
]
type Size = Annotated[Text, AfterValidator(_above_zero)]  # `64GiB`, `90%`, or a bare number
type Series = InstanceOf[Selector]

_FOR_EVERY_SERIES = ("risk", "percentile", "target")

further = partial(option, panel="Pools, scenarios and orders")


class SeriesRule(Spec):
    """Settings for some series. What is None is left as it was."""

    series: Series = option(Selector(), in_file=False)
    limit: Size | None = None
    risk: Risk | None = None
    percentile: Percentile | None = None
    target: Share | None = None
    size_step: Size | None = None


class SizingSpec(HistorySpec):
    """A later rule beats an earlier one. `limits` beats the rules that name no single host."""

    risk: Risk = option(0.05, "FRACTION", "Accepted chance of running out.")
    percentile: Percentile | None = option(
        None, "P", "Percentile of use to size for (100, the peak; 99 for CPU)."
    )
    target: Share = option(1.0, "SHARE", "Plan for a share of each limit, as 80%.")
    limits: Source = option(None, "FILE", "A table of host, metric, limit.")
    rules: tuple[SeriesRule, ...] = option(
        (),
        "METRIC=SIZE",
        "Such as memory=64GiB or disk:*@db-1=90%. Repeatable.",
        flags=("--limit",),
        keyword="limit",
        adds=True,
    )
    size_step: Texts = option(
        (), "METRIC=SIZE", "Sizes are multiples of it, as memory=2GiB.", in_file=False
    )
    pool_by: Text | None = further(None, "LABEL", "Plan hosts that share a label as one.")
    spare: Count = further(0, "N", "Hosts that each pool or cluster keeps in reserve.")

    def check(self) -> None:
        if self.spare and not (self.pool_by or self.config):  # the file's may be for hosts
            raise CapcastError("--spare keeps hosts of a pool in reserve; add --pool-by LABEL")

    def at_limits(self, terms: pl.DataFrame) -> Self:
        """With each series' limit as a plan worked it out: targets and spares are already in it."""
        return replace(
            self,
            target=1.0,
            rules=tuple(replace(rule, limit=None, target=None) for rule in self.rules),
            limits=terms.select("host", "metric", "limit", "unit").drop_nulls("limit"),
        )

    @classmethod
    def respelt(cls, given: dict[str, Any], file: Path | None) -> dict[str, Any]:
        """`--limit`, a mapping of limits and the file's `[metrics]` all become rules."""
        rest, rules = dict(given), []
        if not file:  # a typed risk beats the file's for each metric too
            rules.append(SeriesRule(**{n: given[n] for n in _FOR_EVERY_SERIES if n in given}))
        if isinstance(rest.get("limits"), Mapping):
            with located("limits"):
                sizes = rest.pop("limits").items()
                rules += [SeriesRule(series=Selector.parse(n), limit=size) for n, size in sizes]
        rules += _metrics(rest.pop("metrics", {}), file)
        for text in listed(rest.pop("rules", ())):
            series, size = assignment(text, "--limit", "memory=64GiB or disk:*@db-1=90%")
            rules.append(SeriesRule(series=series, limit=size))
        for text in listed(rest.get("size_step", ())):
            series, size = assignment(text, "--size-step", "memory=2GiB or cpu_mhz=2600")
            rules.append(SeriesRule(series=series, size_step=size))
        rules = [rule for rule in rules if rule.given]
        return rest | {"rules": rules} if rules else rest


def _metrics(tables: Any, file: Path | None) -> Iterator[SeriesRule]:
    if not (isinstance(tables, dict) and all(isinstance(t, dict) for t in tables.values())):
        raise CapcastError("each of metrics must be a table, such as [metrics.memory]")
    for name, table in tables.items():
        with located(f"[metrics] [{name}]"):
            yield SeriesRule(series=Selector.parse(name), **SeriesRule.checked(table, file))


def _above_zero(size: str) -> str:
    if parse_quantity(size)[0] <= 0:
        raise Unfit("above 0")
    return size
