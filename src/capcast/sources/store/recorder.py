"""A collector's side of the store: journals that fill, and are sealed when their day is over."""

import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from capcast.core.errors import CapcastError
from capcast.core.time.durations import DAY
from capcast.sources.computer.levels import Measurement
from capcast.sources.store.journal import Journal
from capcast.sources.store.layout import Store


@dataclass
class Recorder:
    """Use it only while holding `store.collecting()`, which makes all other journals finished."""

    store: Store
    host: str
    zone: str
    keep: int | None
    report: Callable[[str], None]
    _journal: Journal | None = field(default=None, init=False)
    _sealer: subprocess.Popen[str] | None = field(default=None, init=False)
    _sealed_on: int | None = field(default=None, init=False)
    _lost: int = field(default=0, init=False)

    def record(self, instant: int, sample: Sequence[Measurement]) -> bool:
        """Say whether the sample is on the disk. A full one is reported once, and tried again."""
        if self._journal is None or not self._journal.takes(instant, sample):
            self._journal = Journal(self.store, self.host, self.zone, instant, sample)
        try:
            self._journal.add(instant, sample)
        except OSError as error:
            if not self._lost:
                cause = error.strerror
                self.report(f"{self.store.path}: cannot be written: {cause}; will keep trying")
            self._lost += 1
        else:
            if self._lost:
                self.report(f"{self.store.path}: is written again; samples lost: {self._lost:,}")
            self._lost = 0
        self._seal_once_a_day(self._journal, instant)
        return not self._lost

    def close(self) -> None:
        """Wait for any sealing to end."""
        if self._sealer:
            complaint = self._sealer.communicate()[1].strip().rpartition("\n")[2]
            if self._sealer.returncode:
                self.report(
                    f"journals stay unsealed until tomorrow: {complaint or 'it was stopped'}"
                )
            self._sealer = None

    def _seal_once_a_day(self, journal: Journal, instant: int) -> None:
        if self._sealer and self._sealer.poll() is not None:
            self.close()
        if self._sealer or self._sealed_on == journal.day:
            return
        self._sealed_on = journal.day
        try:
            finished = [path.name for path in self.store.journals() if path != journal.path]
            if finished or self.keep:
                self._sealer = self._start_sealer(finished, instant)
        except (CapcastError, OSError) as error:
            self.report(f"journals stay unsealed until tomorrow: {error}")

    def _start_sealer(self, journals: list[str], instant: int) -> subprocess.Popen[str]:
        days = [str(day // DAY) for day in (instant - (self.keep or 0), instant)]
        program = [sys.executable, "-P", "-m", "capcast.sources.store.sealing"]
        return subprocess.Popen(
            [*program, str(self.store.path), *days, *journals],
            env=os.environ | {"POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,  # Ctrl-C lets it finish
        )
