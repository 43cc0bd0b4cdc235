"""Pins and groups, from names to a solver's numbers."""

from collections.abc import Sequence

import numpy as np

from capcast.core.arrays import Ints
from capcast.core.errors import CapcastError, unknown_name
from capcast.core.estate import Declared
from capcast.placement.request import Request
from capcast.placement.solver.problem import NONE


def rules_of(names: Sequence[str], request: Request) -> tuple[Ints, Ints, Ints]:
    """The pins, the groups to keep apart, and the bundles. Rules that contradict are refused."""
    entries = [request.declared.get(name, Declared()) for name in names]
    pins = host_numbers([entry.pin for entry in entries], request.hosts.names)
    apart = _numbered([entry.apart for entry in entries])
    bundles = _joined([entry.together for entry in entries])

    pinned: dict[int, int] = {}  # each bundle's first pinned workload
    for workload in np.flatnonzero(pins != NONE).tolist():
        other = pinned.setdefault(bundles[workload], workload)
        if pins[other] != pins[workload]:
            raise CapcastError(
                f"{names[other]!r} and {names[workload]!r} are kept together but pinned to "
                "different hosts; drop one of those rules"
            )
    seats: dict[tuple[int, int], int] = {}
    for workload, slot in np.argwhere(apart != NONE):
        bundle = bundles[workload]  # two workloads are tied to one host by a bundle or a pin
        tie = pins[pinned[bundle]] if bundle in pinned else -1 - bundle
        rival = seats.setdefault((tie, apart[workload, slot]), workload)
        if rival != workload:
            raise CapcastError(
                f"{names[rival]!r} and {names[workload]!r} are kept apart, but also together or "
                "pinned to one host; drop one of those rules"
            )
    return pins, apart, bundles


def host_numbers(chosen: Sequence[str | None], hosts: Sequence[str]) -> Ints:
    numbers = {None: NONE} | {name: number for number, name in enumerate(hosts)}
    for name in chosen:
        if name not in numbers:
            raise unknown_name("host", str(name), hosts)
    return np.array([numbers[name] for name in chosen], np.int64)


def _numbered(groups: Sequence[tuple[str, ...]]) -> Ints:
    """[workload, any]: numbers for each workload's groups, padded with NONE."""
    numbers: dict[str, int] = {}
    table = np.full((len(groups), max(map(len, groups), default=0)), NONE)
    for row, names in enumerate(groups):
        own = {numbers.setdefault(name, len(numbers)) for name in names}
        table[row, : len(own)] = sorted(own)
    return table


def _joined(groups: Sequence[tuple[str, ...]]) -> Ints:
    """Number the sets of workloads that are linked by a shared group, however indirectly."""
    labels, firsts = np.arange(len(groups)), dict[str, int]()
    for workload, names in enumerate(groups):
        for name in names:
            low, high = sorted(labels[[workload, firsts.setdefault(name, workload)]])
            labels[labels == high] = low
    return np.unique(labels, return_inverse=True)[1]
