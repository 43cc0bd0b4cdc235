"""A k-d tree that skips each box outside a point's orthant or beyond its farthest neighbour.

Sorting the rows along a Z-order curve builds the tree: each bit of a row's key is one split.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from capcast.core.arrays import Floats, Ints, Singles
from capcast.monotone.orthants.searching import LANES, LOT_BITS, MAX_LEAF, search, workspace
from capcast.runtime.threads import in_parallel

_ROWS_AT_ONCE = 32_768
_SAMPLE = 20_000
_FARTHEST = 1e15  # so that a squared distance is finite


@dataclass(frozen=True, eq=False)
class Orthants:
    """Equally near rows are taken by a lot that depends on their content, not on their order.

    A row's *place* is its position in the tree's order, which all the arrays of rows follow.
    """

    origin: Floats
    factors: Floats
    edges: Singles  # [driver, 2^bits]: quantiles that cut each driver into the curve's cells
    rows: Ints
    columns: Singles  # [driver, place]
    values: Floats
    lots: Ints
    nodes: Ints  # [node, 4]: first place, end, first of two children or 0, least lot
    boxes: Singles  # [node, lowest or highest, driver]

    @classmethod
    def of(cls, points: Floats, values: Floats, factors: Floats) -> Self:
        """Index `points[row, driver]`. Distance is measured after multiplying by `factors`."""
        count, drivers = points.shape
        row_bits, sample = count.bit_length(), points[:: -(-count // _SAMPLE)]
        bits = max(min(-(-(row_bits - 3) // drivers), (63 - row_bits) // drivers), 1)
        origin = np.clip(0, sample.min(0), sample.max(0))
        ordered = np.sort(_scaled(sample, origin, factors).T, axis=1)
        edges = ordered[:, np.arange(2**bits) * len(sample) // 2**bits]
        # Whole rows side by side cost one cache miss each to fetch in the tree's order.
        table = np.empty((count, drivers), np.float32)
        columns = np.zeros((drivers, count + LANES), np.float32)

        def pack(part: slice) -> None:
            table[part] = _scaled(points[part], origin, factors)

        def unpack(part: slice) -> None:
            columns[:, part] = table.take(rows[part], axis=0).T

        in_parallel(pack, count, _ROWS_AT_ONCE)
        keys = _sorted_keys(table, edges)
        rows = keys & (2**row_bits - 1)
        in_parallel(unpack, count, _ROWS_AT_ONCE)
        own, values = columns[:, :count], values.take(rows)
        lots, depths = _lots(own, values), _split(keys, min(32 * drivers, MAX_LEAF))
        lows, highs = (_of_nodes(end, depths, own) for end in (np.minimum, np.maximum))
        nodes = np.c_[np.concatenate(depths), _of_nodes(np.minimum, depths, lots)]
        boxes = np.stack([lows, highs], axis=1)
        return cls(origin, factors, edges, rows, columns, values, lots, nodes, boxes)

    def scaled(self, points: Floats) -> Singles:
        return _scaled(points, self.origin, self.factors)

    def order(self, points: Floats) -> Ints:
        """Points taken in this order find most of their boxes already in the cache."""
        return _sorted_keys(self.scaled(points), self.edges) & (2 ** len(points).bit_length() - 1)

    def nearest(self, points: Floats, side: int, count: int) -> Ints:
        """[point, count] places, in no order and padded with -1. Side -1 is lighter, 1 heavier."""
        found, drivers = np.empty((len(points), count), np.int64), tuple(range(len(self.edges)))
        tree = self.columns, self.lots, self.nodes, self.boxes
        search(*tree, self.scaled(points), drivers, side, found, workspace(count))
        return found


def _scaled(points: Floats, origin: Floats, factors: Floats) -> Singles:
    """In single precision, which halves the search's time, so to seven digits from `origin`."""
    return ((points - origin) * factors).clip(-_FARTHEST, _FARTHEST).astype(np.float32, order="C")


def _sorted_keys(table: Floats, edges: Floats) -> Ints:
    """Each row's position on the curve, and in the low bits its number."""
    keys, row_bits = np.empty(len(table), np.int64), len(table).bit_length()
    cells, drivers = np.arange(edges.shape[1]), len(edges)
    bits = min(len(cells).bit_length() - 1, (63 - row_bits) // drivers)
    spread = np.zeros_like(cells)
    for bit in range(bits):
        spread |= (cells * 2**bits // len(cells) >> bit & 1) << (bit * drivers + row_bits)

    def encode(part: slice) -> None:
        keys[part] = np.arange(part.start, part.stop)
        for driver, own in enumerate(edges):
            keys[part] |= spread[own[1:].searchsorted(table[part, driver], "right")] << driver

    in_parallel(encode, len(table), _ROWS_AT_ONCE)
    keys.sort()
    return keys


def _lots(columns: Singles, values: Floats) -> Ints:
    """A lot for each row, from a hash of its content and of how many equal rows came before it."""
    words, places = values.view(np.uint64).copy(), np.arange(len(values))

    def digest(part: slice) -> None:
        own = _mix(words[part])
        for column in columns[:, part].view(np.uint32):
            own = (own + column) * 0x9E3779B97F4A7C15
        words[part] = _mix(own)

    in_parallel(digest, len(words), _ROWS_AT_ONCE)
    low_bits = 2 ** len(words).bit_length() - 1
    order = np.sort(words.view(np.int64) & ~low_bits | places) & low_bits
    firsts = np.maximum.accumulate(places * np.r_[True, np.diff(words[order]) != 0])
    words[order] += (places - firsts + 1).view(np.uint64)
    return (_mix(words) >> (64 - LOT_BITS)).view(np.int64)


def _mix(words: Any) -> Any:
    """The finaliser of SplitMix64."""
    words = (words ^ (words >> 30)) * 0xBF58476D1CE4E5B9
    words = (words ^ (words >> 27)) * 0x94D049BB133111EB
    return words ^ (words >> 31)


def _split(keys: Ints, leaf: int) -> list[Ints]:
    """The nodes of each depth. A long run of sorted keys is cut at its highest differing bit."""
    depths, runs, count, bits = [], np.array([[0, len(keys)]]), 1, 2 ** np.arange(63)
    while len(runs):
        parents = runs[:, 1] - runs[:, 0] > leaf
        depths.append(np.c_[runs, np.where(parents, count + 2 * parents.cumsum() - 2, 0)])
        starts, stops = runs[parents].T
        bit = bits[bits.searchsorted(keys[starts] ^ keys[stops - 1], "right") - 1]
        cuts = keys.searchsorted(keys[stops - 1] & -bit)
        runs = np.c_[starts, cuts, cuts, stops].reshape(-1, 2)
        count += len(runs)
    return depths


def _of_nodes(extreme: np.ufunc, depths: list[Ints], values: Any) -> Any:
    """[node, ...]: the extreme of `values[..., place]` over each node's rows, leaves first."""
    starts, _, children = np.concatenate(depths).T
    firsts = np.sort(starts[children == 0])
    found = extreme.reduceat(values, firsts, axis=-1).T[firsts.searchsorted(starts)]
    for nodes in np.split(np.arange(len(found)), np.cumsum([len(d) for d in depths]))[::-1]:
        parents = nodes[children[nodes] > 0]
        found[parents] = extreme(found[children[parents]], found[children[parents] + 1])
    return np.ascontiguousarray(found)
