"""Vasudevan and Parthasarathy's network: the last n values in, the likeliest bin out."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

from capcast.core.arrays import Floats, Ints
from capcast.core.units import PERCENT
from capcast.forecasting.classical import network
from capcast.forecasting.classical.residual_intervals import ResidualIntervals
from capcast.forecasting.forecast import Forecast
from capcast.forecasting.grid import Grid
from capcast.runtime.compiled import kernel
from capcast.runtime.threads import in_parallel
from capcast.settings.models import ModelOptions

_CUT_OFFS = 16
# The first of each is the paper's, and the default. Tuning tries them all.
_LAGS, _PATTERNS, _RATES = (7, 3, 24), (7, 24, 48), (0.65, 0.1)


class Setting(NamedTuple):
    lags: int  # n
    patterns: int  # k
    learning_rate: float  # λ


@dataclass(frozen=True, kw_only=True)
class Backprop:
    candidates: tuple[Setting, ...]
    seed: int = 0
    name: str = "backprop"

    def forecast(self, past: Grid) -> Forecast:
        chosen = self._best(past)
        facts = pl.DataFrame(self.candidates)[chosen].with_columns(bin_width=_bins(past)[1])
        needs = f"{min(self.candidates).lags + 4} steps with samples"
        intervals = self._intervals(past, chosen, facts["lags"].to_numpy() + 1)
        return intervals.forecast(self.name, facts, needs)

    def _best(self, past: Grid) -> Ints:
        """For each series, the candidate with the least absolute error at the same past cut-offs.

        They are not the cut-offs that set the intervals, where the winner's luck would narrow them.
        """
        if len(self.candidates) == 1:
            return np.zeros(len(past), np.int64)
        warm_up, widths = np.full(len(past), max(self.candidates).lags + 1), _bins(past)[1]
        trials = [
            self._intervals(past, np.full(len(past), candidate), warm_up)
            for candidate in range(len(self.candidates))
        ]

        def best(rows: slice) -> Ints:
            misses = np.abs([trial.errors(rows, phase=0.5) for trial in trials])
            scored = (~np.isnan(misses)).sum((2, 3))
            in_bins = np.nansum(misses, axis=(2, 3)) / widths[rows]
            return np.where(scored == scored.max(0), in_bins.round(6), np.inf).argmin(0)

        return np.concatenate(in_parallel(best, len(past), 4))

    def _intervals(self, past: Grid, chosen: Ints, warm_up: Ints) -> ResidualIntervals:
        lowest, widths = (column[:, None] for column in _bins(past))

        def predict(rows: slice, cuts: Ints) -> Floats:
            values = np.ascontiguousarray((past.values[rows] - lowest[rows]) / widths[rows])
            ahead = np.empty((*cuts.shape, past.horizon.steps))
            for candidate in np.unique(chosen[rows]):
                own, setting = chosen[rows] == candidate, self.candidates[candidate]
                ahead[own] = self._predict(values[own], cuts[own], setting, past.horizon.steps)
            return lowest[rows, None] + widths[rows, None] * ahead

        return ResidualIntervals(past, predict, warm_up, _CUT_OFFS)

    def _predict(self, values: Floats, cuts: Ints, setting: Setting, steps: int) -> Floats:
        """[series, cut, step], from a new network at each cut that has a pattern to learn."""
        recent = np.full((*cuts.shape, setting.lags + setting.patterns), np.nan)
        _keep_latest(values, cuts, recent)
        ahead = np.full((*cuts.shape, steps), np.nan)
        usable = ~np.isnan(recent[..., -setting.lags - 1])
        start = network.starting_weights(setting.lags, self.seed)
        ahead[usable] = network.likeliest_bins(recent[usable], start, setting.learning_rate, steps)
        return ahead


def build(name: str, options: ModelOptions) -> Backprop:
    def choices(given: float | None, usual: tuple[float, ...]) -> tuple[float, ...]:
        return (given,) if given else usual if options.tune else usual[:1]

    settings = product(
        choices(options.lags, _LAGS),
        choices(options.patterns, _PATTERNS),
        choices(options.learning_rate, _RATES),
    )
    candidates = tuple(Setting(int(n), int(k), float(rate)) for n, k, rate in settings)
    return Backprop(candidates=candidates, seed=options.seed or 0)


def _bins(past: Grid) -> tuple[Floats, Floats]:
    """Where each series' bins start, and their width: 0 and 0.5 for a percentage."""
    lowest = np.fmin(np.fmin.reduce(past.values, axis=1), 0)
    highest = np.fmax(np.fmax.reduce(past.values, axis=1), 0)
    percent = past.series["unit"].eq_missing(PERCENT).to_numpy()
    highest = np.where(percent, np.maximum(highest, 100), highest)
    return lowest, np.maximum((highest - lowest) / network.BINS, 1e-300)


@kernel
def _keep_latest(values: Floats, cuts: Ints, recent: Floats) -> None:
    """Fill `recent[series, cut]` from its end with the samples before the cut, skipping gaps."""
    for row in range(len(cuts)):
        for i in range(cuts.shape[1]):
            place, column = recent.shape[2], cuts[row, i] - 1
            while place and column >= 0:
                if not np.isnan(values[row, column]):
                    place -= 1
                    recent[row, i, place] = values[row, column]
                column -= 1
