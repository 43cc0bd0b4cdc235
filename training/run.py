"""Train one network from nothing, and write its weights with a record of how they were made."""

import argparse
import platform
import time
from importlib import import_module
from importlib.metadata import version

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from capcast.forecasting.default.network import Network
from training.learning import descend, tensors
from training.recorded import Library
from training.supply import Examples, batches

# Each network's modules, updates, examples in a batch, groups kept, and uses of an example.
NETWORKS = {"steps": ("step", 28_000, 512, 3000, 14), "peaks": ("peak", 15_000, 512, 2000, 10)}


def train(name: str, asked: argparse.Namespace) -> None:
    stem, updates, size, kept, uses = NETWORKS[name]
    updates, kept = (max(round(asked.effort * number), 4) for number in (updates, kept))
    start, library = time.monotonic(), Library.read(asked.folder)

    def say(message: str) -> None:
        print(f"{(time.monotonic() - start) / 60:5.1f} min  {name}: {message}", flush=True)

    def group(number: int) -> Examples:
        rng = np.random.default_rng([asked.seed, number])
        return import_module(f"training.{stem}_examples").make_group(rng, library)

    torch.manual_seed(asked.seed)
    torch.set_num_threads(1)  # so that sums round the same way on any number of cores
    torch.set_flush_denormal(True)
    with threadpool_limits(1):
        supply = batches(group, size, kept, uses)
        network, loss = import_module(f"training.{stem}_learning").prepare(tensors(next(supply)))
        descend(network, loss, supply, updates, say)
    libraries = {each: version(each) for each in ("numpy", "scipy", "numba", "torch")}
    record = {
        "features": group(0).names,
        "data": library.checksums,
        "seed": asked.seed,
        "updates": updates,
        "versions": {"python": platform.python_version(), **libraries},
    }
    asked.out.mkdir(exist_ok=True)
    Network(network.export(), record).save(path := asked.out / f"{name}.npz")
    say(f"wrote {path}")
