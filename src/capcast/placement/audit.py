"""Each host's risk, measured on moments that no search has seen."""

from dataclasses import dataclass, field

import numpy as np

from capcast.core.arrays import Floats, Ints
from capcast.forecasting.sampling.times import SampledTimes
from capcast.placement.futures import Futures
from capcast.placement.guidelines import Tables
from capcast.placement.solver.problem import hosts_in, shares
from capcast.runtime.threads import in_parallel


@dataclass(frozen=True, eq=False)
class Audit:
    spent: Floats  # [kept step]: the share of the whole horizon that is overloaded by its end
    binding: int  # the resource or, after them, the gauge that is fullest at the risk
    fullness: float  # passed for just the share of time that the risk allows
    demand: Floats  # [resource, then guideline]: likewise, each by itself and in its own unit
    enough: Floats  # [resource]: a capacity that keeps the risk in all of them together

    @property
    def risk(self) -> float:
        return float(self.spent[-1])


@dataclass(frozen=True, eq=False)
class Auditor:
    futures: Futures
    moments: SampledTimes
    capacity: Floats
    tables: Tables
    risk: float
    _known: dict[tuple[int, bytes], Audit] = field(default_factory=dict)

    def of_all(self, where: Ints) -> dict[int, Audit]:
        hosts = hosts_in(where).tolist()

        def work(rows: slice) -> Audit:
            return self.of(hosts[rows.start], np.flatnonzero(where == hosts[rows.start]))

        return dict(zip(hosts, in_parallel(work, len(hosts), 1), strict=True))

    def of(self, host: int, members: Ints) -> Audit:
        if (key := (host, members.tobytes())) not in self._known:
            self._known[key] = self._measure(host, self.futures.load(members, self.moments))
        return self._known[key]

    def _measure(self, host: int, load: Floats) -> Audit:
        each = shares(load, self.capacity[host], self.tables.gauges)
        fullness, steps = each.max(0), len(self.futures.times)
        overloads = np.bincount(self.moments.draws.steps[fullness > 1], minlength=steps)
        demand = exceeded(np.r_[load, self.tables.bounds.read(load)], self.risk)
        return Audit(
            spent=overloads.cumsum() / len(self.moments),
            binding=int(exceeded(each, self.risk).argmax()),
            fullness=float(exceeded(fullness, self.risk)),
            demand=demand,
            enough=exceeded(load, self.risk / len(load)),
        )


def exceeded(values: Floats, share: float) -> Floats:
    """The level that at most `share` of the values along the last axis pass."""
    rank = values.shape[-1] - 1 - int(share * values.shape[-1])
    return np.partition(values, rank)[..., rank].astype(float)
