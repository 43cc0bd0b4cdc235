"""The search's inner loop: how a host would fare with one workload more, one less, or both."""

import numpy as np
from numpy.typing import NDArray

from capcast.core.arrays import Ints, Singles
from capcast.runtime.compiled import finite_kernel

_BLOCK = 1024  # moments at a time, which keeps the sums in the nearest cache


@finite_kernel
def weigh(
    use: Singles,
    loads: Singles,
    scales: Singles,
    gauge_scales: Singles,
    gauge_strides: NDArray[np.int32],
    gauge_last: Singles,
    gauge_tables: Singles,
    changes: Ints,
    give_up: int,
    found: NDArray[np.float64],
) -> None:
    """For each row (host, arriving, leaving) of `changes`, add three sums over the moments.

    `found[change]` gets the overloaded moments, how far they are over, and the strain: a steep
    power of fullness, which feels near misses too. A change is abandoned once more than `give_up`
    moments are overloaded. The cost is one pass over the host's and the two workloads' moments.
    """
    resources, moments = use.shape[1], use.shape[2]
    zero, one = np.float32(0), np.float32(1)
    nothing, full = np.zeros(_BLOCK, np.float32), np.zeros(_BLOCK, np.float32)
    cells = np.zeros((len(gauge_last), _BLOCK), np.int32)
    for change in range(len(changes)):
        host, arriving, leaving = changes[change, 0], changes[change, 1], changes[change, 2]
        for start in range(0, moments, _BLOCK):
            size = min(_BLOCK, moments - start)
            for m in range(size):
                full[m] = np.float32(0.05)  # powers of less are denormal numbers, which are slow
            for r in range(resources):
                load, scale = loads[host, r, start:], scales[host, r]
                plus = use[arriving, r, start:] if arriving >= 0 else nothing
                minus = use[leaving, r, start:] if leaving >= 0 else nothing
                for m in range(size):
                    full[m] = max(full[m], (load[m] + plus[m] - minus[m]) * scale)
                for g in range(len(gauge_last)):
                    scale, stride, last = gauge_scales[g, r], gauge_strides[g, r], gauge_last[g]
                    for m in range(size if stride else 0):
                        cell = np.ceil((load[m] + plus[m] - minus[m]) * scale)
                        cells[g, m] += np.int32(min(max(cell, zero), last)) * stride
            for g in range(len(gauge_last)):
                for m in range(size):
                    full[m] = max(full[m], gauge_tables[g, cells[g, m]])
                    cells[g, m] = 0
            overloads, excess, strain = zero, zero, zero
            for m in range(size):
                overloads += one if full[m] > one else zero
                excess += min(max(full[m] - one, zero), np.float32(4))
                power = min(full[m], np.float32(1.2))
                power *= power
                power *= power
                power *= power
                strain += power * power
            found[change, 0] += overloads
            found[change, 1] += excess
            found[change, 2] += strain
            if found[change, 0] > give_up:
                break
