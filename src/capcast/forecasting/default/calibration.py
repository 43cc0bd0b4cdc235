"""How far a fleet's own past says the network's sizes should be trusted.

Some fleets spring far more surprises than others. A backtest notes at which level of its forecast
each true peak fell. Were the forecasts right, those levels would be uniform; as far as they are
not, and the evidence is strong, later forecasts are read at other levels.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from capcast.arrays import Floats
from capcast.forecasting.levels import LEVELS, LOGITS, expit, logit, quantiles_at

SHARES = (0.0, 0.05)  # of steps set aside: the peak, and the 95th percentile
PRIOR_SERIES = 150  # the shipped network counts for this many backtested series,
PRIOR_STRETCHES = 1.5  # and this many stretches of time, since a fleet's series move together
_BLUR = 0.25
_FARTHEST = 8.0
_SCALE = np.linspace(-_FARTHEST - 2, _FARTHEST + 2, 201)


@dataclass(frozen=True)
class Calibration:
    """For each of SHARES, the logit at which to read the network for each of LEVELS."""

    logits: tuple[tuple[float, ...], ...] = (tuple(LOGITS),) * len(SHARES)

    @classmethod
    def of(cls, fell_at: Floats) -> Self:
        """From levels as [share, stretch, series], with NaN where there was nothing to check."""
        return cls(tuple(tuple(_corrected(levels)) for levels in fell_at))

    def applied(self, highs: Floats, shares: Floats) -> Floats:
        """Correct `highs[series, knot, LEVELS]` of series that set aside `shares` of steps."""
        peak, percentile = np.array(self.logits)
        toward = np.sqrt(np.minimum(shares / SHARES[1], 1))[:, None, None]
        return quantiles_at(highs, expit(peak + toward * (percentile - peak)))


def _corrected(fell_at: Floats) -> Floats:
    checked = ~np.isnan(fell_at)
    if not checked.any():
        return LOGITS
    count, stretches = checked.sum(), checked.any(1).sum()
    trust = 1 / (1 + PRIOR_SERIES / count + PRIOR_STRETCHES / stretches)
    found = logit(fell_at[checked].clip(expit(-_FARTHEST), expit(_FARTHEST)))
    observed = expit((_SCALE[:, None] - found) / _BLUR).mean(1)
    return np.interp(LEVELS, trust * observed + (1 - trust) * expit(_SCALE), _SCALE)
