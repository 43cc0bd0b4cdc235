"""Vasudevan and Parthasarathy's network: the last n values in, the likeliest bin out."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl

from capcast.compiled import in_parallel
from capcast.forecasting.forecast import Forecast
from capcast.forecasting.grid import Floats, Grid
from capcast.forecasting.models import network
from capcast.forecasting.models.columns import Counts
from capcast.forecasting.models.options import ModelOptions
from capcast.forecasting.models.rehearsal import Rehearsal
from capcast.units import PERCENT

_REHEARSALS = 12
# The first of each is the paper's, and the default. Tuning tries them all.
_LAGS, _PATTERNS, _RATES = (7, 3, 24), (7, 24, 48), (0.65, 0.1)


@dataclass(frozen=True, kw_only=True)
class Backprop:
    candidates: tuple[tuple[int, int, float], ...]  # of n, k and λ
    seed: int = 0
    name: str = "backprop"

    def forecast(self, past: Grid) -> Forecast:
        ranges = _ranges(past)
        settings = np.array(self.candidates, dtype=float)[self._best(past, ranges)]
        lags, patterns = settings[:, :2].astype(np.int64).T
        facts = pl.DataFrame(
            {"lags": lags, "patterns": patterns, "learning_rate": settings[:, 2]}
        ).with_columns(bin_width=ranges[:, 1])
        needs = f"{min(self.candidates)[0] + 4} steps with samples"
        return self._rehearsal(past, ranges, settings).forecast(self.name, facts, needs)

    def _best(self, past: Grid, ranges: Floats) -> Counts:
        """For each series, the candidate with the least absolute error at the same past cut-offs.

        They are not the cut-offs that set the intervals, where the winner's luck would narrow them.
        """
        if len(self.candidates) == 1:
            return np.zeros(len(past), np.int64)
        longest = max(self.candidates)[0]
        trials = [
            self._rehearsal(past, ranges, np.full((len(past), 3), candidate, float), longest)
            for candidate in self.candidates
        ]

        def best(rows: slice) -> Counts:
            misses = np.abs([trial.errors(rows, phase=0.5) for trial in trials])
            scored = (~np.isnan(misses)).sum((2, 3))
            bins = np.nansum(misses, axis=(2, 3)) / ranges[rows, 1]
            return np.where(scored == scored.max(0), bins.round(6), np.inf).argmin(0)

        return np.concatenate(in_parallel(best, len(past), 2))

    def _rehearsal(self, past: Grid, ranges: Floats, settings: Floats, lags: int = 0) -> Rehearsal:
        values = np.ascontiguousarray(past.values)
        start = network.starting_weights(max(self.candidates)[0], self.seed)

        def predict(rows: slice, cuts: Counts) -> Floats:
            predicted = np.full((*cuts.shape, past.horizon.steps), np.nan)
            network.forecast_each(
                values[rows], ranges[rows], settings[rows], start, cuts, predicted
            )
            return predicted

        warm_up = np.maximum(settings[:, 0].astype(np.int64), lags) + 1
        return Rehearsal(past, predict, warm_up, _REHEARSALS)


def build(name: str, options: ModelOptions) -> Backprop:
    def choices(given: float | None, usual: tuple[float, ...]) -> tuple[float, ...]:
        return (given,) if given else usual if options.tune else usual[:1]

    settings = product(
        choices(options.lags, _LAGS),
        choices(options.patterns, _PATTERNS),
        choices(options.learning_rate, _RATES),
    )
    candidates = tuple((int(n), int(k), float(rate)) for n, k, rate in settings)
    return Backprop(candidates=candidates, seed=options.seed or 0)


def _ranges(past: Grid) -> Floats:
    """[series, 2] of where the bins start and their width: 0 and 0.5 for a percentage."""
    lowest = np.fmin(np.fmin.reduce(past.values, axis=1), 0)
    highest = np.fmax(np.fmax.reduce(past.values, axis=1), 0)
    percent = past.series["unit"].eq_missing(PERCENT).to_numpy()
    highest = np.where(percent, np.maximum(highest, 100), highest)
    return np.c_[lowest, np.maximum((highest - lowest) / network.BINS, 1e-300)]
