"""How much input is too much. `docs/limits.md` states these numbers."""

from capcast.core.errors import CapcastError

MIB = 2**20

MAX_SERIES = 1_000_000
MAX_POINTS = 50_000_000  # in one series
MAX_COLUMNS = 20_000
MAX_CELLS = 1_000_000_000
MAX_SHEET_CELLS = 50_000_000  # in the rectangle that a sheet's cells span
MAX_SHEET_SPREAD = 10  # times its filled cells, where the rectangle is over FREE_SHEET_CELLS
FREE_SHEET_CELLS = 2_000_000
MAX_LINE = 4 * MIB
MAX_SIZE = 4096 * MIB
MAX_WORKBOOK = 1024 * MIB  # unpacked
MAX_EXPANSION = 200  # times its own size, for a compressed file that unpacks to over FREE_SIZE
FREE_SIZE = 256 * MIB


class PastLimit(CapcastError):
    """No other way of reading the input would do better."""


def refuse_over(limit: int, count: int, things: str, where: str, cure: str) -> None:
    if count > limit:
        raise PastLimit(f"{where}: has {count:,} {things}, and the limit is {limit:,}; {cure}")


def refuse_long_series(points: int, where: str) -> None:
    cure = "keep only the peak of each minute"
    refuse_over(MAX_POINTS, points, "points in one series", where, cure)


def unpacked_limit(packed_size: int) -> int:
    return min(max(FREE_SIZE, MAX_EXPANSION * packed_size), MAX_SIZE)
