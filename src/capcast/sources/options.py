"""What a user can say about how to read their sources."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    date_order: str | None = None
    timezone: str | None = None
    host: Sequence[str] = ()
    metric: Sequence[str] = ()
    since: str | None = None
    exclude: Sequence[str] = ()
