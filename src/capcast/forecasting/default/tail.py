"""The upper half of a size's distribution, and two ways to correct it on a logarithmic scale."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from capcast.core.arrays import Floats
from capcast.forecasting.default.peers import Standing
from capcast.forecasting.levels import logit

_KNEE = 0.02  # of a series' record: under this, the scale is linear
_LEAPS_FROM, _LEAPS_TO = logit([0.8, 0.975])  # leaps are rare, so they leave the body alone


@dataclass(frozen=True, eq=False)
class Tail:
    """Logarithms of quantiles, as [series, any, level]. NaN for a series that never moved."""

    logs: Floats
    widths: Floats  # above the median
    room: Floats  # under the highest peers' records
    levels: Floats

    @classmethod
    def of(cls, medians: Floats, quantiles: Floats, levels: Floats, standing: Standing) -> Self:
        logs = to_logs(quantiles, standing)
        outdone = (standing.summits > standing.records)[:, None, None]
        room = np.maximum(to_logs(standing.summits[:, None, None], standing) - logs, 0)
        widths = logs - to_logs(medians[..., None], standing)
        return cls(logs, widths, np.where(outdone, room, 0), levels)

    def corrected(self, stretch: Floats, leap: Floats) -> Floats:
        """Wider by the share `stretch`, and up to `leap` higher, as far as there is room."""
        reach = np.interp(logit(self.levels), [_LEAPS_FROM, _LEAPS_TO], [0, 1])
        return self.logs + stretch * self.widths + np.minimum(leap * reach, self.room)


def to_logs(values: Floats, standing: Standing) -> Floats:
    return np.arcsinh(values / (_KNEE * standing.records[:, None, None]))


def from_logs(logs: Floats, standing: Standing) -> Floats:
    return _KNEE * standing.records[:, None, None] * np.sinh(logs)
