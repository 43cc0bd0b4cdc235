"""A k-d tree that skips each box outside a point's orthant or beyond its farthest neighbour.

Sorting the rows along a Z-order curve builds the tree: each bit of a row's key is one split.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from capcast.core.arrays import Floats, Ints
from capcast.monotone.orthants import building
from capcast.monotone.orthants.searching import MAX_LEAF, search
from capcast.runtime.threads import in_parallel

_ROWS_AT_ONCE = 32_768
_SAMPLE = 20_000


@dataclass(frozen=True, eq=False)
class Orthants:
    """Equally near rows are taken by a lot that depends on their content, not on their order.

    A row's *place* is its position in the tree's order, which all the arrays of rows follow.
    """

    edges: Floats  # [driver, 2^bits]: quantiles that cut each driver into the curve's cells
    rows: Ints
    columns: Floats  # [driver, place]
    values: Floats
    lots: Ints
    nodes: Ints  # [node, 4]: first place, end, first of two children or 0, least lot
    boxes: Floats  # [node, lowest or highest, driver]

    @classmethod
    def of(cls, points: Floats, values: Floats, factors: Floats) -> Self:
        """Index `points[row, driver]` times `factors`, which is where distance is measured."""
        count, drivers = points.shape
        row_bits = count.bit_length()
        bits = max(min(-(-(row_bits - 3) // drivers), (63 - row_bits) // drivers), 1)
        sample = np.sort((points[:: -(-count // _SAMPLE)] * factors).T, axis=1)
        edges = np.ascontiguousarray(sample[:, np.arange(2**bits) * sample.shape[1] // 2**bits])
        # Whole rows side by side cost one cache miss each to fetch in the tree's order.
        table, columns = np.empty((count, drivers + 1)), np.empty((drivers + 1, count))
        rows, lots = np.empty(count, np.int64), np.empty(count, np.int64)

        def pack(part: slice) -> None:
            for driver, factor in enumerate(factors):
                np.multiply(points[part, driver], factor, out=table[part, driver])
            table[part, -1] = values[part]

        def unpack(part: slice) -> None:
            np.bitwise_and(keys[part], 2**row_bits - 1, out=rows[part])
            columns[:, part] = table.take(rows[part], axis=0).T

        in_parallel(pack, count, _ROWS_AT_ONCE)
        keys = _sorted_keys(table, edges)
        in_parallel(unpack, count, _ROWS_AT_ONCE)
        building.draw_lots(keys, row_bits, columns.view(np.uint64), lots)
        nodes = building.split(keys, min(24 * drivers, MAX_LEAF))
        boxes = building.enclose(nodes, columns[:-1], lots)
        return cls(edges, rows, columns[:-1], columns[-1], lots, nodes, boxes)

    def order(self, points: Floats) -> Ints:
        """Points taken in this order find most of their boxes already in the cache."""
        return _sorted_keys(points, self.edges) & (2 ** len(points).bit_length() - 1)

    def nearest(self, points: Floats, side: int, count: int) -> Ints:
        """[point, count] places, in no order and padded with -1. Side -1 is lighter, 1 heavier."""
        found = np.empty((len(points), count), np.int64)
        search(self.columns, self.lots, self.nodes, self.boxes, points, side, found)
        return found


def _sorted_keys(table: Floats, edges: Floats) -> Ints:
    """Each row's position on the curve, and in the low bits its number."""
    keys, row_bits = np.empty(len(table), np.int64), len(table).bit_length()
    cells, drivers = np.arange(edges.shape[1]), len(edges)
    bits = min(len(cells).bit_length() - 1, (63 - row_bits) // drivers)
    spread = np.zeros_like(cells)
    for bit in range(bits):
        spread |= (cells * 2**bits // len(cells) >> bit & 1) << (bit * drivers + row_bits)

    def encode(part: slice) -> None:
        building.encode(table[part], edges, spread, part.start, keys[part])

    in_parallel(encode, len(table), _ROWS_AT_ONCE)
    keys.sort()
    return keys
