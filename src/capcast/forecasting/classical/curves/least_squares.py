"""Least squares for many series at once, with the uncertainty that real residuals call for.

Textbook intervals take residuals to be independent. Real use also wanders off any curve, so here a
residual is noise plus a random walk. The walk is pinned at the last step, which makes its past,
which misleads the fit, independent of its future. With no walk the intervals are the textbook's.
"""

from dataclasses import dataclass

import numpy as np

from capcast.core.arrays import Floats, Ints, Mask
from capcast.runtime.compiled import finite_kernel, kernel

BLOCKS = 8
_RIDGE = 1e-11  # keeps a term that the samples cannot tell from the others at zero


@dataclass(frozen=True, eq=False)
class Design:
    """Row `i` is fitted over its last `spans[i]` columns, to the terms `table[which[i]]`."""

    seen: Mask
    spans: Ints
    table: Floats
    which: Ints
    counts: Ints
    freedom: Ints
    inverse: Floats  # of XᵀX
    walk_covariance: Floats  # of the weights, under a walk of variance 1 a step
    walk_residue: Floats  # the residual sum of squares that such a walk leaves

    @classmethod
    def of(cls, seen: Mask, spans: Ints, table: Floats, which: Ints) -> Design:
        size = table.shape[1]
        gram, walked = np.empty((2, len(seen), size, size))
        exposure, counts = np.empty(len(seen)), np.empty(len(seen), np.int64)
        _design_sums(seen, spans, table, which, gram, walked, exposure, counts)
        inverse = np.linalg.inv(gram + _RIDGE * np.eye(size) * (counts + 1)[:, None, None])
        freedom = counts - np.round(_trace(inverse, gram)).astype(np.int64)
        covariance, residue = inverse @ walked @ inverse, exposure - _trace(inverse, walked)
        return cls(seen, spans, table, which, counts, freedom, inverse, covariance, residue)

    def solve(self, values: Floats) -> Floats:
        """[series, term] of the weights."""
        moments, means = np.empty(self.inverse.shape[:2]), np.empty(len(values))
        _moments(self._filled(values), self.spans, self.table, self.which, moments, means)
        weights = np.einsum("sij,sj->si", self.inverse, moments)
        weights[:, 0] += means
        return weights

    def curve(self, weights: Floats) -> Floats:
        """[series, column] of the fitted values."""
        fitted = np.empty(self.seen.shape)
        _evaluate(weights, self.spans, self.table, self.which, fitted)
        return fitted

    def squares(self, values: Floats, fitted: Floats) -> tuple[Floats, Floats]:
        """The sums of squares about the fit and about the mean."""
        sums = np.empty((2, len(values)))
        _squares(self._filled(values), fitted, self.spans, sums)
        return sums[0], sums[1]

    def residuals(self, values: Floats, fitted: Floats, squares: Floats) -> Floats:
        """In units of their root mean square, where single precision is enough; NaN in gaps."""
        residuals = np.empty(fitted.shape, np.float32)
        factors = np.sqrt(self.counts / np.maximum(squares, 1e-300))
        _residuals(np.ascontiguousarray(values), fitted, factors, residuals)
        return residuals

    def walk(self, residuals: Floats, squares: Floats, day: int) -> Floats:
        """The walk's variance a step: what noise does not explain of the moves between blocks."""
        lengths = np.maximum(self.spans // BLOCKS, 2)
        lengths = np.where(lengths >= day, lengths // day * day, lengths)
        found = np.empty(len(residuals))
        _block_moves(self._filled(residuals), self.spans, lengths, found)
        shares = found / np.maximum(self.counts, 1)
        return squares * np.clip(shares, 0, 1 / np.maximum(self.walk_residue, 1e-9))

    def _filled(self, values: Floats) -> tuple[Floats, Mask]:
        """Kernels whose sums are vectorised must meet no NaN."""
        complete = (self.counts == self.spans).all()
        return np.ascontiguousarray(
            values if complete else np.where(self.seen, values, 0)
        ), self.seen


def _trace(left: Floats, right: Floats) -> Floats:
    return np.einsum("sij,sji->s", left, right)


@finite_kernel
def _design_sums(
    seen: Mask,
    spans: Ints,
    table: Floats,
    which: Ints,
    gram: Floats,
    walked: Floats,
    exposure: Floats,
    counts: Ints,
) -> None:
    """XᵀX, the same product of X's running totals, and the samples' total distance from the end."""
    size = table.shape[1]
    masked, totals = np.empty((size, table.shape[2])), np.empty((size, table.shape[2]))
    for row in range(len(spans)):
        span, count, distance = spans[row], 0, 0
        present = seen[row, seen.shape[1] - span :]
        for x in range(span):
            count += present[x]
            distance += present[x] * (span - 1 - x)
        counts[row], exposure[row] = count, distance
        # Neighbours without gaps, the usual case, have the same sums.
        if not (row and count == span == counts[row - 1] == spans[row - 1]):
            for i in range(size):
                total = 0.0
                for x in range(span):
                    masked[i, x] = table[which[row], i, x] * present[x]
                    totals[i, x] = total
                    total += masked[i, x]
            same = row
        for i in range(size):
            for j in range(size):
                if same == row:
                    gram[row, i, j] = _dot(masked[i], masked[j], span)
                    walked[row, i, j] = _dot(totals[i], totals[j], span)
                else:
                    gram[row, i, j], walked[row, i, j] = gram[same, i, j], walked[same, i, j]


@finite_kernel
def _moments(
    data: tuple[Floats, Mask],
    spans: Ints,
    table: Floats,
    which: Ints,
    moments: Floats,
    means: Floats,
) -> None:
    """Xᵀy, with y less its mean so that a large level costs no precision."""
    centred = np.empty(table.shape[2])
    for row, span in enumerate(spans):
        values, seen = data[0][row, -span:], data[1][row, -span:]
        means[row] = mean = _mean(values, seen)
        for x in range(span):
            centred[x] = (values[x] - mean) * seen[x]
        for i in range(table.shape[1]):
            moments[row, i] = _dot(centred, table[which[row], i], span)


@finite_kernel
def _evaluate(weights: Floats, spans: Ints, table: Floats, which: Ints, fitted: Floats) -> None:
    for row, span in enumerate(spans):
        for column in range(fitted.shape[1]):
            fitted[row, column] = weights[row, 0]
        total = fitted[row, -span:]
        for i in range(1, table.shape[1]):
            weight, term = weights[row, i], table[which[row], i]
            for x in range(span):
                total[x] += weight * term[x]


@finite_kernel
def _squares(data: tuple[Floats, Mask], fitted: Floats, spans: Ints, sums: Floats) -> None:
    for row, span in enumerate(spans):
        values, seen, curve = data[0][row, -span:], data[1][row, -span:], fitted[row, -span:]
        about_fit = about_first = total = count = 0.0
        for x in range(span):
            weight = 1.0 if seen[x] else 0.0
            miss, rise = (values[x] - curve[x]) * weight, (values[x] - values[0]) * weight
            about_fit, about_first = about_fit + miss * miss, about_first + rise * rise
            total, count = total + rise, count + weight
        sums[0, row], sums[1, row] = about_fit, about_first - total * total / max(count, 1)


@kernel
def _residuals(values: Floats, fitted: Floats, factors: Floats, residuals: Floats) -> None:
    for row, factor in enumerate(factors):
        for column in range(values.shape[1]):
            residuals[row, column] = (values[row, column] - fitted[row, column]) * factor


@finite_kernel
def _block_moves(data: tuple[Floats, Mask], spans: Ints, lengths: Ints, walks: Floats) -> None:
    """Means of m steps differ by (2m² + 1) / 3m steps of a walk, and by their own noise."""
    for row, length in enumerate(lengths):
        moves = noise_weight = within = later_mean = 0.0
        pairs = freedom = later_count = 0
        for block in range(spans[row] // length):
            end = data[0].shape[1] - block * length
            values, seen = data[0][row, end - length : end], data[1][row, end - length : end]
            total, squares, count = np.float32(0), np.float32(0), 0
            for x in range(length):
                total, squares = total + values[x], squares + values[x] * values[x]
                count += seen[x]
            if count:
                mean = float(total / count)
                within += float(squares) - mean * mean * count
                freedom += count - 1
                if later_count:
                    moves += (mean - later_mean) * (mean - later_mean)
                    noise_weight += 1 / count + 1 / later_count
                    pairs += 1
                later_mean, later_count = mean, count
        excess = moves - noise_weight * within / max(freedom, 1)
        walks[row] = excess / max(pairs - 1, 1) * 3 * length / (2 * length * length + 1)


@finite_kernel
def _mean(values: Floats, seen: Mask) -> float:
    total, count = 0.0, 0
    for x in range(len(values)):
        total += values[x]
        count += seen[x]
    return total / max(count, 1)


@finite_kernel
def _dot(left: Floats, right: Floats, length: int) -> float:
    total = 0.0
    for x in range(length):
        total += left[x] * right[x]
    return total
