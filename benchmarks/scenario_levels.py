"""Do scenario forecasts keep their level? Made-up hosts with a known response say.

Each host's users follow the day and wander; its load is a known rising curve of them, with noise
that lasts a few hours. The future is then played out under the scenario. The users are forecast
once by the default model and once by their true law, which leaves only the response to be judged.
"""

import sys

import numpy as np
import polars as pl
from scipy.signal import lfilter

import capcast
from capcast.forecasting.distributions import FromPaths

NOW = np.datetime64("2026-06-04", "us")
PAST, FUTURE = np.arange(-28 * 24, 0), np.arange(14 * 24)
CHANGE, CHANGE_DATE = 4 * 24, "2026-06-08"
RISK, BAND = 0.1, (0.1, 0.9)
CURVES = (
    lambda users: 5 + 0.5 * users,
    lambda users: 5 + 0.005 * users**2,
    lambda users: 10 / (1 - users / 400),
)


def wandering(rng, shape, spread, memory):
    shocks = rng.normal(0, spread * (1 - memory**2) ** 0.5, (shape[0], 100 + shape[1]))
    return np.exp(lfilter([1], [1, -memory], shocks)[:, 100:])


def play(rng, host, hours, count=1, growth=0):
    """[path, hour] of one host's users and load."""
    shape = count, len(hours)
    users = (60 + 40 * np.sin(hours * np.pi / 12)) * wandering(rng, shape, 0.06, 0.9)
    users *= np.where(hours >= CHANGE, 1 + growth, 1)
    load = CURVES[int(host) % len(CURVES)](users) * wandering(rng, shape, 0.04, 0.6)
    return {"users": users, "load": load}


class TrueLaw:
    """Knows how the series go on if nothing changes."""

    name = "true law"

    def forecast(self, past):
        def draw(rows, count, seed):
            keys = past.series[rows].select("host", "metric").iter_rows()
            rng = np.random.default_rng([seed, rows.start])
            return np.array([play(rng, host, FUTURE, count)[metric] for host, metric in keys])

        return capcast.Forecast(self.name, past, FromPaths(past, draw))


def simulate(hosts, growths, model, futures=50):
    """For each growth: how often a peak passed its demand, and a step lay inside the band."""
    rng, names = np.random.default_rng(0), [f"{host:04}" for host in range(hosts)]
    times = NOW + PAST * np.timedelta64(1, "h")
    history = pl.concat(
        pl.DataFrame({"time": times, "host": host, "metric": metric, "value": values[0]})
        for host in names
        for metric, values in play(rng, host, PAST).items()
    )
    changes = [f"users={100 * growth:+g}% from {CHANGE_DATE}" for growth in growths]
    plan = capcast.plan(
        history,
        horizon="14d",
        risk=RISK,
        model=model,
        scenarios=changes,
        relationships="load=users",
    )
    keys = [(host, "load") for host in names]
    for growth, scenario in zip(growths, plan.scenarios.values(), strict=True):
        load = np.array([play(rng, host, FUTURE, futures, growth)["load"] for host in names])
        demand = np.array([[scenario[key].demand] for key in keys])
        low, high = np.moveaxis(scenario.forecast(*keys).quantiles(BAND)[:, None], -1, 0)
        inside = ((low <= load) & (load <= high))[..., CHANGE:]
        enough = np.quantile(load.max(2), 1 - RISK, axis=1, keepdims=True)
        yield (load.max(2) > demand).mean(), inside.mean(), np.median(demand / enough)


if __name__ == "__main__":
    count, growths = int(sys.argv[1]) if sys.argv[1:] else 30, (-0.2, 0.1, 0.4, 1.0)
    print(f"{count} hosts; a risk of {RISK} and a band of {BAND[1] - BAND[0]:.1f} are stated")
    for name, model in (("true law", TrueLaw()), ("default", "default")):
        for growth, figures in zip(growths, simulate(count, growths, model), strict=True):
            print(
                "{:8} users {:+5.0%}: sized too small {:.3f}, steps in the band {:.3f}, "
                "demand / true demand {:.2f}".format(name, growth, *figures)
            )
