"""What a plan is asked, from capcast.toml or from options."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

import polars as pl

from capcast.api.toml import Section
from capcast.core.durations import Duration, parse_duration
from capcast.core.errors import CapcastError
from capcast.core.selectors import Selector
from capcast.monotone.relationship import Relationship
from capcast.planning.purchasing.orders import Price, lead_time
from capcast.planning.scenarios.scenario import Link, Scenario
from capcast.planning.settings import Rule, share

_KEYS = (
    *("sources", "read", "horizon", "risk", "percentile", "target", "model", "limits", "metrics"),
    *("pool_by", "spare", "relationships", "scenarios", "prices", "currency"),
)
_READ_ONE = (
    *("since", "timezone", "date_order", "decimal", "sheet", "preset", "span", "resolution"),
    *("time_column", "host_column", "metric_column"),
)
_READ_MANY = ("host", "metric", "exclude", "value_column", "query", "match")
_LISTS = ("rules", "links", "scenarios", "prices")


@dataclass(frozen=True, kw_only=True, eq=False)
class Config:
    """None, or nothing, is left to the default."""

    name: str = ""
    sources: tuple[str, ...] = ()
    reading: Mapping[str, str | list[str]] = field(default_factory=dict)  # options of `read`
    horizon: Duration | None = None
    risk: float | None = None
    percentile: float | None = None
    target: float | None = None
    model: str | None = None
    limits: Any = None  # a table of host, metric and limit, or its path
    rules: tuple[Rule, ...] = ()
    pool_by: str | None = None
    spare: int | None = None
    links: tuple[Link, ...] = ()
    scenarios: tuple[Scenario, ...] = ()
    prices: tuple[Price, ...] = ()
    currency: str | None = None
    lenient: bool = False  # it may name series that were not read

    def __post_init__(self) -> None:
        Rule(risk=self.risk, percentile=self.percentile, target=self.target)
        if self.horizon is not None:
            parse_duration(self.horizon)
        if self.spare is not None and self.spare < 0:
            raise CapcastError(f"spare is a number of hosts, 0 or more, not {self.spare}")

    def overridden_by(self, other: Config) -> Self:
        """The other's lists add to these. Its risk, percentile and target hold for every metric."""
        given = {
            each.name: value
            for each in fields(other)
            if (value := getattr(other, each.name)) is not None and each.default is None
        }
        everywhere = Rule(risk=other.risk, percentile=other.percentile, target=other.target)
        own = replace(self, rules=(*self.rules, everywhere))
        lists = {name: getattr(own, name) + getattr(other, name) for name in _LISTS}
        return replace(self, **given, **lists)

    def checked(self, series: pl.DataFrame) -> tuple[Self, list[str]]:
        """Refuse a name that no series has; if lenient, drop what uses it and say so."""
        problems: dict[str, None] = {}

        def found(*selectors: Selector) -> bool:
            for error in filter(None, (each.missing_from(series) for each in selectors)):
                message = f"{self.name}: {error}" if self.name else str(error)
                if not self.lenient:
                    raise CapcastError(message)
                problems[message] = None
                return False
            return True

        kept = replace(
            self,
            rules=tuple(rule for rule in self.rules if found(rule.series)),
            links=tuple(link for link in self.links if found(link.series, *link.drivers)),
            scenarios=tuple(s for s in self.scenarios if found(*(c.series for c in s.changes))),
            prices=tuple(price for price in self.prices if found(*dict(price.adds))),
        )
        return kept, [f"{message} (passed over)" for message in problems]


def load_config(path: str | Path) -> Config:
    """Paths in the file count from its own folder."""
    folder = Path(path).parent
    with Section.load(Path(path)).reading(_KEYS) as top:
        names_a_file = isinstance(top.values.get("limits"), str)
        return Config(
            name=str(path),
            sources=tuple(s if "://" in s else _from(folder, s) for s in top.texts("sources")),
            reading=_reading(top.section("read")),
            horizon=top.text("horizon"),
            risk=_share(top, "risk"),
            percentile=top.number("percentile"),
            target=_share(top, "target"),
            model=top.text("model"),
            limits=_from(folder, top.values["limits"]) if names_a_file else None,
            rules=(
                *(() if names_a_file else _limits(top.section("limits"))),
                *_rules(top.section("metrics")),
            ),
            pool_by=top.text("pool_by"),
            spare=top.whole("spare"),
            links=tuple(map(_link, top.sections("relationships"))),
            scenarios=_scenarios(top.section("scenarios")),
            prices=tuple(map(_price, top.sections("prices"))),
            currency=top.text("currency"),
        )


def _from(folder: Path, name: str) -> str:
    return name if name == "-" else str(folder / Path(name).expanduser())


def _share(section: Section, key: str) -> float | None:
    return share(section.text(key), key)


def _reading(section: Section) -> dict[str, str | list[str]]:
    with section.reading((*_READ_ONE, *_READ_MANY)):
        return {
            key: list(section.texts(key)) if key in _READ_MANY else section.text(key) or ""
            for key in section.values
        }


def _limits(section: Section) -> list[Rule]:
    with section.reading():
        return [Rule(series=Selector.parse(n), limit=section.text(n)) for n in section.values]


def _rules(metrics: Section) -> list[Rule]:
    def rule(name: str) -> Rule:
        with metrics.section(name).reading(("limit", "risk", "percentile", "target")) as section:
            return Rule(
                series=Selector.parse(name),
                limit=section.text("limit"),
                risk=_share(section, "risk"),
                percentile=section.number("percentile"),
                target=_share(section, "target"),
            )

    with metrics.reading():
        return [rule(name) for name in metrics.values]


def _link(section: Section) -> Link:
    with section.reading(("response", "rises_with", "falls_with", "host")):
        section.require("response")
        drivers = section.texts("rises_with"), section.texts("falls_with")
        if not any(drivers):
            section.require("rises_with")
        relationship = Relationship(section.text("response") or "", *drivers)
        return Link(relationship, section.text("host") or "*")


def _scenarios(section: Section) -> tuple[Scenario, ...]:
    with section.reading():
        return tuple(Scenario.of(name, section.texts(name)) for name in section.values)


def _price(section: Section) -> Price:
    with section.reading(("item", "adds", "price", "lead_time")):
        section.require("item", "adds", "price")
        adds = section.section("adds")
        return Price(
            item=section.text("item") or "",
            adds=tuple((Selector.parse(name), adds.text(name) or "") for name in adds.values),
            price=section.number("price") or 0,
            lead_time=lead_time(section.text("lead_time") or "0"),
        )
