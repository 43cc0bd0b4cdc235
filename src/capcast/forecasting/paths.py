"""Joint paths from quantiles per step, ordered as the fleet's own past was ordered.

Path j replays the same stretch of the past for every series (the Schaake shuffle): where a series
was unusually high then, the path takes a high quantile. So spikes last as long as they did, and
series that peaked together still do. What widens with lead time is a drift that each path keeps.
"""

import zlib

import numpy as np

from capcast.forecasting.grid import Floats, Grid
from capcast.forecasting.levels import quantiles_at

_REPLAYED_DAYS = 28
_SHARED_DRIFT = 0.2  # the correlation of two series' drifts


def draw(past: Grid, quantiles: Floats, count: int, seed: int) -> Floats:
    """`count` paths a series, as [series, path, step], from `quantiles[series, step, LEVELS]`."""
    from scipy.special import ndtr, ndtri

    day, steps = past.steps_a_day, quantiles.shape[1]
    fleet = np.random.default_rng(seed)
    width = max(_REPLAYED_DAYS * day, 8 * 7)
    starts = (fleet.random() + np.arange(count)) * width / count
    columns = (starts.astype(np.int64)[:, None] + np.arange(steps)) % width
    shared = fleet.standard_normal(count)

    # Seeding by name keeps a series' paths the same whatever else is in the batch.
    names = past.series.select("host", "metric").iter_rows()
    own = [np.random.default_rng([seed, zlib.crc32("\0".join(key).encode())]) for key in names]
    noise = np.array([rng.random((2, width + count)) for rng in own]).reshape(len(own), 2, -1)
    drift = _SHARED_DRIFT**0.5 * shared + (1 - _SHARED_DRIFT) ** 0.5 * ndtri(noise[:, 0, :count])

    ranks = _ranks(_surprises(past, width), noise[:, 0, count:])
    scores = ndtri((ranks + noise[:, 1, count:]) / width).astype(np.float32)[:, columns]
    lasting = _lasting_share(quantiles, day).astype(np.float32)[:, None]
    scores = np.sqrt(1 - lasting) * scores + np.sqrt(lasting) * drift[..., None].astype(np.float32)
    levels = ndtr(scores.transpose(0, 2, 1)).clip(1e-5, 1 - 1e-5)
    return quantiles_at(quantiles, levels).transpose(0, 2, 1)


def _surprises(past: Grid, width: int) -> Floats:
    """The last `width` steps, less what is usual for their time of day."""
    recent = past.values[:, -width:]
    recent = np.pad(recent, ((0, 0), (width - recent.shape[1], 0)), constant_values=np.nan)
    days = recent.reshape(len(past), -1, past.steps_a_day)
    seen = (~np.isnan(days)).sum(1, keepdims=True)
    usual = np.take_along_axis(np.sort(days, axis=1), seen // 2, axis=1)
    return (days - usual).reshape(len(past), width)


def _ranks(surprises: Floats, chance: Floats) -> Floats:
    """Ranks from 0 along each row. Chance orders ties, and lends each gap another step's value."""
    seen = (~np.isnan(surprises)).sum(1, keepdims=True)
    lent = np.take_along_axis(np.sort(surprises, axis=1), (chance * seen).astype(np.int64), axis=1)
    order = np.lexsort((chance, np.where(np.isnan(surprises), lent, surprises)), axis=1)
    return order.argsort(axis=1).astype(float)


def _lasting_share(quantiles: Floats, day: int) -> Floats:
    """The share of each step's variance that the same time of the first day does not have."""
    spread = np.diff(quantiles_at(quantiles, [0.1, 0.9]), axis=2)[..., 0]
    first = spread[:, np.arange(spread.shape[1]) % day]
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.nan_to_num(1 - (first / spread) ** 2).clip(0.05, 0.99)
