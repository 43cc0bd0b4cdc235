"""One pass over the bytes of sar's text, which finds each line's clock, numbers and words."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from capcast.core.arrays import Rows
from capcast.runtime.compiled import kernel
from capcast.sources.tools.pieces import Values

type Bytes = NDArray[np.uint8]

_NEWLINE, _SPACE, _COMMA, _MINUS, _POINT, _ZERO, _NINE, _COLON = b"\n ,-.09:"
_A, _M, _P = b"amp"
_LOWER_CASE = 0x20
_ASCII = 127
_PRIME = 1099511628211

_SUFFIXES = np.zeros(256)  # what `sar -h` writes after a number, and its factor; sizes give KiB
_SUFFIXES[list(b"%BkMGTP")] = [1, *1024.0 ** np.arange(-1, 5)]
_POWERS = 10.0 ** np.arange(32)


@dataclass(frozen=True)
class Lines:
    text: bytes
    bodies: Rows  # where each line goes on after its clock
    ends: Rows
    clocks: Rows  # seconds since midnight; -1 where the line starts with no clock
    shapes: Rows  # equal where lines differ only in their clock and their numbers
    offsets: Rows  # line i has numbers[offsets[i]:offsets[i + 1]]
    numbers: Values

    def body(self, line: int) -> str:
        return self.text[self.bodies[line] : self.ends[line]].decode(errors="replace")

    def count(self, line: int) -> int:
        return int(self.offsets[line + 1] - self.offsets[line])


def scan(text: bytes) -> Lines:
    """`text` must end in a newline, which stops every loop of the kernels."""
    data = np.frombuffer(text, np.uint8)
    ends = np.flatnonzero(data == _NEWLINE)
    bodies, clocks, shapes = np.empty((3, len(ends)), np.int64)
    offsets, numbers = np.zeros(len(ends) + 1, np.int64), np.empty(len(data) // 2)
    _read_clocks(data, ends, bodies, clocks)
    _read_bodies(data, bodies, clocks, shapes, offsets, numbers)
    return Lines(text, bodies, ends, clocks, shapes, offsets, numbers[: offsets[-1] + 1])


@kernel
def _read_clocks(data: Bytes, ends: Rows, bodies: Rows, clocks: Rows) -> None:
    """`23:59:56`, `11:59:56 PM`, `23.59.56`, or with a word after each part as in Korean."""
    for line in range(len(ends)):
        at = ends[line - 1] + 1 if line else 0
        bodies[line], clocks[line] = at, -1
        while data[at] == _SPACE:
            at += 1
        seconds = parts = 0
        while parts < 3 and _ZERO <= data[at] <= _NINE and _ZERO <= data[at + 1] <= _NINE:
            part = (data[at] - _ZERO) * 10 + data[at + 1] - _ZERO
            at = after = at + 2
            while data[at] > _ASCII:
                at += 1
            if parts < 2 and (data[at] in (_COLON, _POINT) or (at > after and data[at] == _SPACE)):
                at += 1
            if part >= (60 if parts else 24) or (parts < 2 and at == after):
                break
            seconds, parts = seconds * 60 + part, parts + 1
        if parts < 3 or data[at] > _SPACE:
            continue
        half = data[at + 1] | _LOWER_CASE if data[at] == _SPACE else 0
        if half in (_A, _P) and data[at + 2] | _LOWER_CASE == _M and data[at + 3] <= _SPACE:
            seconds = seconds % 43200 + (43200 if half == _P else 0)
            at += 3
        bodies[line], clocks[line] = at, seconds


@kernel
def _read_bodies(
    data: Bytes, bodies: Rows, clocks: Rows, shapes: Rows, offsets: Rows, numbers: Values
) -> None:
    """Numbers take a decimal point or comma. Any other token is hashed into the line's shape."""
    one, count = np.uint64(1), 0  # unsigned positions spare the test for a negative index
    for line in range(len(bodies)):
        at, shape = np.uint64(bodies[line]), 1 if clocks[line] < 0 else 2
        while True:
            while data[at] == _SPACE:
                at += one
            if data[at] < _SPACE:
                if data[at] == _NEWLINE:
                    break
                at += one
                continue
            start = at
            sign = -1.0 if data[at] == _MINUS else 1.0
            if sign < 0:
                at += one
            first, digits, decimals = at, 0.0, 0
            while _ZERO <= data[at] <= _NINE:
                digits = digits * 10 + (data[at] - _ZERO)
                at += one
            is_number = at > first
            if data[at] == _POINT or data[at] == _COMMA:
                at += one
                while _ZERO <= data[at] <= _NINE and decimals < len(_POWERS) - 1:
                    digits = digits * 10 + (data[at] - _ZERO)
                    at, decimals = at + one, decimals + 1
                is_number &= decimals > 0
            if data[at] > _SPACE and _SUFFIXES[data[at]] and data[at + one] <= _SPACE:
                digits *= _SUFFIXES[data[at]]
                at, shape = at + one, shape * _PRIME + (1 if is_number else 0)
            if is_number and data[at] <= _SPACE:
                numbers[count] = sign * digits / _POWERS[decimals]
                count += 1
                continue
            at = start
            while data[at] > _SPACE:
                at, shape = at + one, (shape ^ data[at]) * _PRIME
            shape *= _PRIME
        offsets[line + 1] = count
        shapes[line] = shape + count - offsets[line]
