"""A curve through each series' history, continued over the horizon."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
import polars as pl

from capcast.core.arrays import Floats
from capcast.core.time.durations import Duration
from capcast.forecasting.classical.columns import in_window, spans_of, steps_in
from capcast.forecasting.classical.curves.fits import AroundCurve, Fits
from capcast.forecasting.classical.curves.least_squares import Design
from capcast.forecasting.classical.curves.scales import CurveScale
from capcast.forecasting.classical.curves.shapes import Shape, number
from capcast.forecasting.classical.curves.smoothing import smoothed
from capcast.forecasting.classical.spread import error_quantiles
from capcast.forecasting.forecast import Forecast
from capcast.forecasting.grid import Grid
from capcast.runtime.threads import in_parallel

_CELLS_AT_ONCE = 350_000
_LEAST_FREEDOM = 2
# Where no ceiling is known, these multiples of the highest value are tried.
_TOPS = np.array([10, 5, 3, 2, 1.5, 1.3, 1.2, 1.1, 1.05, 1.02, 1.005])
_AS_GOOD = 1.05


@dataclass(frozen=True)
class Curve:
    name: str
    scale: CurveScale
    shape: Shape
    _: KW_ONLY
    window: Duration | None = None
    smooth: Duration | None = None
    ceiling: float | None = None

    def forecast(self, past: Grid) -> Forecast:
        values, tops = in_window(past, self.window), self._known_tops(past)

        def work(rows: slice) -> Fits:
            return self._fit(past, values[rows], tops[rows, None])

        chunk = max(_CELLS_AT_ONCE // values.shape[1], 1)
        fits = Fits.join(in_parallel(work, len(past), chunk))
        futures = AroundCurve(past, self.scale, self.shape, fits)
        return Forecast(self.name, past, futures, self._details(past, values, fits))

    def _known_tops(self, past: Grid) -> Floats:
        """Infinite where a ceiling is needed and has to be fitted."""
        if not self.scale.bounded:
            return np.zeros(len(past))
        tops = np.full(len(past), float(self.ceiling)) if self.ceiling else past.ceilings
        return np.where(tops > 0, tops, np.inf)

    def _fit(self, past: Grid, values: Floats, tops: Floats) -> Fits:
        design = self._design(values, past.horizon.step)
        if np.isinf(tops).any():
            tops = np.where(np.isinf(tops), self._fitted_tops(design, values), tops)
        scaled = target = self.scale.forward(values, tops)
        if self.smooth:
            target = self.scale.forward(smoothed(values, steps_in(self.smooth, past)), tops)
        weights = design.solve(target)

        # The errors are of the samples themselves: smoothing must not narrow the intervals.
        curve, freedom = design.curve(weights), np.maximum(design.freedom, 1)
        squares, total = design.squares(scaled, curve)
        residuals = design.residuals(scaled, curve, squares)
        own_squares, _ = design.squares(values, self.scale.inverse(curve, tops))
        walk = design.walk(residuals, squares, past.steps_a_day)
        noise = np.maximum(squares - walk * design.walk_residue, 0) / freedom
        shape = error_quantiles(residuals, design.counts, freedom)
        varies = total > design.counts * (1e-12 * weights[:, 0]) ** 2
        weights[~varies, 1:] = 0
        return Fits(
            spans=design.spans,
            tops=tops[:, 0],
            weights=weights,
            covariance=noise[:, None, None] * design.inverse
            + walk[:, None, None] * design.walk_covariance,
            walk=walk,
            noise=np.sqrt(noise)[:, None] * np.nan_to_num(shape),
            freedom=design.freedom,
            r_squared=np.maximum(1 - squares / np.where(varies, total, np.nan), 0),
            standard_error=np.where(varies, np.sqrt(own_squares / freedom), 0),
        )

    def _design(self, values: Floats, step: int) -> Design:
        seen = np.equal(values, values, order="C")  # not NaN, in one pass
        spans = spans_of(seen)
        distinct, which = np.unique(spans, return_inverse=True)
        table = self.shape.table(np.zeros_like(distinct), distinct[-1], distinct, step)
        return Design.of(seen, spans, table, which)

    def _fitted_tops(self, design: Design, values: Floats) -> Floats:
        """The highest ceiling that fits about as well as any, so none is claimed without cause."""
        highest = np.fmax(np.fmax.reduce(values, axis=1, keepdims=True), 1e-30)

        def misfit(tops: Floats) -> Floats:
            curve = design.curve(design.solve(self.scale.forward(values, tops)))
            return design.squares(values, self.scale.inverse(curve, tops))[0]

        misfits = np.array([misfit(multiple * highest) for multiple in _TOPS])
        enough = _AS_GOOD * misfits.min(axis=0) + design.counts * (1e-9 * highest[:, 0]) ** 2
        return highest * _TOPS[(misfits <= enough).argmax(axis=0), None]

    def _details(self, past: Grid, values: Floats, fits: Fits) -> pl.DataFrame:
        weights, step = self.scale.sign * fits.weights, past.horizon.step
        slope = np.sign(weights[:, 1]) if weights.shape[1] == 2 else 1
        formula = self.shape.formula(weights, fits.spans, step)
        failure = (
            pl.when(pl.Series(fits.freedom < _LEAST_FREEDOM))
            .then(pl.lit(f"it needs {weights.shape[1] + _LEAST_FREEDOM} steps with samples"))
            .otherwise(self._off_scale(past, values))
            .fill_null(self.shape.skip_reason(weights, fits.spans, step))
        )
        facts = pl.select(
            equation=pl.format("y = {}", self.scale.equation(formula, number(fits.tops))),
            correlation=pl.Series(slope * np.sqrt(fits.r_squared), nan_to_null=True),
            r_squared=pl.Series(fits.r_squared, nan_to_null=True),
            standard_error=pl.Series(fits.standard_error),
            failure=pl.format(f"{self.name} cannot fit: {{}}", failure),
        )
        return facts.with_columns(pl.when(pl.col("failure").is_null()).then(pl.exclude("failure")))

    def _off_scale(self, past: Grid, values: Floats) -> pl.Expr:
        negative = self.scale.positive & (past.floors < 0)
        negative[negative] = (values[negative] < 0).any(axis=1)  # within the window too
        reason = pl.when(pl.Series(negative)).then(pl.lit("it has negative values"))
        if not (self.ceiling and self.scale.bounded):
            return reason
        above = pl.Series(np.fmax.reduce(values, axis=1) > self.ceiling)
        return reason.when(above).then(pl.lit("it has values above --ceiling"))
