"""Batches of examples, drawn from a store that is renewed as learning goes on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Self

import numpy as np

from capcast.core.resources import Resource
from capcast.forecasting.default.network import Features, marked

type Arrays = dict[str, np.ndarray]

_UNNAMED = 0.25  # the share of examples whose resource is hidden, as an odd name hides it


@dataclass(frozen=True)
class Examples:
    names: dict[str, tuple[str, ...]]  # of the features, by the part of the network that reads them
    arrays: Arrays  # [example, ...], with any columns before the features

    @classmethod
    def of(cls, features: dict[str, Features], halves: Arrays, singles: Arrays) -> Self:
        """`halves` are kept at half precision, as the features are."""
        halves = halves | {part: np.moveaxis(each.values, 1, -1) for part, each in features.items()}
        return cls(
            {part: each.names for part, each in features.items()},
            {name: part.clip(-6e4, 6e4).astype(np.float16) for name, part in halves.items()}
            | {name: part.astype(np.float32) for name, part in singles.items()},
        )


def marks(rng: np.random.Generator, resources: Sequence[Resource]) -> np.ndarray:
    return marked([Resource.UNKNOWN if rng.random() < _UNNAMED else each for each in resources])


def batches(
    make_group: Callable[[int], Examples], size: int, groups_kept: int, uses: float
) -> Iterator[Arrays]:
    """Without end. A new group replaces the oldest so often that an example serves `uses` times."""
    like = make_group(0).arrays
    group = len(like["summary"])
    store = {
        name: np.empty((groups_kept * group, *part.shape[1:]), part.dtype)
        for name, part in like.items()
    }
    rng, made = np.random.default_rng(0), 0
    for batch in count():
        while made < groups_kept / 4 + batch * size / group / uses:
            start = made % groups_kept * group
            for name, part in make_group(made).arrays.items():
                store[name][start : start + group] = part
            made += 1
        rows = rng.integers(min(made, groups_kept) * group, size=size)
        yield {name: part.take(rows, axis=0) for name, part in store.items()}
