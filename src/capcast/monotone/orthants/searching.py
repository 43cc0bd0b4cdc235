"""The loops that search the tree of `Orthants`.

A row's *key* is the bits of its squared distance followed by its lot, so one comparison of integers
orders rows by distance and breaks ties.
"""

import numpy as np

from capcast.core.arrays import Ints, Singles
from capcast.runtime.compiled import kernel

LOT_BITS = 32
MAX_LEAF = 128
LANES = 16  # rows are measured this many at a time, so the columns end with as many spare

_OUTSIDE = 0x7F80_0000  # the bits of an infinite distance
_TWICE = 1 << 23  # added to those bits, it doubles a squared distance
_MAX_DEPTH = 64


def workspace(count: int) -> tuple[Ints, ...]:
    """What a search for `count` rows works in. A kernel that allocates is slow to compile."""
    stack, reaches = np.empty((2, _MAX_DEPTH + 1), np.int64)
    keys, places = np.empty((2, 2 * count + MAX_LEAF), np.int64)
    return stack, reaches, keys, places, np.empty(MAX_LEAF, np.int32), np.empty(MAX_LEAF, np.uint64)


@kernel
def search(
    columns: Singles,
    lots: Ints,
    nodes: Ints,
    boxes: Singles,
    points: Singles,
    drivers: tuple[int, ...],
    side: int,
    found: Ints,
    space: tuple[Ints, ...],
) -> None:
    """Depth first, nearer child first. Rows that beat the bound are collected, and thinned late.

    A point's first bound is a guess from the point before. If too few rows beat it, it is lifted.
    `drivers` is a tuple so that its length is known to the compiler, which unrolls its loops.
    """
    count, sign, near = found.shape[1], np.float32(side), np.uint64(side < 0)
    stack, reaches, keys, places, squares, nearer = space
    zero, one = np.float32(0), np.uint64(1)
    point, guess = np.uint64(0), _OUTSIDE
    while point < len(points):
        stack[0], reaches[0], depth = 0, 0, 1
        held, bound, enough = 0, guess << LOT_BITS, count
        while depth > 0:
            depth -= 1
            node = np.uint64(stack[depth])
            if reaches[depth] >= bound:
                continue
            child = nodes[node, 2]
            if child:
                left = right = 0
                for box in range(np.uint64(child), np.uint64(child + 2)):
                    square = least = zero
                    for driver in range(len(drivers)):
                        x = points[point, driver]
                        gap = sign * (boxes[box, near, driver] - x)
                        room = sign * (boxes[box, near ^ one, driver] - x)
                        square += gap * (gap if gap > zero else zero)
                        least = room if room < least else least
                    bits = np.float32(square).view(np.int32) if least >= zero else _OUTSIDE
                    left, right = right, bits << LOT_BITS | nodes[box, 3]
                sooner = left if left < right else right
                later = left ^ right ^ sooner
                stack[depth], reaches[depth] = child + (left <= right), later
                depth += later < bound
                stack[depth], reaches[depth] = child + (left > right), sooner
                depth += sooner < bound
                continue

            start, size = np.uint64(nodes[node, 0]), nodes[node, 1] - nodes[node, 0]
            farthest, hits = np.int32(bound >> LOT_BITS), np.int32(0)
            for i in range(np.uint64((size + LANES - 1) & -LANES)):
                square = least = zero
                for driver in range(len(drivers)):
                    gap = sign * (columns[driver, start + np.uint64(i)] - points[point, driver])
                    square += gap * gap
                    least = gap if gap < least else least
                squares[i] = np.float32(square).view(np.int32) if least >= zero else _OUTSIDE
                hits = np.int32(hits + (squares[i] <= farthest))
            if not hits:
                continue
            passed = np.uint64(0)
            for i in range(np.uint64(size)):
                nearer[passed] = i
                passed += np.uint64(squares[i] <= farthest)
            for i in range(passed):
                place = start + nearer[i]
                key = np.int64(squares[nearer[i]]) << LOT_BITS | lots[place]
                keys[held], places[held] = key, place
                held += key < bound
            if held >= enough:
                bound = _keep_least(keys, places, held, count)
                held, enough = count, count + count // 2 + 1
        if held >= count:
            guess = (_keep_least(keys, places, held, count) >> LOT_BITS) + _TWICE
            guess = guess if guess < _OUTSIDE else _OUTSIDE
        elif guess < _OUTSIDE:
            guess = _OUTSIDE
            continue
        for slot in range(count):
            found[point, slot] = places[slot] if slot < held else -1
        point += one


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
