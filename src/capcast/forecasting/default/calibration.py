"""How a fleet's own past corrects the network's sizes.

The network sees one series at a time, and allows for surprises as its training series sprang them.
Backtests on the fleet choose two gains, for the least loss at a risk of 5%:
- stretch: the tail is made wider or narrower;
- leap: a peak far under its peers' may jump toward them, as when an idle machine wakes.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from capcast.core.arrays import Floats, Mask
from capcast.forecasting.default.peers import Peers, Standing
from capcast.forecasting.default.tail import Tail, from_logs, to_logs
from capcast.forecasting.grid import Grid
from capcast.forecasting.levels import LEVELS, MEDIAN, quantiles_at

SHARES = np.array([0.0, 0.05])  # of steps set aside: the peak, and the 95th percentile

_LEVEL = np.array([0.95])
_STRETCHES, _LEAPS = np.arange(-18, 31) / 20, np.linspace(0, 2, 21) ** 2
# The gains tried for each share. A percentile leaps too rarely to learn that from one fleet.
_TRIED = [
    np.stack(np.meshgrid(_STRETCHES, leaps), axis=2).reshape(-1, 2) for leaps in (_LEAPS, [0])
]
# How far the gains may stray: a fleet's from none, and a kind's from the fleet's.
_FLEET_DOUBT, _KIND_DOUBT = np.array([0.2, 0.5]), np.array([0.15, 0.4])

_FEW_SERIES = 20  # the network has seen each one's own past, so fewer than these tell it little
_MANY_SERIES = 200  # a fleet's series move together, so more than these add little
_FEW_BACKTESTS = 2  # surprises come in waves, so this many calm ones narrow the tail only by half
_LEAST_LOSS = 0.002


@dataclass(frozen=True, eq=False)
class PastOutcomes:
    """What the network said at one past time, and what came."""

    standing: Standing
    highs: Floats  # [series, SHARES, LEVELS]
    came: Floats  # [series, SHARES], NaN where too little was measured

    def losses(self, share: int, gains: Floats) -> Floats:
        """[series, tried]: the pinball loss with each of `gains[tried, stretch and leap]`."""
        highs, came = self.highs[:, share, None], self.came[:, share, None, None]
        tail = Tail.of(highs[..., MEDIAN], quantiles_at(highs, _LEVEL), _LEVEL, self.standing)
        errors = to_logs(came, self.standing) - tail.corrected(gains[:, :1], gains[:, 1:])
        return np.maximum(_LEVEL * errors, (_LEVEL - 1) * errors)[..., 0]


@dataclass(frozen=True, eq=False)
class Calibration:
    """Gains are [SHARES, stretch and leap]."""

    gains: Floats = field(default_factory=lambda: np.zeros((len(SHARES), 2)))
    gains_by_kind: Mapping[str, Floats] = field(default_factory=dict)
    peers: Peers = field(default_factory=Peers)
    length: int = 1  # the steps of each backtest

    @classmethod
    def of(cls, backtests: list[PastOutcomes], peers: Peers, length: int) -> Self:
        kinds = np.concatenate([backtest.standing.kinds for backtest in backtests])
        losses = [
            np.concatenate([backtest.losses(share, tried) for backtest in backtests])
            for share, tried in enumerate(_TRIED)
        ]
        judged, count = ~np.isnan(losses[0][:, 0]), len(backtests)
        if not judged.any():
            return cls()

        def fitted(rows: Mask, priors: Floats, doubt: Floats) -> Floats:
            series = rows.sum() / count
            weight = series / (series + _FEW_SERIES) / (1 + series / _MANY_SERIES)
            gains = []
            for tried, loss, prior in zip(_TRIED, losses, priors, strict=True):
                plain = loss[:, np.abs(tried).sum(1).argmin()]
                # A kind that has only been quiet proves no more than the fleet's usual series.
                usual = max(plain[rows].mean(), plain[judged].mean()) + _LEAST_LOSS
                penalty = np.square((tried - prior) / doubt).sum(1) / 2
                gains.append(tried[(weight * loss[rows].sum(0) / usual + penalty).argmin()])
            return np.array(gains)

        def wary(gains: Floats) -> Floats:
            return np.where(gains < 0, gains * count / (count + _FEW_BACKTESTS), gains)

        fleet = fitted(judged, cls().gains, _FLEET_DOUBT)
        by_kind = {
            kind: wary(fitted(rows, fleet, _KIND_DOUBT))
            for kind in peers.summits
            if (rows := judged & (kinds == kind)).any()
        }
        return cls(wary(fleet), by_kind, peers, length)

    def applied(self, past: Grid, highs: Floats, knots: NDArray[np.int64], ranks: Floats) -> Floats:
        """Correct `highs[series, knot, LEVELS]` of series that set aside `ranks` of their steps."""
        standing = self.peers.standing(past)
        gains = np.array([self.gains_by_kind.get(kind, self.gains) for kind in standing.kinds])
        toward = np.sqrt(np.minimum(ranks / knots[-1] / SHARES[1], 1))[:, None]
        stretch, leap = (gains[:, 0] + toward * (gains[:, 1] - gains[:, 0])).T[..., None, None]
        time_to_leap = np.sqrt(np.minimum(knots / self.length, 1))[:, None]

        lower, upper = np.split(highs, [MEDIAN + 1], axis=2)
        tail = Tail.of(lower[..., -1], upper, LEVELS[MEDIAN + 1 :], standing)
        logs = np.maximum.accumulate(tail.corrected(stretch, leap * time_to_leap), axis=2)
        corrected = np.where(np.isnan(logs), upper, from_logs(logs, standing))
        return np.concatenate([lower, corrected], axis=2)
