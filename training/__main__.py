"""Rebuild the default model's weights: python -m training FOLDER

FOLDER holds Parquet files of host, metric, time and value. docs/default-model.md names the public
ones that the shipped weights learned from. Needs PyTorch and about 6 GB of memory.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from capcast.forecasting.default.network import WEIGHTS
from training.run import NETWORKS, train


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=NETWORKS, help="train one network; it comes out the same")
    parser.add_argument("--effort", type=float, default=1, help="a share of the usual training")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=WEIGHTS, help="the folder for the weights")
    asked = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        list(pool.map(partial(train, asked=asked), [asked.only] if asked.only else NETWORKS))


if __name__ == "__main__":
    main()
