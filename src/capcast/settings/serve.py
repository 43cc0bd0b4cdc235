"""What `serve` can be asked: all that `plan` can, and where and how often."""

import re
from functools import partial
from typing import Any, ClassVar

from capcast.core.errors import CapcastError
from capcast.core.time.durations import DAY, SECOND, parse_duration
from capcast.settings.plan import PlanSpec
from capcast.settings.spec import option
from capcast.settings.values import Count, FileName, Length, Text

_ADDRESS = re.compile(r"(?:(?:\[([\da-fA-F:.]+)\]|([\w.-]*)):)?(\d{1,5})")
_ONLY_FOR_PLAN = ("list_all", "fail_on", "out", "report", "previous", "patches", "max_waste")

_serving = partial(option, panel="Serving")


class ServeSpec(PlanSpec):
    table: ClassVar[str | None] = "serve"

    listen: Text = _serving("127.0.0.1:9847", "HOST:PORT", "0.0.0.0:9847 lets others connect.")
    every: Length = _serving("15m", "DURATION", "Time from one plan to the next.")
    store: FileName = _serving(
        "capcast-store", "FOLDER", "Keeps the history and the last plan.", flags=("--store",)
    )
    keep: Length | None = _serving(None, "DURATION", "Drop days older than this, such as 2y.")
    bands: Count = _serving(500, "N", "Export forecast bands of the N most urgent series.")

    @classmethod
    def flattened(cls) -> Any:
        return (pair for pair in super().flattened() if pair[1].name not in _ONLY_FOR_PLAN)

    def check(self) -> None:
        super().check()
        if not ((match := _ADDRESS.fullmatch(self.listen)) and int(match[3]) < 2**16):
            raise CapcastError(f"--listen: write {self.listen!r} as HOST:PORT, or just a port")
        if not SECOND <= parse_duration(self.every) <= 7 * DAY:
            raise CapcastError(f"--every must be from 1s to 7d, not {self.every}")
        if self.keep is not None and parse_duration(self.keep) < DAY:
            raise CapcastError(f"--keep must be at least 1d, not {self.keep}; months are 6mo")

    @property
    def address(self) -> tuple[str, int]:
        """Without a host it is this computer alone."""
        host, _, port = self.listen.rpartition(":")
        return host.strip("[]") or "127.0.0.1", int(port)
