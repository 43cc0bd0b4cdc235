"""`capcast.collect`. It runs for months, so it loads neither NumPy nor Polars."""

import logging
import socket
from collections.abc import Callable
from contextlib import closing
from itertools import islice
from pathlib import Path

from capcast.core.durations import DAY, SECOND, Duration, format_duration, parse_duration
from capcast.core.errors import CapcastError
from capcast.sources.computer.sampler import local_zone, samples
from capcast.sources.store.layout import Store
from capcast.sources.store.recorder import Recorder

_LOG = logging.getLogger("capcast")
_SHORTEST_INTERVAL = SECOND // 10  # the kernel counts CPU time in hundredths of a second


def collect(
    store: str | Path = "capcast-store",
    *,
    interval: Duration = "10s",
    count: int | None = None,
    duration: Duration | None = None,
    keep: Duration | None = None,
    host: str | None = None,
    timezone: str | None = None,
    report: Callable[[str], None] = _LOG.info,
) -> int:
    """Sample this computer into a store, and say how many samples were written.

    It ends after `count` samples or `duration`, and without either it runs until interrupted.
    Days older than `keep` are dropped from the store. `report` hears of a full disk and the like.
    """
    step = parse_duration(interval)
    if not _SHORTEST_INTERVAL <= step <= DAY:
        raise CapcastError(f"--interval must be from 0.1s to 1d, not {interval}")
    wanted = _how_many(step, count, duration)
    kept = None if keep is None else parse_duration(keep)
    if kept is not None and kept < DAY:
        raise CapcastError(f"--keep must be at least 1d, not {keep}; months are written as 6mo")
    name = socket.gethostname() if host is None else host
    if not (name.strip() and name.isprintable()):
        raise CapcastError(f"--host: {name!r} is not a name for this computer")
    zone = local_zone(timezone)

    opened = Store.create(store)
    with opened.collecting(), closing(Recorder(opened, name, zone, kept, report)) as recorder:
        report(f"Sampling {name} every {format_duration(step)} into {store}")
        written = sum(recorder.record(*sample) for sample in islice(samples(step), wanted))
    if not written:
        raise CapcastError(f"{store}: no sample could be written")
    return written


def _how_many(step: int, count: int | None, duration: Duration | None) -> int | None:
    if count is not None and duration is not None:
        raise CapcastError("give either --count or --duration, not both")
    wanted = count if duration is None else parse_duration(duration) // step
    if wanted is not None and not 1 <= wanted <= 10**12:
        raise CapcastError("--count or --duration must allow from 1 to 10^12 samples")
    return wanted
