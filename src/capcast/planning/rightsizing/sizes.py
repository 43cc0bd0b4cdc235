"""One resource of one container: from what it needs to the request and limit to set."""

import math
from dataclasses import dataclass

from capcast.planning.rightsizing.evidence import ContainerEvidence

MEMORY_MARGIN = 1.15  # over the highest sample, since scrapes miss the true peak
AFTER_KILL, AFTER_THROTTLING = 1.25, 1.5  # times the limit at which it happened

_MOST_UNSEEN = 1.5  # times the peak: only an urgent forecast raises a request further
_BURST = 1.5  # a new CPU limit's room, since a minute's average hides shorter bursts


@dataclass(frozen=True)
class Sizer:
    is_memory: bool
    evidence: ContainerEvidence
    smallest: float
    least_change: float  # a share of today's value
    target: float
    is_urgent: bool  # the plan expects it to pass the limit that it was planned against

    def sizes(self, need: float | None) -> tuple[float | None, float | None]:
        """The request and the limit. What need not change comes back as it is today."""
        seen = self.evidence
        if need is None and not seen.is_starved:
            return seen.request, seen.limit
        need = max(need or 0, self.smallest)
        if self.is_memory:
            need = max(need, MEMORY_MARGIN * seen.peak, seen.peak + self._trifle, self._relief)
        if seen.limit is not None and seen.request == seen.limit:
            return (both := self._guaranteed(need)), both
        request = self._request(need)
        return request, self._memory_limit(need, request) if self.is_memory else self._cpu_limit(
            request
        )

    @property
    def _trifle(self) -> float:
        """Too little to be worth a change, and the least room above the peak of memory."""
        return 32 * 2**20 if self.is_memory else 0.01

    @property
    def _relief(self) -> float:
        starvation, factor = (
            self.evidence.starvation,
            AFTER_KILL if self.is_memory else AFTER_THROTTLING,
        )
        return factor * starvation.limit if starvation else 0

    def _guaranteed(self, need: float) -> float:
        """A request that equals its limit stays equal to it, as Guaranteed QoS needs."""
        seen = self.evidence
        if seen.hpa_target and seen.limit and not seen.is_starved:
            return seen.limit
        bursts = 0 if self.is_memory else min(_BURST * seen.peak, seen.limit or 0)
        return self._settled(max(need, bursts, self._relief), seen.limit)

    def _request(self, need: float) -> float:
        seen = self.evidence
        if seen.hpa_target and seen.request:
            return seen.request
        if seen.is_starved:
            need = max(need, seen.request or 0)
        elif not self.is_urgent:
            explained = _MOST_UNSEEN * seen.peak / self.target
            need = min(need, max(seen.request or 0, explained, self.smallest))
        return self._settled(need, seen.request)

    def _memory_limit(self, need: float, request: float) -> float | None:
        """A container without one gets one only when its request changes anyway."""
        seen = self.evidence
        if request == seen.request and not (seen.limit and need > seen.limit):
            return seen.limit
        return max(self._settled(need, seen.limit), request)

    def _cpu_limit(self, request: float) -> float | None:
        """It is never added or lowered."""
        if (limit := self.evidence.limit) is None:
            return None
        least = max(
            self._relief if self.evidence.is_starved else 0,
            _BURST * request if request >= limit else 0,
        )
        return self._rounded(least) if least > limit else limit

    def _settled(self, need: float, today: float | None) -> float:
        """Today's value, unless the change is worth a rollout or cannot wait."""
        if today is None:
            return self._rounded(need)
        cannot_wait = need > today and (self.is_urgent or self.evidence.is_starved)
        is_small = abs(need - today) <= max(self.least_change * today, self._trifle)
        if is_small and not cannot_wait:
            return today
        return self._rounded(need) if need > today else min(self._rounded(need), today)

    def _rounded(self, need: float) -> float:
        """Up, in steps of about a tenth, so that tomorrow's need mostly gives the same size."""
        if self.is_memory:
            grain = max(2 ** (math.floor(math.log2(need)) - 3), 2**20)
        else:
            decade = 10 ** math.floor(math.log10(need))
            grain = max(
                decade * (0.1 if need < 2 * decade else 0.2 if need < 5 * decade else 0.5), 0.01
            )
        return round(math.ceil(need / grain - 1e-9) * grain, 3)
