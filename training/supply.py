"""Batches of examples, which a second process keeps renewing while the first one learns."""

import math
import mmap
import multiprocessing
from collections.abc import Iterator
from functools import cache

import numpy as np
import torch

from training.examples import GROUP, make_group
from training.recorded import Library
from training.synthetic import Kinds

Examples = dict[str, torch.Tensor]

BATCH = 1024
SHELVES = 8  # one is being refilled, and batches are drawn from the others
GROUPS_A_SHELF = 1000
BATCHES_A_SHELF = 600  # which take about as long to learn from as a shelf takes to fill


def batches(library: Library, kinds: Kinds) -> Iterator[Examples]:
    """Without end. Each group is seeded by its number, so timing does not change them."""
    stretches, size = cache(library.stretches), GROUPS_A_SHELF * GROUP
    store = {
        name: _shared_memory((SHELVES * size, *part.shape[1:]), part.dtype)
        for name, part in make_group(np.random.default_rng(0), stretches, kinds).items()
    }

    def fill(turn: int) -> None:
        for number in range(turn * GROUPS_A_SHELF, (turn + 1) * GROUPS_A_SHELF):
            start = number * GROUP % (SHELVES * size)
            for name, part in make_group(np.random.default_rng(number), stretches, kinds).items():
                store[name][start : start + GROUP] = part

    fill(0)
    rng, filled = np.random.default_rng(0), 1
    while True:
        worker = multiprocessing.get_context("fork").Process(
            target=fill, args=[filled], daemon=True
        )
        worker.start()
        for _ in range(BATCHES_A_SHELF):
            ages = rng.integers(min(filled, SHELVES - 1) * size, size=BATCH)
            rows = (filled * size - 1 - ages) % (SHELVES * size)
            yield {name: torch.from_numpy(part.take(rows, axis=0)) for name, part in store.items()}
        worker.join()
        if worker.exitcode:
            raise RuntimeError("the worker failed to make its examples")
        filled += 1


def _shared_memory(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    return np.ndarray(shape, dtype, mmap.mmap(-1, math.prod(shape) * dtype.itemsize))
