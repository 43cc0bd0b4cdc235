"""Amazon's pretrained Chronos-2, as a second opinion. It needs the `chronos` extra."""

from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np
import polars as pl
lazy from chronos import Chronos2Pipeline

from capcast.core.arrays import Floats
from capcast.core.errors import CapcastError
from capcast.core.time.durations import Duration
from capcast.forecasting.classical.columns import in_window, spans_of
from capcast.forecasting.distributions import FromQuantiles
from capcast.forecasting.forecast import Forecast
from capcast.forecasting.grid import Grid
from capcast.forecasting.levels import LEVELS, LOGITS, MEDIAN
from capcast.settings.models import ModelOptions

HUB_NAME = "amazon/chronos-2"

_LEAST_SAMPLES = 4
_BATCH = 32


@dataclass(frozen=True, kw_only=True)
class Chronos:
    source: str = HUB_NAME  # or a folder
    window: Duration | None = None
    name: str = "chronos"

    def forecast(self, past: Grid) -> Forecast:
        values = in_window(past, self.window)
        seen = ~np.isnan(values)
        usable, spans = seen.sum(1) >= _LEAST_SAMPLES, spans_of(seen)
        quantiles = np.zeros((len(past), past.horizon.steps, len(LEVELS)))
        # Series of one length go together, since padding would change the answers.
        for span in np.unique(spans[usable]):
            rows = usable & (spans == span)
            quantiles[rows] = self._predict(values[rows, -span:], past.horizon.steps)
        reason = pl.lit(f"{self.name} cannot fit: it needs {_LEAST_SAMPLES} steps with samples")
        details = pl.select(failure=pl.when(pl.Series(~usable)).then(reason))
        return Forecast(self.name, past, FromQuantiles(past, quantiles.__getitem__), details)

    def _predict(self, values: Floats, steps: int) -> Floats:
        sizes = np.fmax.reduce(np.abs(values), axis=1, keepdims=True).clip(1e-300)
        found, _ = _pipeline(self.source).predict_quantiles(
            list((values / sizes).astype(np.float32)),
            prediction_length=steps,
            quantile_levels=LEVELS[1:-1].tolist(),
            batch_size=_BATCH,
        )
        inner = np.sort(np.concatenate([series.numpy() for series in found]), axis=2)
        return _with_tails(inner * sizes[..., None])


def build(name: str, options: ModelOptions) -> Chronos:
    if not find_spec("chronos"):
        raise CapcastError("the chronos model is an extra; run: pip install 'capcast[chronos]'")
    return Chronos(source=str(options.chronos_folder or HUB_NAME), window=options.window)


def _with_tails(inner: Floats) -> Floats:
    """Chronos stops at 0.01 and 0.99. The outermost levels go on from the median through those."""
    median, edges = inner[..., [MEDIAN - 1]], inner[..., [0, -1]]
    tails = median + (edges - median) * LOGITS[[0, -1]] / LOGITS[[1, -2]]
    return np.concatenate([tails[..., :1], inner, tails[..., 1:]], axis=2)


@cache
def _pipeline(source: str) -> Any:
    try:
        return Chronos2Pipeline.from_pretrained(source, device_map="cpu")
    except (OSError, ValueError, AssertionError) as error:
        cause = (str(error).splitlines() or [type(error).__name__])[0]
        raise CapcastError(
            f"{source}: Chronos-2 could not be loaded ({cause}); "
            f"give --chronos-folder a downloaded copy of {HUB_NAME}"
        ) from None
