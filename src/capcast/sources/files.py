"""A source file, and what a format's reader must offer."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Sequence
from compression import zstd
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse
from pathlib import Path, PurePath
from typing import IO, Any, Self

lazy import chardet

from capcast.core.errors import CapcastError
from capcast.core.history import History
from capcast.settings.reading import ReadOptions
from capcast.sources import limits

STDIN = "stdin"

_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
    rb"\(\xb5\x2f\xfd": zstd.open,
}
# Offered more, chardet takes the ° or µ in a file of numbers for Thai or Chinese.
_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252 cp1251"
_BLOCK = 4096
_EXTENSIONS = (
    r"(?i)(\.(csv|tsv|tab|txt|dat|log|out|json|ndjson|jtl|nmon|xls[xm]|parquet|pq|gz|bz2|xz|zst))+$"
)
_CHUNK = 4 * limits.MIB
_CURE = "split it, or save it as Parquet"


@dataclass(frozen=True)
class File:
    name: str  # as the user gave it, for messages
    data: bytes  # decompressed
    path: Path | None = None  # None where `data` is not what lies on disk
    named: bool = True  # false if it was only found in a folder, where it may be anything

    @classmethod
    def open(cls, source: str | Path, *, named: bool = True) -> Self:
        """Read a file, or standard input for `-`."""
        name, path = (STDIN, None) if source == "-" else (str(source), Path(source))
        try:
            if path and path.is_file():
                limits.refuse_over(limits.MAX_SIZE, path.stat().st_size, "bytes", name, _CURE)
                opened: IO[bytes] = path.open("rb")
            else:
                with path.open("rb") if path else sys.stdin.buffer as stream:
                    opened, path = io.BytesIO(_read_within_limit(stream, name)), None
            with opened:
                start = opened.read(16)
                opened.seek(0)
                unpacker = next((u for m, u in _UNPACKERS.items() if re.match(m, start)), None)
                if unpacker:
                    return cls(name, _unpacked(opened, unpacker, name), None, named)
                return cls(name, opened.read(), path, named)
        except (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
            cause = getattr(error, "strerror", None) or f"it is damaged ({error})"
            raise CapcastError(f"{name}: cannot be read: {cause}") from None

    @cached_property
    def utf8(self) -> bytes:
        """The text in UTF-8, without a byte-order mark or bare carriage returns."""
        found = chardet.detect(_excerpt(self.data), include_encodings=_ENCODINGS.split())
        text = self.data.decode(found["encoding"] or "utf-8", errors="replace").encode()
        if b"\r" in text and text.count(b"\r") != text.count(b"\r\n"):
            return re.sub(rb"\r+\n|\r", b"\n", text)
        return text

    @cached_property
    def head(self) -> str:
        """The start of the text, for recognising a format."""
        return self.utf8[:65536].decode(errors="ignore")


@dataclass(frozen=True)
class Format:
    name: str
    recognises: Callable[[File], bool]
    read: Callable[[Sequence[File], ReadOptions], History]  # all the files of this format at once


def stem(name: str) -> str:
    """A file's name without folder or extensions, for a host or metric that it leaves unnamed."""
    return re.sub(_EXTENSIONS, "", PurePath(name).name)


def _excerpt(data: bytes) -> bytes:
    """The first line and those with accents, which thousands of lines of digits would drown."""
    blocks = (data[at : at + _BLOCK] for at in range(_BLOCK, len(data), _BLOCK))
    telling = b"".join([data[:_BLOCK], *filterfalse(bytes.isascii, blocks)])
    return re.sub(rb"\n[\t-~]*\n", b"\n", telling)


def _read_within_limit(stream: IO[bytes], name: str) -> bytes:
    whole = io.BytesIO()
    while chunk := stream.read(_CHUNK):
        if whole.tell() + len(chunk) > limits.MAX_SIZE:
            raise _too_large(name, limits.MAX_SIZE)
        whole.write(chunk)
    return whole.getvalue()


def _unpacked(packed: IO[bytes], unpacker: Callable[[IO[bytes]], Any], name: str) -> bytes:
    """A large file is measured before it is kept, and refused once its start shows it too large."""
    packed_size = packed.seek(0, io.SEEK_END)
    packed.seek(0)
    stream = unpacker(packed)
    if (size := len(start := stream.read(limits.FREE_SIZE))) < limits.FREE_SIZE:
        return start
    del start
    while chunk := stream.read(_CHUNK):
        size += len(chunk)
        if size > (limit := limits.unpacked_limit(packed.tell())):
            raise _too_large(name, limit)
        if size * packed_size / packed.tell() > 1.1 * limits.MAX_SIZE:
            raise _too_large(name, limits.MAX_SIZE)
    packed.seek(0)
    return _read_within_limit(unpacker(packed), name)


def _too_large(name: str, limit: int) -> CapcastError:
    cure = "unpack it first" if limit < limits.MAX_SIZE else _CURE
    return CapcastError(
        f"{name}: grows past its limit of {limit // limits.MIB:,} MiB when read; {cure}"
    )
