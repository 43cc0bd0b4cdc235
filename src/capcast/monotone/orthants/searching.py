"""The loops that search the tree of `Orthants`.

A row's *rank key* is the bits of its squared distance with its lot in place of the last few, so
one comparison of integers orders rows by distance, to seven digits, and breaks ties.
"""

import numpy as np

from capcast.core.arrays import Floats, Ints
from capcast.runtime.compiled import kernel

LOT_BITS = 28
MAX_LEAF = 128

_DISTANCE = -(2**LOT_BITS)
_INFINITE = 0x7FF0_0000_0000_0000
_MAX_DEPTH = 64


@kernel
def search(
    columns: Floats,
    lots: Ints,
    nodes: Ints,
    boxes: Floats,
    points: Floats,
    side: int,
    found: Ints,
) -> None:
    """Depth first, nearer child first. Rows that beat the bound are collected, and thinned late."""
    count, squares = found.shape[1], np.empty(MAX_LEAF)
    stack, reaches = np.empty(_MAX_DEPTH + 1, np.int64), np.empty(_MAX_DEPTH + 1, np.int64)
    keys = np.empty(2 * count + MAX_LEAF, np.int64)
    places = np.empty(2 * count + MAX_LEAF, np.int64)
    for point in range(len(points)):
        stack[0], reaches[0], depth = 0, 0, 1
        held, bound, enough = 0, _INFINITE, count
        while depth > 0:
            depth -= 1
            node, child = stack[depth], nodes[stack[depth], 2]
            if reaches[depth] >= bound:
                continue
            if child:
                left = _key(_reach(boxes, child, points, point, side), nodes[child, 3])
                right = _key(_reach(boxes, child + 1, points, point, side), nodes[child + 1, 3])
                stack[depth], reaches[depth] = child + (left <= right), max(left, right)
                depth += max(left, right) < bound
                stack[depth], reaches[depth] = child + (left > right), min(left, right)
                depth += min(left, right) < bound
                continue
            start, size = np.uint64(nodes[node, 0]), np.uint64(nodes[node, 1] - nodes[node, 0])
            _measure(columns, start, size, points, point, side, squares)
            for i in range(size):
                key = _key(squares[i], lots[start + i])
                keys[np.uint64(held)], places[np.uint64(held)] = key, start + i
                held += key < bound
            if held >= enough:
                bound = _keep_least(keys, places, held, count)
                held, enough = count, count + count // 2 + 1
        if held > count:
            _keep_least(keys, places, held, count)
        for slot in range(count):
            found[point, slot] = places[slot] if slot < held else -1


@kernel
def _key(square: float, lot: int) -> int:
    return np.float64(square).view(np.int64) & _DISTANCE | lot


@kernel
def _reach(boxes: Floats, node: int, points: Floats, point: int, side: int) -> float:
    """The squared distance to a box; infinite if no part of it is in the orthant."""
    square, least, near = 0.0, 0.0, np.uint64(side < 0)
    box, row = np.uint64(node), np.uint64(point)
    for driver in range(points.shape[1]):
        x = points[row, driver]
        gap = max(side * (boxes[box, near, driver] - x), 0.0)
        square += gap * gap
        least = min(least, side * (boxes[box, near ^ np.uint64(1), driver] - x))
    return square if least >= 0 else np.inf


@kernel
def _measure(
    columns: Floats,
    start: np.uint64,
    size: np.uint64,
    points: Floats,
    point: int,
    side: int,
    squares: Floats,
) -> None:
    """The squared distance to each row of a leaf; infinite outside the orthant."""
    for i in range(size):
        squares[i] = 0.0
    for driver in range(points.shape[1]):
        x = points[point, driver]
        for i in range(size):
            gap = side * (columns[driver, start + np.uint64(i)] - x)
            squares[i] += gap * gap if gap >= 0 else np.inf


@kernel
def _keep_least(keys: Ints, places: Ints, held: int, count: int) -> int:
    """Move the `count` least keys to the front, and give the last: quickselect without branches."""
    low, high = 0, held - 1
    while low < high:
        middle = (low + high) // 2
        pivot, pivot_place, edge = keys[middle], places[middle], np.uint64(low)
        keys[middle], places[middle] = keys[high], places[high]
        for i in range(np.uint64(low), np.uint64(high)):
            key, place = keys[i], places[i]
            keys[i], places[i] = keys[edge], places[edge]
            keys[edge], places[edge] = key, place
            edge += np.uint64(key < pivot)
        keys[high], places[high] = keys[edge], places[edge]
        keys[edge], places[edge] = pivot, pivot_place
        rank = int(np.int64(edge))
        low = rank + 1 if rank < count else low
        high = rank - 1 if rank >= count - 1 else high
    return keys[count - 1]
