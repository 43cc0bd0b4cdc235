"""Do scenario forecasts keep their level? Made-up hosts with a known response say.

Each host's users follow the day and wander; its load is a known rising curve of them, with noise
that lasts a few hours. The future is then played out under the scenario.
"""

import sys
from datetime import datetime

import numpy as np
import polars as pl

import capcast

NOW = np.datetime64(datetime(2026, 6, 4), "us")
PAST, FUTURE, CHANGE = 28 * 24, 14 * 24, 4 * 24
RISK, BAND = 0.1, (0.1, 0.9)
CURVES = {
    "linear": lambda users: 5 + 0.5 * users,
    "quadratic": lambda users: 5 + 0.005 * users**2,
    "queueing": lambda users: 10 / (1 - users / 400),
}


def wandering(rng, spread, memory):
    shocks = rng.normal(0, spread * (1 - memory**2) ** 0.5, PAST + FUTURE + 200)
    return np.exp(np.convolve(shocks, memory ** np.arange(200))[200 : 200 + PAST + FUTURE])


def simulate(hosts, growth, seed=0):
    """The share of hosts whose peak passed their demand, and of steps inside the band."""
    rng, hours = np.random.default_rng(seed), np.arange(-PAST, FUTURE)
    tables, futures, curves = [], [], list(CURVES.values())
    for host in range(hosts):
        users = (60 + 40 * np.sin(hours * np.pi / 12)) * wandering(rng, 0.06, 0.9)
        users *= np.where(hours >= CHANGE, 1 + growth, 1)
        load = curves[host % len(curves)](users) * wandering(rng, 0.04, 0.6)
        past = {"time": NOW + hours[:PAST] * np.timedelta64(1, "h"), "host": f"{host:04}"}
        for metric, values in (("users", users), ("load", load)):
            tables.append(pl.DataFrame({**past, "metric": metric, "value": values[:PAST]}))
        futures.append(load[PAST:])

    change = {"growth": f"users={100 * growth:+g}% from 2026-06-08"}
    options = {"horizon": "14d", "risk": RISK, "scenarios": change, "relationships": "load=users"}
    scenario = capcast.plan(pl.concat(tables), **options).scenarios["growth"]
    keys, future = [(f"{host:04}", "load") for host in range(hosts)], np.array(futures)
    demand = np.array([scenario[key].demand for key in keys])
    low, high = np.moveaxis(scenario.forecast(*keys).quantiles(BAND)[:, CHANGE:], 2, 0)
    inside = (low <= future[:, CHANGE:]) & (future[:, CHANGE:] <= high)
    return (future.max(1) > demand).mean(), inside.mean(), np.median(demand / future.max(1))


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 90
    print(f"{count} hosts; a risk of {RISK} and a band of {BAND[1] - BAND[0]:.1f} are stated")
    for growth in (-0.2, 0.1, 0.4, 1.0):
        short, covered, ratio = simulate(count, growth)
        print(
            f"users {growth:+.0%}: sized too small {short:.3f}, steps in the band {covered:.3f}, "
            f"median demand / peak {ratio:.2f}"
        )
