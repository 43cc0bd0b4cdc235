"""Why a size is what it is: its parts, for a sentence and for a bar."""

from dataclasses import dataclass

from capcast.planning.results import SeriesPlan
from capcast.report.words import size

_TRIFLE = 0.005  # of the size
_MEANINGS = {"season": "seasonal rise", "allowance": "safety allowance", "rounding": "rounding up"}


@dataclass(frozen=True)
class SizePart:
    name: str  # one of the plan's `parts`
    text: str
    share: float


def size_parts(series: SeriesPlan) -> list[SizePart]:
    """Those that can be seen. There are none without a size."""
    if not (series.parts and series.size):
        return []
    peak = "recent peak" if series.percentile == 100 else f"recent peak (P{series.percentile:g})"
    meanings = _MEANINGS | {"recent_peak": peak}
    return [
        SizePart(name, f"{size(series, abs(amount))} {meanings.get(name, name)}", round(share, 3))
        for name, amount in vars(series.parts).items()
        if abs(share := amount / series.size) >= _TRIFLE
    ]


def why_this_size(series: SeriesPlan) -> str:
    """`12 GiB = 8 GiB recent peak + 3 GiB growth + 1 GiB safety allowance.`"""
    terms = " ".join(f"{'-' if p.share < 0 else '+'} {p.text}" for p in size_parts(series))
    return terms and f"{size(series, series.size)} = {terms.removeprefix('+ ')}."
