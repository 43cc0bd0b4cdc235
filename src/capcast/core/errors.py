"""The one error that users see."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
lazy from difflib import get_close_matches

from capcast.core.wording import first_few


class CapcastError(Exception):
    """A mistake the user can mend. The message names the file, the place and the cure."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> CapcastError:
    """The error for a misspelt name, with the nearest known one or else a few of them."""
    names = list(known)
    longer = [each for each in names if each.startswith(f"{name}_")]  # cpu for cpu_cores
    if nearest := longer or get_close_matches(name, names, n=1):
        return CapcastError(f"no {kind} is named {name!r}; did you mean {nearest[0]!r}?")
    return CapcastError(f"no {kind} is named {name!r}; choose from {first_few(names, 20)}")


def unreadable(path: object, error: OSError) -> CapcastError:
    return CapcastError(f"{path}: cannot be read: {error.strerror}")


@contextmanager
def located(place: str | None) -> Iterator[None]:
    """Start the message of any error in the block with the place where it lies."""
    try:
        yield
    except CapcastError as error:
        if not place or str(error).startswith(place):
            raise
        raise CapcastError(f"{place}: {error}") from None
