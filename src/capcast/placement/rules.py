"""Pins and groups, from names to a solver's numbers."""

from collections.abc import Sequence

import numpy as np

from capcast.core.arrays import Ints
from capcast.core.errors import CapcastError, unknown_name
from capcast.placement.bundles import Bundles
from capcast.placement.request import Declared, Request
from capcast.placement.solver.problem import NONE


def rules_of(names: Sequence[str], request: Request) -> tuple[Ints, Ints, Bundles]:
    """The pins, the groups to keep apart, and the bundles. Rules that contradict are refused."""
    entries = [request.declared.get(name, Declared()) for name in names]
    pins = host_numbers([entry.pin for entry in entries], request.hosts.names)
    apart = _numbered([entry.apart for entry in entries])
    bundles = Bundles(_joined(_numbered([entry.together for entry in entries])))

    bundle_pins = np.full(len(bundles), NONE)
    np.maximum.at(bundle_pins, bundles.of, pins)
    for workload in np.flatnonzero((pins != NONE) & (pins != bundle_pins[bundles.of]))[:1].tolist():
        other = int(np.argmax((bundles.of == bundles.of[workload]) & (pins > pins[workload])))
        raise CapcastError(
            f"{names[workload]!r} and {names[other]!r} are kept together but pinned to "
            "different hosts; drop one of those rules"
        )
    # Two workloads are bound to one host by sharing a bundle or a pin.
    bound = np.where(bundle_pins == NONE, -1 - np.arange(len(bundles)), bundle_pins)[bundles.of]
    seats: dict[tuple[int, int], int] = {}
    for workload, slot in np.argwhere(apart != NONE):
        rival = seats.setdefault((bound[workload], apart[workload, slot]), workload)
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


def _joined(groups: Ints) -> Ints:
    """Number the sets of workloads that are linked by a shared group, however indirectly."""
    firsts = np.arange(len(groups))
    while True:
        lowest = np.full(groups.max(initial=NONE) + 2, len(groups))
        np.minimum.at(lowest, groups, firsts[:, None])
        lowest[NONE] = len(groups)
        linked = np.minimum(firsts, lowest[groups].min(1, initial=len(groups)))
        if (linked == firsts).all():
            return np.unique(firsts, return_inverse=True)[1]
        firsts = linked[linked]
