"""Colours that suit light and dark pages alike."""

from collections.abc import Iterable
from itertools import cycle

GREY, BLUE, AMBER, RED, GREEN = "#7f8a99", "#3f7fe0", "#dd9218", "#e0524d", "#2ea37a"
VIOLET = "#9670e0"
SERIES_COLOURS = (BLUE, GREEN, VIOLET, AMBER, "#35aec7", "#d96aa7", "#8aa832", "#c2764f")
SCENARIO_COLOURS = ("#d96aa7", "#35aec7", "#8aa832", "#c2764f")


def coloured(names: Iterable[str], colours: tuple[str, ...] = SERIES_COLOURS) -> dict[str, str]:
    return dict(zip(dict.fromkeys(names), cycle(colours), strict=False))


def tint(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"
