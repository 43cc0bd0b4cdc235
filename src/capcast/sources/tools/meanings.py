"""From a tool's own metrics to `cpu`, `memory` and `disk:<mount>`, by a table of what they mean."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from capcast.core.history import KEY, History
from capcast.core.units import BYTES, CORES, PERCENT, base_of
from capcast.sources.layout.room import is_leftover, measures_room
from capcast.sources.tools.pieces import Piece, Values, joined, pieces_of
from capcast.sources.tools.timeline import Timeline, is_storage

type Meanings = Mapping[str, tuple[str, str, str]]
"""For each pattern of metrics, the best first: a resource, a role and a unit.

A pattern's group is a disk's mount. The roles are `used`, `free` and `total`; `spare`, which adds
to what is free; and `part`, whose sum stands in for `used` if nothing else does.
"""

_SCALES = {"fraction": (PERCENT, 100.0), "% of a core": (CORES, 0.01)}
_ADDING_UP = ("spare", "part")


def with_resources(history: History, meanings: Meanings) -> History:
    """A host that has resources has only those planned. A metric that is one gives way to it."""
    pieces = _told(history, meanings)
    found = [each for key, told in pieces.items() for each in _resources(key[1], told)]
    metrics = history.series["metric"].unique()
    # `Network In Total` sounds like a capacity, but a capacity stands still.
    is_room = pl.col("metric").is_in(list(filter(is_leftover, metrics))) | (
        pl.col("metric").is_in(list(filter(measures_room, metrics)))
        & pl.Series(history.lows == history.peaks)
    )
    has_resource = pl.col("host").is_in([piece.host for piece, _ in found])
    planned = pl.col("planned") & ~has_resource & ~is_room
    details = replace(history, series=history.series.with_columns(planned))
    if not found:
        return details
    renamed = {(piece.host, name) for piece, name in found}
    kept = np.array([key not in renamed for key in history.series.select(KEY).iter_rows()])
    return History.join([details.take(kept), joined([piece for piece, _ in found])])


def _told(history: History, meanings: Meanings) -> dict[tuple[str, str], dict[str, Piece]]:
    """For each host and resource, its series by role, in base units. `used %` is a share."""
    known = {}
    for metric in history.series["metric"].unique():
        for rank, (pattern, meaning) in enumerate(meanings.items()):
            if match := re.fullmatch(pattern, metric, re.IGNORECASE):
                known[metric] = rank, match[1] if match.groups() else None, *meaning
                break
    pieces = pieces_of(history.take(history.series["metric"].is_in(list(known)).to_numpy()))
    told: dict[tuple[str, str], dict[str, Piece]] = defaultdict(dict)
    for piece in sorted(pieces, key=lambda piece: known[piece.metric][0]):
        _, mount, resource, role, unit = known[piece.metric]
        if mount and not is_storage(mount):
            continue
        unit = piece.unit if piece.unit and base_of(piece.unit)[0] == base_of(unit)[0] else unit
        base, scale = _SCALES.get(unit) or base_of(unit)
        if role in _ADDING_UP:
            role = f"{role} {piece.metric}"
        elif base == PERCENT:
            role = f"{role} %"
        name = f"{resource}:{mount}" if mount else resource
        scaled = replace(piece, values=piece.values * scale, unit=base, capped=scale == 1)
        told[piece.host, name].setdefault(role, scaled)
    return told


def _resources(name: str, told: dict[str, Piece]) -> Iterator[tuple[Piece, str | None]]:
    """Each with the name of the metric that it merely repeats, if any."""
    leading = ("used %", "free %", "used", "free", "part")
    main = next((told[role] for word in leading for role in told if role.startswith(word)), None)
    if main is None:
        return
    at = {role: _latest(piece, main) for role, piece in told.items()}
    for word in _ADDING_UP:
        if addends := [values for role, values in at.items() if role.startswith(word)]:
            at[word] = np.sum(addends, axis=0)
    timeline = Timeline(main.host, main.times, main.zone)
    derived = _cpu(timeline, at, main.unit) if name == "cpu" else _space(timeline, name, at)
    for piece in derived:
        is_same = main is told.get("used %") and main.capped and piece.unit == PERCENT
        yield replace(piece, labels=main.labels), main.metric if is_same else None


def _latest(piece: Piece, rows: Piece) -> Values:
    """Its latest value at each of another's times. A size may be sampled only once an hour."""
    return piece.values[(np.searchsorted(piece.times, rows.times, "right") - 1).clip(0)]


def _cpu(timeline: Timeline, at: dict[str, Values], unit: str | None) -> Iterator[Piece]:
    count = at.get("total")
    if "used %" in at:
        yield from timeline.bursting_cpu(at["used %"], count)
    elif "free %" in at:
        yield from timeline.cpu(100 - at["free %"] - at.get("spare", 0), count)
    elif "used" in at:
        metric, unit, size = ("cpu_cores", CORES, 1) if unit == CORES else ("cpu_mhz", "MHz", 1e6)
        yield replace(timeline.detail(metric, at["used"] / size, unit), planned=True)
    else:
        yield from timeline.bursting_cpu(at["part"], count)


def _space(timeline: Timeline, name: str, at: dict[str, Values]) -> Iterator[Piece]:
    """A disk is full when only root's reserve is left. Cache is not used memory."""
    used, total = at.get("used"), at.get("total")
    free = at["free"] + at.get("spare", 0) if "free" in at else None
    share = at.get("used %", 100 - at["free %"] if "free %" in at else None)
    if used is not None and free is not None and (total is None or name != "memory"):
        total = used + free
    elif total is not None and free is not None:
        used = total - free
    elif total is None and share is not None:
        total = _whole(used, share) if used is not None else _whole(free, 100 - share)
        used = None
    if used is None and total is not None and share is not None:
        used = total * share / 100

    if used is not None and total is not None:
        yield timeline.space(name, used, total)
    elif share is not None:
        yield timeline.share(name, share)
    elif used is not None:
        yield replace(timeline.detail(name, used, BYTES), planned=True)


def _whole(part: Values | None, percent: Values) -> Values | None:
    """What a part is a percentage of, if they keep step, as consumed and active memory do not."""
    if part is None or (usable := (percent > 0) & (part > 0)).sum() < 2:
        return None
    whole = pl.Series(100 * part / np.where(usable, percent, np.nan), nan_to_null=True)
    if np.median(np.abs(whole.drop_nulls().pct_change()[1:].to_numpy())) > 0.01:
        return None
    steady = whole.forward_fill().backward_fill().rolling_median(25, min_samples=1)
    return steady.to_numpy()
