"""What a result was made from, so that a report can say how to make it again."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

from capcast.core.history import SeriesIndex
from capcast.core.time.clock import shared_zone, to_datetime


@dataclass(frozen=True)
class Provenance:
    sources: tuple[str, ...] = ()
    span: tuple[datetime, datetime] | None = None
    settings: Mapping[str, str] = frozendict()  # as they would be typed

    @classmethod
    def of(cls, history: SeriesIndex, **settings: object) -> Self:
        """Settings that were not given are left out."""
        zone = shared_zone(history.series["zone"])
        span = to_datetime(history.firsts.min(), zone), to_datetime(history.end, zone)
        return cls(
            history.sources, span, frozendict((k, _typed(v)) for k, v in settings.items() if v)
        )


def files_among(**inputs: object) -> dict[str, str]:
    """Those inputs that were given as a file's name, and not as a frame or not at all."""
    return {k: str(given) for k, given in inputs.items() if isinstance(given, str | Path) and given}


def _typed(setting: object) -> str:
    return ", ".join(map(str, setting)) if isinstance(setting, list | tuple) else str(setting)
