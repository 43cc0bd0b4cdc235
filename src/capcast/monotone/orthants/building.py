"""The loops that build the tree of `Orthants`."""

import numpy as np
from numpy.typing import NDArray

from capcast.core.arrays import Floats, Ints
from capcast.runtime.compiled import finite_kernel, kernel

Words = NDArray[np.uint64]

LOT_BITS = 28


@kernel
def encode(table: Floats, edges: Floats, spread: Ints, first: int, keys: Ints) -> None:
    """Interleave the bits of each row's cells. Rows are searched abreast, to hide the latency."""
    cells = np.empty(len(keys), np.uint32)
    for row in range(len(keys)):
        keys[row] = first + row
    for driver in range(len(edges)):
        own, step = edges[driver], edges.shape[1] // 2
        for row in range(len(keys)):
            cells[row] = 0
        while step:
            for row in range(len(keys)):
                cells[row] += step * (own[np.uint32(cells[row] + step)] <= table[row, driver])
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
def draw_lots(keys: Ints, row_bits: int, words: Words, lots: Ints) -> None:
    """A lot for each row, from a hash of its content and of how many equal rows came before it.

    Equal rows share a cell, so each run of one cell counts them in a small table of its own.
    """
    owners, repeats = np.empty(4 * len(keys), np.uint64), np.empty(4 * len(keys), np.int32)
    start = 0
    while start < len(keys):
        stop, size = start + 1, 2
        while stop < len(keys) and keys[stop] >> row_bits == keys[start] >> row_bits:
            stop += 1
        while size < 2 * (stop - start):
            size *= 2
        for slot in range(size):
            repeats[slot] = 0
        for place in range(start, stop):
            word = np.uint64(0)
            for column in range(len(words)):
                word = _mix(word ^ words[column, place])
            slot = int(np.int64(word >> np.uint64(1))) & (size - 1)
            while repeats[slot] and owners[slot] != word:
                slot = (slot + 1) & (size - 1)
            owners[slot] = word
            repeats[slot] += 1
            lots[place] = _mix(word + np.uint64(repeats[slot])) >> np.uint64(64 - LOT_BITS)
        start = stop


@kernel
def split(keys: Ints, leaf: int) -> Ints:
    """Cut each run of sorted keys at its highest differing bit, until the runs are short."""
    nodes = np.empty((2 * len(keys), 4), np.int64)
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
def enclose(nodes: Ints, columns: Floats, lots: Ints) -> Floats:
    """The tightest box around each node's rows. Also fills in the nodes' least lots."""
    boxes = np.empty((len(nodes), 2, len(columns)))
    for node in range(len(nodes) - 1, -1, -1):
        start, stop, child = nodes[node, 0], nodes[node, 1], nodes[node, 2]
        least = min(nodes[child, 3], nodes[child + 1, 3]) if child else lots[start]
        for place in range(start, start if child else stop):
            least = min(least, lots[place])
        nodes[node, 3] = least
        for driver in range(len(columns)):
            low = high = columns[driver, start]
            if child:
                low = min(boxes[child, 0, driver], boxes[child + 1, 0, driver])
                high = max(boxes[child, 1, driver], boxes[child + 1, 1, driver])
            for place in range(np.uint64(start), np.uint64(start if child else stop)):
                low, high = min(low, columns[driver, place]), max(high, columns[driver, place])
            boxes[node, 0, driver], boxes[node, 1, driver] = low, high
    return boxes
