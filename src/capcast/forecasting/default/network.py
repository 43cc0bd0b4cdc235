"""A shipped network: a trunk reads each series' summary, and heads answer column by column."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from capcast.core.arrays import Floats
from capcast.core.resources import Resource
from capcast.runtime.compiled import finite_kernel

WEIGHTS = Path(__file__).with_name("weights")
MAX_LOGIT = 25.0
_NO_BOUND = 1e30
_CACHED_CELLS = 30_000


@dataclass(frozen=True, eq=False)
class Features:
    """`values[series, feature]` or `[series, feature, column]`, with each group's name and size."""

    names: tuple[str, ...]
    values: Floats

    @classmethod
    def of(cls, groups: Mapping[str, Floats], count: int, columns: int | None = None) -> Self:
        """Without `columns`, a group is [series] or [series, any]. With them, as for `stacked`."""
        if columns is None:
            parts = [np.reshape(part, (count, -1)) for part in groups.values()]
            sizes = [part.shape[1] for part in parts]
            values = np.concatenate(parts, axis=1, dtype=np.float32)
        else:
            sizes = [part.shape[1] if part.ndim == 3 else 1 for part in groups.values()]
            values = stacked(list(groups.values()), count, columns)
        return cls(tuple(map("{}[{}]".format, groups, sizes, strict=True)), values)


def marked(resources: Iterable[str]) -> Floats:
    """[series, Resource]: 1 for what each series measures, and 0 for the rest."""
    return np.equal.outer(list(resources), list(Resource)).astype(np.float32)


def squash(values: Floats) -> Floats:
    """Take arcsinh in place, which is linear near 0 and logarithmic far from it.

    NumPy's own goes one number at a time on most processors, but its logarithm does not.
    """
    for start in range(0, len(values), rows := max(_CACHED_CELLS // values[0].size, 1)):
        part = values[start : start + rows]
        size = np.abs(part)
        size += np.sqrt(np.square(part) + 1)
        np.copysign(np.log(size, out=size), part, out=part)
    return values


def stacked(parts: list[Floats], count: int, columns: int) -> Floats:
    """[series, part, column] from parts that broadcast to [series, column] or are such stacks."""
    parts = [part if part.ndim == 3 else np.atleast_2d(part)[:, None] for part in parts]
    whole = np.empty((count, sum(part.shape[1] for part in parts), columns), np.float32)
    row = 0
    for part in parts:
        whole[:, row : row + part.shape[1]] = part
        row += part.shape[1]
    return whole


@dataclass(frozen=True, eq=False)
class Network:
    """Each series has matrix products of its own, so not even rounding depends on the batch."""

    weights: Mapping[str, Floats]
    record: Mapping[str, Any]  # the features' names, and the data, seed and versions of training

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            weights = {name: stored[name] for name in stored if name != "record"}
            return cls(weights, json.loads(stored["record"].item()))

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {**self.weights, "record": json.dumps(self.record)}
        np.savez(path, **arrays)

    def state(self, summary: Features) -> Floats:
        """What the trunk makes of each series."""
        self._check("summary", summary)
        hidden = np.maximum(self._linear("trunk.0", summary.values), 0)
        return np.maximum(self._linear("trunk.1", hidden), 0)

    def biases(self, head: str, state: Floats) -> list[Floats]:
        """All that a head learns of a series as a whole comes as a bias on each of its units."""
        edges = np.cumsum([len(self.weights[f"{head}.{layer}"]) for layer in range(2)])
        return [part.copy() for part in np.split(self._linear(f"{head}.biases", state), edges, 1)]

    def outputs(
        self, head: str, biases: list[Floats], features: Features, rows: slice = slice(None)
    ) -> Floats:
        """[series, output, column] for the series at `rows`."""
        self._check(head, features)
        signal = features.values[rows]
        bounds = [(0.0, _NO_BOUND), (0.0, _NO_BOUND), (-MAX_LOGIT, MAX_LOGIT)]
        for layer, (bias, bound) in enumerate(zip(biases, bounds, strict=True)):
            signal = self.weights[f"{head}.{layer}"] @ signal
            _shift_and_clip(signal, bias[rows], *bound)
        return signal

    def _check(self, part: str, features: Features) -> None:
        learned = tuple(self.record["features"][part])
        if learned != features.names:
            changed = ", ".join(sorted({*learned} ^ {*features.names})) or "their order"
            raise RuntimeError(f"the weights were trained on other {part} features: {changed}")

    def _linear(self, name: str, state: Floats) -> Floats:
        total = np.tile(self.weights[f"{name}.bias"], (len(state), 1))
        _add_product(state, self.weights[f"{name}.weight"], total)
        return total


@cache
def shipped(name: str) -> Network:
    return Network.load(WEIGHTS / f"{name}.npz")


@finite_kernel
def _add_product(state: Floats, weights: Floats, total: Floats) -> None:
    """Add `state @ weights`. Most units are at 0, and skipping them beats BLAS on single rows."""
    for s in range(len(state)):
        for i in range(len(weights)):
            value = state[s, i]
            if value != 0:
                for j in range(total.shape[1]):
                    total[s, j] += value * weights[i, j]


@finite_kernel
def _shift_and_clip(signal: Floats, shifts: Floats, low: float, high: float) -> None:
    least, most = np.float32(low), np.float32(high)
    for s in range(signal.shape[0]):
        for row in range(signal.shape[1]):
            shift = shifts[s, row]
            for c in range(signal.shape[2]):
                signal[s, row, c] = min(max(signal[s, row, c] + shift, least), most)
