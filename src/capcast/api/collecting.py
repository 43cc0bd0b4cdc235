"""`capcast.collect`. It runs for months, so it loads neither NumPy nor Polars."""

import logging
import socket
from collections.abc import Callable
from contextlib import closing
from itertools import islice

from capcast.api.verbs import verb
from capcast.core.errors import CapcastError
from capcast.core.time.durations import format_duration, parse_duration
from capcast.settings.collect import CollectSpec
from capcast.sources.computer.sampler import local_zone, samples
from capcast.sources.store.layout import Store
from capcast.sources.store.recorder import Recorder

_LOG = logging.getLogger("capcast")


@verb(CollectSpec, "store")
def collect(spec: CollectSpec, *, report: Callable[[str], None] = _LOG.info) -> int:
    """Sample this computer into a store, and say how many samples were written.

    It ends after `count` samples or `duration`, and without either it runs until interrupted.
    Days older than `keep` are dropped from the store. `report` hears of a full disk and the like.
    """
    return record(spec, report)


def record(spec: CollectSpec, report: Callable[[str], None]) -> int:
    store, step, zone = spec.store, spec.step, local_zone(spec.timezone)
    name = spec.host or socket.gethostname()
    kept = None if spec.keep is None else parse_duration(spec.keep)
    opened = Store.create(store)
    with opened.collecting(), closing(Recorder(opened, name, zone, kept, report)) as recorder:
        report(f"Sampling {name} every {format_duration(step)} into {store}")
        written = sum(recorder.record(*sample) for sample in islice(samples(step), spec.samples))
    if not written:
        raise CapcastError(f"{store}: no sample could be written")
    return written
