"""`capcast.whatif`, and its companions that suggest drivers and compare the methods."""

from dataclasses import replace
from typing import Any

from capcast.api.observing import Evidence
from capcast.api.reading import Source
from capcast.evaluation import responses
from capcast.evaluation.responses import Comparison
from capcast.monotone.methods import check_method, fit
from capcast.monotone.observations import Observations
from capcast.monotone.relationship import Names
from capcast.monotone.response import Response
from capcast.monotone.suggestion import Suggestion

Range = tuple[float, float]


def whatif(
    source: Source,
    response: str,
    *,
    rises_with: Names = (),
    falls_with: Names = (),
    method: str = "default",
    neighbours: int | None = None,
    range: Range | None = None,
    **options: Any,
) -> Response:
    """Learn how a response follows its drivers, from any table or history.

    Without drivers, the suggested ones are used, and `observations.notes` says so. `range` holds
    the least and the most that the response can be. Other options are those of `capcast.read`.
    """
    check_method(method, neighbours)
    seen = observe(Evidence.read(source, response, **options), rises_with, falls_with, range)
    return fit(seen, method, neighbours=neighbours)


def suggest_drivers(source: Source, response: str, **options: Any) -> Suggestion:
    """The columns that best explain a response, each with its direction."""
    return Evidence.read(source, response, **options).suggestion()


def compare_methods(
    source: Source,
    response: str,
    *,
    rises_with: Names = (),
    falls_with: Names = (),
    level: float = 0.9,
    hide_top: str | None = None,
    range: Range | None = None,
    **options: Any,
) -> Comparison:
    """Score every method on held-out rows, or on the 30% with the most of driver `hide_top`."""
    seen = observe(Evidence.read(source, response, **options), rises_with, falls_with, range)
    return responses.compare(seen, level=level, hide_top=hide_top)


def observe(
    evidence: Evidence,
    rises_with: Names,
    falls_with: Names,
    possible: Range | None = None,
    *,
    among: Names = (),
) -> Observations:
    """The rows of a relationship. If none is stated, it is suggested, `among` these if any."""
    if rises_with or falls_with:
        seen = evidence.observations(rises_with, falls_with)
    else:
        guess = evidence.suggestion(among).relationship
        seen = evidence.observations(guess.rises_with, guess.falls_with)
        seen = replace(seen, notes=(*seen.notes, f"No directions were given; guessed: {guess}."))
    return seen.within(*possible) if possible else seen
