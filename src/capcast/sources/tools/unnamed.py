"""Hosts for the files that name none, from the files' own names."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from capcast.sources.tables.hosts import NAMINGS
from capcast.sources.tools.series import Series

UNNAMED = "\0"
"""Stands for the file's name in a host, until all the files are read."""


def with_hosts(by_file: Mapping[str, Sequence[Series]]) -> list[Series]:
    """Files that differ only in a date or a folder are of one host, unless they clash."""
    for naming in NAMINGS:
        named = [
            (file, replace(series, host=series.host.replace(UNNAMED, naming(file))))
            for file, found in by_file.items()
            for series in found
        ]
        alike = defaultdict(list)
        for file, series in sorted(named, key=lambda pair: pair[1].times.min()):
            alike[series.host, series.metric].append((file, series))
        neighbours = (pair for pieces in alike.values() for pair in pairwise(pieces))
        if not any(one != other and _clash(a, b) for (one, a), (other, b) in neighbours):
            break
    return [series for _, series in named]


def _clash(earlier: Series, later: Series) -> bool:
    """Whether they tell different stories of the same period."""
    _, ours, theirs = np.intersect1d(earlier.times, later.times, return_indices=True)
    agreeing = (earlier.values[ours] == later.values[theirs]).sum()
    overlapping = (later.times <= earlier.times.max()).sum()
    return bool(overlapping - agreeing > 0.2 * min(len(earlier.times), len(later.times)))
