"""Quantiles of the response along a surface, from its errors on rows that it did not see."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from capcast.core.arrays import Floats, Ints
from capcast.forecasting.levels import logit
from capcast.monotone.default.basis import Transform

_KNOTS = 41
_LOCAL_TAIL_ROWS = 4  # a neighbourhood speaks for the levels that leave this many rows beyond
_TAIL_WEIGHT = 0.4  # past the rows, errors are as heavy as Student's t with 2.5 degrees of freedom
_PRIOR_ROWS = 300  # what the shape of all errors is worth beside a neighbourhood's own
_FANNING = 0.3


@dataclass(frozen=True, eq=False)
class QuantileCurves:
    """Some levels, along one blend of surfaces. No height falls as the knot or the level rises."""

    weights: Floats  # of the surfaces
    scale: Transform
    levels: Floats
    knots: Floats
    heights: Floats  # [knot, level], on `scale`

    @classmethod
    def fit(
        cls,
        weights: Floats,
        guesses: Floats,
        values: Floats,
        levels: Floats,
        scale: Transform,
        dependence: float,
    ) -> Self:
        """Move the rows whose guess is nearest to each knot along the surface, and rank them.

        `dependence` is how many rows are worth one independent row.
        """
        guesses = weights @ guesses
        order = guesses.argsort(kind="stable")
        guesses, values = scale.apply(guesses[order]), scale.apply(values[order])
        count, errors = len(values), values - guesses
        places = np.unique(np.linspace(0, count - 1, _KNOTS).round().astype(int))
        knots = guesses[places]

        sizes = np.abs(errors)
        spreads = sizes[_windows(places, max(4 * count**0.5, 25), count)].mean(1)
        spreads += 0.05 * sizes.mean() + 1e-300
        errors /= np.interp(guesses, knots, spreads)
        nearby = errors[_windows(places, max(4 * count**0.6, 80), count)]
        # Choosing the surfaces by these same errors flatters them, so each counts a little less.
        shared = dependence / count
        edge = min(_LOCAL_TAIL_ROWS / nearby.shape[1], 0.5)
        inner, everywhere = levels.clip(edge, 1 - edge), errors[None]
        local = _ranked(nearby, inner, shared) - _ranked(everywhere, inner, shared)
        trust = nearby.shape[1] / (nearby.shape[1] + _PRIOR_ROWS)
        shapes = _ranked(everywhere, levels, shared) + trust * local
        heights = knots[:, None] + spreads[:, None] * shapes

        # Equal guesses are one knot, whose height is the mean of theirs.
        knots, firsts, repeats = np.unique(knots, return_index=True, return_counts=True)
        heights = np.add.reduceat(_rising(heights), firsts) / repeats[:, None]
        heights += _margins(knots, heights, levels, guesses, values)
        return cls(weights, scale, levels, knots, heights)

    def at(self, guesses: Floats, columns: Ints) -> Floats:
        """[point, k] for the levels numbered in `columns[k]`.

        Past its ends the curves fan out: the outer ones move faster than the surface, and the
        inner ones more slowly.
        """
        scaled = self.scale.apply(self.weights @ guesses)
        columns = columns.clip(0, len(self.levels) - 1)
        place = np.interp(scaled, self.knots, np.arange(len(self.knots)))[:, None]
        below = place.astype(int)
        above = np.minimum(below + 1, len(self.knots) - 1)
        low = self.heights[below, columns]
        heights = low + (place - below) * (self.heights[above, columns] - low)
        beyond = (scaled - scaled.clip(self.knots[0], self.knots[-1]))[:, None]
        fanning = np.exp(_FANNING * logit(self.levels).clip(-5, 5))[columns]
        return self.scale.undo(heights + beyond * np.where(beyond > 0, fanning, 1 / fanning))


def _windows(places: Ints, size: float, count: int) -> Ints:
    width = min(int(size), count)
    return (places - width // 2).clip(0, count - width)[:, None] + np.arange(width)


def _ranked(errors: Floats, levels: Floats, shared: float) -> Floats:
    """[sample, level]: the bound that a further error stays under, by the exchangeable rank."""
    ordered, count = np.sort(errors, axis=1), errors.shape[1]
    worth = 1 / (1 / count + shared)
    ranks = ((levels * (worth + 1) - 0.5) / worth * count - 0.5).clip(0, count - 1)
    below = ranks.astype(int).clip(max=count - 2)
    found = ordered[:, below] + (ranks - below) * (ordered[:, below + 1] - ordered[:, below])

    # A level that no rank reaches is read off a Pareto tail through the outermost errors.
    reach = (0.5 * worth / count + 0.5) / (worth + 1)
    stretch = np.maximum(reach / np.minimum(levels, 1 - levels), 1) ** _TAIL_WEIGHT - 1
    few = min(max(5, count // 50), count - 1)
    low = ordered[:, few] - ordered[:, :few].mean(1)
    high = ordered[:, -few:].mean(1) - ordered[:, -few - 1]
    stretch *= (1 + 5 / few) / _TAIL_WEIGHT  # so few errors may well understate their tail
    return found + np.where(levels < 0.5, -low[:, None], high[:, None]) * stretch


def _rising(heights: Floats) -> Floats:
    """Isotonic regression of each column, by the max-min formula over the means of all runs."""
    sums = np.r_[np.zeros_like(heights[:1]), (heights - heights[0]).cumsum(0)]
    first, last = np.ogrid[: len(heights), : len(heights)]
    means = (sums[last + 1] - sums[first]) / np.maximum(last - first + 1, 1)[..., None]
    least = np.minimum.accumulate(means[:, ::-1], axis=1)[:, ::-1]
    return heights[0] + np.where((first <= last)[..., None], least, -np.inf).max(0)


def _margins(
    knots: Floats, heights: Floats, levels: Floats, guesses: Floats, values: Floats
) -> Floats:
    """How far each curve must move outward to hold its share of the rows, now that it rises."""
    margins = np.zeros(len(levels))
    for column in np.flatnonzero(np.minimum(levels, 1 - levels) * len(values) >= 1):
        errors = values - np.interp(guesses, knots, heights[:, column])
        rank = round(levels[column] * (len(values) - 1))
        margins[column] = np.partition(errors, rank)[rank]
    down = np.minimum.accumulate(np.where(levels < 0.5, margins.clip(max=0), 0)[::-1])[::-1]
    return down + np.maximum.accumulate(np.where(levels > 0.5, margins.clip(min=0), 0))
