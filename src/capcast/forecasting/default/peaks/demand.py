"""The peak network's answer for a horizon.

It is asked at the same lead times whatever the horizon and its step, so a month's peak is the same
in a plan for a year.
"""

import numpy as np

from capcast.core.arrays import Floats
from capcast.core.time.durations import DAY
from capcast.forecasting.default.network import Network, marked
from capcast.forecasting.default.peaks.inputs import peak_inputs
from capcast.forecasting.default.peaks.mixing import OF_A_MACHINE, peak_quantiles
from capcast.forecasting.demand import Demand
from capcast.forecasting.grid import Grid
from capcast.forecasting.horizon import LEADS
from capcast.forecasting.samples import Samples


def demand_of(network: Network, past: Grid, percentiles: Floats) -> Demand:
    horizon, samples = past.horizon, Samples.of(past.history, past.horizon.start)
    leads = LEADS[: max(LEADS.searchsorted(horizon.length) + 1, 2)]
    resources = past.series["resource"]
    sizes = np.where(resources.is_in(list(OF_A_MACHINE)), past.capacities, np.nan)

    # A series' own samples may end before the horizon starts. That moves its dates, not its size.
    late = (past.instants(np.zeros(1)) - samples.ends[:, None]).clip(0)
    wanted = np.minimum(late + horizon.knots * horizon.step, horizon.length)
    place = np.interp(wanted, leads, np.arange(len(leads)))
    below = np.minimum(place.astype(np.int64), len(leads) - 2)
    rows, onward = np.arange(len(past))[:, None], (place - below)[..., None]

    # The whole horizon's allowance of time is a larger share of a shorter lead.
    shares = np.minimum((1 - percentiles[:, None] / 100) * horizon.length / leads, 1)
    # A percentile is asked for beside the peak, which it may not pass.
    asked = np.stack([shares, 0 * shares] if shares.any() else [shares], axis=2)
    both = asked.shape[2]
    inputs = peak_inputs(
        samples, marked(resources), leads.repeat(both) / DAY, asked.reshape(len(past), -1)
    )
    quantiles, growth, season = peak_quantiles(network, inputs, sizes)
    rising = np.maximum.accumulate(quantiles.reshape(*asked.shape, -1), axis=1).min(2)
    parts = np.stack([growth, season], axis=2)[:, ::both]
    quantiles, parts = (
        x[rows, below] + onward * (x[rows, below + 1] - x[rows, below]) for x in (rising, parts)
    )
    return Demand(horizon.knots, quantiles, *parts[:, -1].T)
