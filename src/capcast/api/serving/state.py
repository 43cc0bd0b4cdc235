"""What a round leaves for the server and for the next round, in a hidden folder of the store."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from capcast.runtime.atomic import write_text


@dataclass(frozen=True)
class ServeState:
    store: Path

    @property
    def folder(self) -> Path:
        return self.store / ".serve"

    @property
    def metrics(self) -> Path:
        return self.folder / "metrics.prom"

    @property
    def page(self) -> Path:
        return self.folder / "report.html"

    @property
    def planned_at(self) -> float | None:
        """In seconds since 1970."""
        return self.metrics.stat().st_mtime if self.metrics.exists() else None

    @property
    def page_is_current(self) -> bool:
        return self.page.exists() and self.page.stat().st_mtime >= (self.planned_at or 0)

    def fetched(self) -> dict[str, Any]:
        """The instant up to which each server's history is in the store."""
        try:
            return dict(json.loads((self.folder / "fetched.json").read_bytes()))
        except FileNotFoundError, TypeError, ValueError:  # fetching it again does no harm
            return {}

    def note_fetched(self, source: str, instant: int) -> None:
        write_text(json.dumps(self.fetched() | {source: instant}), self.folder / "fetched.json")
