"""What a user asks of a placement, in their own names and units."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from capcast.core.errors import CapcastError
from capcast.core.estate import Declared, Hosts
from capcast.monotone.response import Response


@dataclass(frozen=True)
class Guideline:
    """On every host, the upper bound of a response at the summed drivers stays under a limit.

    The bound is that of `response.at(...).interval(level)`.
    """

    response: Response
    limit: float
    level: float = 0.9

    def __post_init__(self) -> None:
        if falling := self.response.observations.relationship.falls_with:
            raise CapcastError(
                f"a guideline sums the load on a host, so {self.name} must rise with every "
                f"driver; leave out {', '.join(falling)}"
            )
        if not 0 < self.level < 1:
            raise CapcastError(f"a level is between 0 and 1, such as 0.9, not {self.level:g}")
        if not abs(self.limit) < float("inf"):
            raise CapcastError(f"the limit for {self.name} must be a number, not {self.limit}")

    @property
    def name(self) -> str:
        return self.response.observations.relationship.response


@dataclass(frozen=True, eq=False, kw_only=True)
class Request:
    hosts: Hosts
    metrics: Mapping[str, str | None]  # the hosts' metrics, then the guidelines' other drivers
    risk: float = 0.001
    declared: Mapping[str, Declared] = field(default_factory=dict)
    guidelines: tuple[Guideline, ...] = ()
    current: Mapping[str, str] | None = None
    survive_host_loss: bool = False

    @property
    def units(self) -> frozendict[str, str | None]:
        """Of each metric, then of each guideline's response."""
        responses = {g.name: g.response.observations.unit or None for g in self.guidelines}
        return frozendict(self.metrics) | responses
