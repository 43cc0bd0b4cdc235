"""Rebuild the default model's weights: python -m training FOLDER

FOLDER holds Parquet files of host, metric, time and value. docs/default-model.md names the public
ones that the shipped weights learned from. Needs PyTorch, Linux and about 10 GB of memory.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from capcast.forecasting.default.network import WEIGHTS
from training.learning import learn, refine_highs
from training.recorded import Library
from training.supply import batches
from training.synthetic import KINDS, SIZED_KINDS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--updates", type=int, default=27_000)
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    asked = parser.parse_args()
    start = time.monotonic()

    def say(message: str) -> None:
        print(f"{(time.monotonic() - start) / 60:5.1f} min  {message}", flush=True)

    library = Library.read(asked.folder)
    say(f"read {len(library.recordings)} series")
    # One core learns and one makes examples, and sums round the same way on any number of cores.
    with threadpool_limits(1):
        weights = learn(batches(library, KINDS), asked.updates, say)
        weights = refine_highs(weights, batches(library, SIZED_KINDS), asked.updates // 9, say)
    np.savez(asked.out, **weights)
    say(f"wrote {asked.out}")


if __name__ == "__main__":
    main()
