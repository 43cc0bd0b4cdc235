"""The scales on which curves are fitted. Each rises with the value.

`tops` are the series' ceilings, shaped to broadcast against the values. Only bounded scales heed
them.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl

from capcast.core.arrays import Floats, Mask
from capcast.runtime.compiled import kernel

_MARGIN = 0.005  # a zero or a full value is moved inwards by at most this share of the range
_OVERSHOOT = 9  # a tenth of the way into the margin, demand passes the ceiling
_LARGEST_EXPONENT = 200.0


@dataclass(frozen=True)
class CurveScale:
    positive: ClassVar[bool] = True
    bounded: ClassVar[bool] = False
    sign: ClassVar[int] = 1  # -1 where the curve is usually written on a falling scale

    def forward(self, values: Floats, tops: Floats) -> Floats:
        raise NotImplementedError

    def inverse(self, scaled: Floats, tops: Floats) -> Floats:
        """This may overwrite `scaled`: fresh memory would cost more than the arithmetic."""
        raise NotImplementedError

    def equation(self, shape: pl.Expr, top: pl.Expr) -> pl.Expr:
        raise NotImplementedError

    def demand(self, scaled: Floats, tops: Floats) -> Floats:
        """A bounded curve never reaches its ceiling, so it counts as full within the margin."""
        values = self.inverse(scaled, tops)
        if not self.bounded:
            return values
        return values + _OVERSHOOT * np.maximum(values - (1 - _MARGIN) * tops, 0)


class Plain(CurveScale):
    positive = False

    def forward(self, values: Floats, tops: Floats) -> Floats:
        return values

    def inverse(self, scaled: Floats, tops: Floats) -> Floats:
        return scaled

    def equation(self, shape: pl.Expr, top: pl.Expr) -> pl.Expr:
        return shape


class Logarithm(CurveScale):
    def forward(self, values: Floats, tops: Floats) -> Floats:
        return np.log(_off_zero(values))

    def inverse(self, scaled: Floats, tops: Floats) -> Floats:
        return _exp(scaled)

    def equation(self, shape: pl.Expr, top: pl.Expr) -> pl.Expr:
        return pl.format("exp({})", shape)


class Logit(CurveScale):
    bounded, sign = True, -1

    def forward(self, values: Floats, tops: Floats) -> Floats:
        odds = _odds(values, tops)
        return np.log(odds, out=odds)

    def inverse(self, scaled: Floats, tops: Floats) -> Floats:
        with np.errstate(over="ignore"):
            odds = np.exp(scaled, out=scaled).reshape(len(scaled), -1)
        _from_odds(odds, tops.ravel())
        return odds.reshape(scaled.shape)

    def equation(self, shape: pl.Expr, top: pl.Expr) -> pl.Expr:
        return pl.format("{} / (exp({}) + 1)", top, shape)


class Weibull(CurveScale):
    bounded = True

    def forward(self, values: Floats, tops: Floats) -> Floats:
        return np.log(np.log1p(_odds(values, tops)))

    def inverse(self, scaled: Floats, tops: Floats) -> Floats:
        return -tops * np.expm1(-_exp(scaled))

    def equation(self, shape: pl.Expr, top: pl.Expr) -> pl.Expr:
        return pl.format("{}·(1 - exp(-exp({})))", top, shape)


def _odds(values: Floats, tops: Floats) -> Floats:
    odds, stuck = np.empty(values.shape), np.empty(len(values), bool)
    _to_odds(np.ascontiguousarray(values), tops.ravel(), odds, stuck)
    if stuck.any():
        odds[stuck] = _off_zero(values[stuck]) / _off_zero(tops[stuck] - values[stuck], tops[stuck])
    return odds


@kernel
def _to_odds(values: Floats, tops: Floats, odds: Floats, stuck: Mask) -> None:
    """A row is `stuck` if a value is at either end of its range, where the odds mean nothing."""
    for row, top in enumerate(tops):
        ends = 0
        for i in range(values.shape[1]):
            value = values[row, i]
            odds[row, i] = value / (top - value)
            ends += (value <= 0) | (value >= top)
        stuck[row] = ends > 0


@kernel
def _from_odds(odds: Floats, tops: Floats) -> None:
    for row, top in enumerate(tops):
        for i in range(odds.shape[1]):
            finite = min(odds[row, i], 1e200)
            odds[row, i] = top * finite / (1 + finite)


def _off_zero(values: Floats, ranges: Floats | None = None) -> Floats:
    """Lift zeros, which have no logarithm, to half the least other value or less."""
    stuck = np.fmin.reduce(values, axis=1) <= 0
    if not stuck.any():
        return values
    rows = values[stuck]
    least = np.fmin.reduce(np.where(rows > 0, rows, np.inf), axis=1, keepdims=True)
    reach = np.fmax.reduce(rows, axis=1, keepdims=True) if ranges is None else ranges[stuck]
    lifted = values.copy()
    lifted[stuck] = np.maximum(rows, np.fmin(least / 2, _MARGIN * reach).clip(1e-30))
    return lifted


def _exp(exponents: Floats) -> Floats:
    if exponents.max() > _LARGEST_EXPONENT:
        np.minimum(exponents, _LARGEST_EXPONENT, out=exponents)
    return np.exp(exponents, out=exponents)
