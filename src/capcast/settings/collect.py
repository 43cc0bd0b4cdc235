"""What `collect` can be asked."""

from typing import ClassVar

from capcast.core.errors import CapcastError
from capcast.core.time.durations import DAY, SECOND, parse_duration
from capcast.settings.spec import option
from capcast.settings.values import Count, FileName, Length, Text
from capcast.settings.verb import VerbSpec

_SHORTEST_INTERVAL = SECOND // 10  # the kernel counts CPU time in hundredths of a second


class CollectSpec(VerbSpec):
    table: ClassVar[str | None] = "collect"

    store: FileName = option("capcast-store", "STORE", "The store's folder; made if need be.")
    interval: Length = option("10s", "DURATION", "Time between samples.")
    count: Count | None = option(None, "N", "Stop after this many samples.")
    duration: Length | None = option(None, "DURATION", "Stop after this long.")
    keep: Length | None = option(None, "DURATION", "Drop days older than this, such as 1y.")
    host: Text | None = option(None, "NAME", "Name to use (the host name).")
    timezone: Text | None = option(None, "ZONE", "Zone of its working day (the computer's).")

    def check(self) -> None:
        if not _SHORTEST_INTERVAL <= self.step <= DAY:
            raise CapcastError(f"--interval must be from 0.1s to 1d, not {self.interval}")
        if self.count is not None and self.duration is not None:
            raise CapcastError("give either --count or --duration, not both")
        if self.samples is not None and not 1 <= self.samples <= 10**12:
            raise CapcastError("--count or --duration must allow from 1 to 10^12 samples")
        if self.keep is not None and parse_duration(self.keep) < DAY:
            raise CapcastError(f"--keep must be at least 1d, not {self.keep}; months are 6mo")
        if self.host is not None and not (self.host.strip() and self.host.isprintable()):
            raise CapcastError(f"--host: {self.host!r} is not a name for this computer")

    @property
    def step(self) -> int:
        return parse_duration(self.interval)

    @property
    def samples(self) -> int | None:
        return self.count if self.duration is None else parse_duration(self.duration) // self.step
