"""The loops that build and search `Orthants`."""

import numpy as np
from numpy.typing import NDArray

from capcast.compiled import finite_kernel, kernel
from capcast.forecasting.grid import Floats

Integers = NDArray[np.int64]
Words = NDArray[np.uint64]

_FAR = 1e300
_MAX_LEAF = 128


@kernel
def encode(load: Floats, edges: Floats, spread: Integers, first: int, keys: Integers) -> None:
    """Interleave the bits of each row's cells. Rows are searched abreast, to hide the latency."""
    cells = np.empty(len(keys), np.uint32)
    for row in range(len(keys)):
        keys[row] = first + row
    for driver in range(load.shape[1]):
        own, step = edges[driver], edges.shape[1] // 2
        for row in range(len(keys)):
            cells[row] = 0
        while step:
            for row in range(len(keys)):
                cells[row] += step * (own[np.uint32(cells[row] + step)] <= load[row, driver])
            step //= 2
        for row in range(len(keys)):
            keys[row] |= spread[cells[row]] << driver


@kernel
def _mix(word: np.uint64) -> np.uint64:
    """The finaliser of SplitMix64."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@kernel
def gather(
    load: Floats,
    load_words: Words,
    value_words: Words,
    rows: Integers,
    start: int,
    stop: int,
    columns: Floats,
    hashes: Words,
) -> None:
    """Copy rows into the tree's order, and hash their content."""
    for place in range(start, stop):
        hashes[place] = value_words[rows[place]]
        for driver in range(load.shape[1]):
            columns[driver, place] = load[rows[place], driver]
    for place in range(start, stop):
        for driver in range(load.shape[1]):
            hashes[place] = _mix(hashes[place]) ^ load_words[rows[place], driver]


@kernel
def draw_lots(cells: Integers, hashes: Words, lots: Floats) -> None:
    """A number for each row, from its hash and from how many equal rows came before it.

    Equal rows share a cell, so each run of one cell counts them in a small table of its own.
    """
    owners, repeats = np.empty(4 * len(cells), np.uint64), np.empty(4 * len(cells), np.int32)
    start = 0
    while start < len(cells):
        stop, size = start + 1, 2
        while stop < len(cells) and cells[stop] == cells[start]:
            stop += 1
        while size < 2 * (stop - start):
            size *= 2
        for slot in range(size):
            repeats[slot] = 0
        for place in range(start, stop):
            word = _mix(hashes[place])
            slot = np.int64(word >> np.uint64(1)) & (size - 1)
            while repeats[slot] and owners[slot] != word:
                slot = (slot + 1) & (size - 1)
            owners[slot] = word
            repeats[slot] += 1
            lots[place] = np.int64(_mix(word + np.uint64(repeats[slot])) >> np.uint64(11))
        start = stop


@kernel
def split(keys: Integers, leaf: int) -> Integers:
    """Cut each run of sorted keys at its highest differing bit, until the runs are short."""
    nodes = np.empty((2 * len(keys), 3), np.int64)
    nodes[0, 0], nodes[0, 1] = 0, len(keys)
    node, count = 0, 1
    while node < count:
        start, stop = nodes[node, 0], nodes[node, 1]
        nodes[node, 2] = 0
        if stop - start > leaf:
            low, high = start, stop - 1
            while high - low > 1:
                middle = (low + high) // 2
                if keys[middle] ^ keys[start] < keys[middle] ^ keys[stop - 1]:
                    low = middle
                else:
                    high = middle
            nodes[count, 0], nodes[count, 1] = start, high
            nodes[count + 1, 0], nodes[count + 1, 1] = high, stop
            nodes[node, 2] = count
            count += 2
        node += 1
    return nodes[:count]


@finite_kernel
def enclose(nodes: Integers, columns: Floats) -> Floats:
    """The tightest box around each node's rows. Children come after their parent."""
    boxes = np.empty((len(nodes), 2, len(columns)))
    for node in range(len(nodes) - 1, -1, -1):
        child = nodes[node, 2]
        for driver in range(len(columns)):
            low, high = _FAR, -_FAR
            if child:
                low = min(boxes[child, 0, driver], boxes[child + 1, 0, driver])
                high = max(boxes[child, 1, driver], boxes[child + 1, 1, driver])
            else:
                for value in columns[driver, nodes[node, 0] : nodes[node, 1]]:
                    low, high = min(low, value), max(high, value)
            boxes[node, 0, driver], boxes[node, 1, driver] = low, high
    return boxes


@kernel
def search(
    rows: Integers,
    columns: Floats,
    nodes: Integers,
    boxes: Floats,
    points: Floats,
    order: Integers,
    side: int,
    found: Integers,
) -> None:
    """Depth first, nearer child first, with the best rows so far in a heap, the worst on top."""
    drivers, count, lots = points.shape[1], found.shape[1], columns[len(columns) - 1]
    near = 0 if side > 0 else 1
    stack, reaches = np.empty(130, np.int64), np.empty(130)
    distances, squares = np.empty(count + 1), np.empty(_MAX_LEAF)
    places = np.empty(count + 1, np.int64)
    for point in order:
        for slot in range(count + 1):
            distances[slot], places[slot] = _FAR if slot < count else -1.0, -1
        stack[0], reaches[0], depth = 0, 0.0, 1
        while depth:
            depth -= 1
            node, reach = stack[depth], reaches[depth]
            if reach > distances[0]:
                continue
            if reach == distances[0] and boxes[node, 0, drivers] > lots[places[0]]:
                continue
            if first := nodes[node, 2]:
                bottom = depth
                for child in range(first, first + 2):
                    reach, least = 0.0, 0.0
                    for driver in range(drivers):
                        x = points[point, driver]
                        gap = max(side * (boxes[child, near, driver] - x), 0.0)
                        reach += gap * gap
                        least = min(least, side * (boxes[child, 1 - near, driver] - x))
                    stack[depth], reaches[depth] = child, reach
                    depth += (least >= 0) & (reach <= distances[0])
                if depth == bottom + 2 and reaches[bottom] < reach:
                    stack[bottom], stack[bottom + 1] = first + 1, first
                    reaches[bottom], reaches[bottom + 1] = reach, reaches[bottom]
                continue
            start, size = nodes[node, 0], nodes[node, 1] - nodes[node, 0]
            for i in range(size):
                squares[i] = 0.0
            for driver in range(drivers):
                x, own = points[point, driver], columns[driver, start : start + size]
                for i in range(size):
                    gap = side * (own[i] - x)
                    squares[i] += gap * gap if gap >= 0 else np.inf
            for i in range(size):
                square = squares[i]
                if square > distances[0]:
                    continue
                if square == distances[0] and lots[start + i] > lots[places[0]]:
                    continue
                slot = 0
                while (child := 2 * slot + 1) < count:
                    left, right = distances[child], distances[child + 1]
                    if left == right and left < _FAR:
                        child += lots[places[child + 1]] > lots[places[child]]
                    else:
                        child += right > left
                    if distances[child] < square:
                        break
                    if distances[child] == square and lots[places[child]] < lots[start + i]:
                        break
                    distances[slot], places[slot] = distances[child], places[child]
                    slot = child
                distances[slot], places[slot] = square, start + i
        for slot in range(count):
            found[point, slot] = rows[places[slot]] if places[slot] >= 0 else -1
