"""How often what-if intervals hold: `python benchmarks/whatif_coverage.py [TABLES.json]`.

Without an argument, on simulated tables. With one, on real tables, at random and with the top 30%
of each driver hidden. The file holds {name: {"file", "response", "rises", "falls"}}, alone or under
the key "tables", and each table lies in the folder `tables` beside it.
"""

import json
import sys
from pathlib import Path

import numpy as np
import polars as pl

from capcast.api.observing import Evidence
from capcast.core.errors import CapcastError
from capcast.evaluation.responses import compare
from capcast.monotone.methods import fit
from capcast.monotone.observations import Observations
from capcast.monotone.relationship import Relationship
from capcast.settings.whatif import WhatIfSpec

LEVELS = np.array([0.5, 0.75, 0.9, 0.99])
REPEATS = {50: 20, 500: 6, 5000: 2, 50_000: 1}
NOISES = {
    "normal": lambda rng, mean: rng.normal(0, 0.5, len(mean)),
    "skewed": lambda rng, mean: rng.lognormal(-1, 1, len(mean)),
    "heavy": lambda rng, mean: 0.3 * rng.standard_t(2, len(mean)),
    "growing": lambda rng, mean: rng.normal(0, 0.3 * mean),
}


def made_up(rng, rows, noise):
    x = rng.uniform(size=(rows, 2))
    mean = np.exp(2 * x[:, 0] * x[:, 1])
    return pl.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": mean + NOISES[noise](rng, mean)})


def covered(method, rows, noise, seed):
    rng = np.random.default_rng(seed)
    seen = Observations.of_table(made_up(rng, rows, noise), Relationship("y", ("a", "b")))
    new = made_up(rng, 4000, noise).to_numpy()
    bounds = fit(seen, method).quantiles(new[:, :2], np.r_[1 - LEVELS, 1 + LEVELS] / 2)
    lower, upper = np.split(bounds, 2, axis=1)
    return ((lower <= new[:, 2:]) & (new[:, 2:] <= upper)).mean(0)


def simulated():
    print("method, noise, then for each of", list(REPEATS), "rows the coverage at", LEVELS)
    for method in ("default", "nimf", "nimf-median"):
        for noise in NOISES:
            cells = [
                np.mean([covered(method, rows, noise, seed) for seed in range(repeats)], axis=0)
                for rows, repeats in REPEATS.items()
            ]
            shown = (" ".join(f"{share:.3f}" for share in cell) for cell in cells)
            print(f"{method:12}{noise:8}", " | ".join(shown))


def real(path):
    cases = json.loads(path.read_text())
    print("table, then the default's coverage at 0.9, by the driver whose top is hidden")
    for name, case in cases.get("tables", cases).items():
        evidence = Evidence.read(
            WhatIfSpec(sources=(path.parent / "tables" / case["file"],), response=case["response"])
        )
        seen, cells = evidence.observations(case["rises"], case["falls"]), []
        for driver in (None, *seen.relationship.drivers):
            try:
                scores = compare(seen, methods=["default"], hide_top=driver).to_frame()
                cells.append(f"{driver or 'none'} {scores['coverage'][0]:.2f}")
            except CapcastError as error:
                cells.append(str(error))
        print(f"{name:14}", ", ".join(cells))


if __name__ == "__main__":
    real(Path(sys.argv[1])) if sys.argv[1:] else simulated()
