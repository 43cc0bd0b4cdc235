"""Write a file whole or not at all."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from capcast.core.errors import CapcastError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a scratch path that takes the place of `path` only if the block ends well."""
    target = path.resolve()
    scratch = target.with_name(f".{target.name[:50]}.{os.getpid()}.part")
    try:
        scratch.touch()
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        yield scratch
        scratch.replace(target)
    except OSError as error:
        raise CapcastError(f"{path}: cannot be written: {error.strerror or error}") from None
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_text(text: str, path: Path) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def refuse_overwriting(output: Path | None, inputs: Iterable[str | Path | None]) -> None:
    if output is None or not output.exists():
        return
    # Unlike Path.exists, this takes any text, such as a long URL.
    if any(name and os.path.exists(name) and output.samefile(name) for name in inputs):  # noqa: PTH110
        raise CapcastError(f"{output}: is also an input; name another file for the output")
