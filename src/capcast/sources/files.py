"""A source file, and what a format's reader must offer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from capcast.history import History
from capcast.sources.options import ReadOptions


@dataclass(frozen=True)
class File:
    name: str  # as the user gave it, for messages
    data: bytes  # decompressed
    path: Path | None = None  # None where `data` is not what lies on disk

    @cached_property
    def utf8(self) -> bytes:
        """The text in UTF-8 without a byte-order mark, however it was saved."""
        from charset_normalizer import from_bytes

        best = from_bytes(self.data).best()
        return str(best or "").encode()

    @property
    def head(self) -> str:
        """The start of the text, for recognising a format."""
        return self.utf8[:65536].decode(errors="ignore")


@dataclass(frozen=True)
class Format:
    name: str
    recognises: Callable[[File], bool]
    read: Callable[[Sequence[File], ReadOptions], History]  # all the files of this format at once
