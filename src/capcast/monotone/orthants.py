"""Find the nearest rows that are no heavier, or no lighter, than a point in every driver.

A k-d tree skips each box that lies outside the point's orthant or beyond its farthest neighbour
so far. Sorting the rows along a Z-order curve builds the tree: each bit of a key is one split.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from capcast.compiled import in_parallel
from capcast.forecasting.grid import Floats
from capcast.monotone import orthant_kernels as kernels

Integers = NDArray[np.int64]

_ROWS_AT_ONCE = 65_536
_CELLS_AT_ONCE = 100_000
_SAMPLE = 20_000


@dataclass(frozen=True, eq=False)
class Orthants:
    """Equally near rows are taken by a lot that depends on their content, not on their order."""

    edges: Floats  # [driver, 2^bits]: quantiles that cut each driver into the curve's cells
    rows: Integers  # in the tree's order, as are the next two
    columns: Floats  # [driver + 1, row]; the last is the lot
    nodes: Integers  # [node, 3]: first row, end of rows, first of two children or 0
    boxes: Floats  # [node, lowest or highest, driver + 1]

    @classmethod
    def of(cls, load: Floats, values: Floats) -> Self:
        """Index `load[row, driver]`, already scaled for distance. `values` only seed the lots."""
        count, drivers = load.shape
        row_bits = count.bit_length()
        bits = max(min(-(-(row_bits - 2) // drivers), (63 - row_bits) // drivers), 1)
        sample = np.sort(load[:: -(-count // _SAMPLE)].T, axis=1)
        edges = np.ascontiguousarray(sample[:, np.arange(2**bits) * sample.shape[1] // 2**bits])
        keys = _sorted_keys(load, edges)
        rows, columns = keys & (2**row_bits - 1), np.empty((drivers + 1, count))
        hashes = np.empty(count, np.uint64)
        words = load.view(np.uint64), values.view(np.uint64)

        def gather(part: slice) -> None:
            kernels.gather(load, *words, rows, part.start, part.stop, columns, hashes)

        in_parallel(gather, count, _ROWS_AT_ONCE)
        kernels.draw_lots(keys >> row_bits, hashes, columns[-1])
        nodes = kernels.split(keys, 32 if drivers <= 3 else 64 if drivers <= 5 else 128)
        return cls(edges, rows, columns, nodes, kernels.enclose(nodes, columns))

    def nearest(self, points: Floats, side: int, count: int) -> Integers:
        """[point, count] rows, in no order and padded with -1. Side -1 is lighter, 1 heavier."""
        order = _sorted_keys(points, self.edges) & (2 ** len(points).bit_length() - 1)
        found = np.empty((len(points), count), np.int64)

        def search(part: slice) -> None:
            tree = self.rows, self.columns, self.nodes, self.boxes
            kernels.search(*tree, points, order[part], side, found)

        in_parallel(search, len(points), max(_CELLS_AT_ONCE // count, 1))
        return found


def _sorted_keys(load: Floats, edges: Floats) -> Integers:
    """Each row's place on the curve, and in the low bits its number."""
    keys, row_bits = np.empty(len(load), np.int64), len(load).bit_length()
    cells, drivers = np.arange(edges.shape[1]), load.shape[1]
    bits = min(edges.shape[1].bit_length() - 1, (63 - row_bits) // drivers)
    spread = np.zeros_like(cells)
    for bit in range(bits):
        spread |= (cells * 2**bits // len(cells) >> bit & 1) << (bit * drivers + row_bits)

    def encode(part: slice) -> None:
        kernels.encode(load[part], edges, spread, part.start, keys[part])

    in_parallel(encode, len(load), _ROWS_AT_ONCE)
    keys.sort()
    return keys
