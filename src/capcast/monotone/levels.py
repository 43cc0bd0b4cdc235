"""The level of an interval."""

from capcast.core.errors import CapcastError

MAX_LEVEL = 0.999999


def tails(level: float) -> tuple[float, float]:
    """The quantiles that bound a central interval."""
    check_level(level)
    return (1 - level) / 2, (1 + level) / 2


def check_level(level: float, option: str = "--level") -> None:
    if not 0 < level <= MAX_LEVEL:
        raise CapcastError(f"{option} is a fraction above 0 and at most {MAX_LEVEL}, such as 0.9")
