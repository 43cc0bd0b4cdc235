"""The what-if methods by name."""

from capcast.core.errors import CapcastError, unknown_name
from capcast.monotone.default.model import SurfaceModel
from capcast.monotone.nimf import NEIGHBOURS, NextObservation, Nimf, RankRule, TypicalValue
from capcast.monotone.observations import Observations
from capcast.monotone.regression import Polynomial
from capcast.monotone.response import Response

METHODS = ("default", "nimf", "nimf-median", "regression")

_RULES: dict[str, RankRule] = {"nimf": NextObservation(), "nimf-median": TypicalValue()}


def check_method(method: str, neighbours: int | None = None) -> None:
    if method not in METHODS:
        raise unknown_name("what-if method", method, METHODS)
    if neighbours is not None and method not in _RULES:
        raise CapcastError("--neighbours is NIMF's M; add --method nimf or nimf-median")
    if neighbours is not None and neighbours < 1:
        raise CapcastError(f"--neighbours is a count of rows, such as {NEIGHBOURS}")


def fit(seen: Observations, method: str = "default", *, neighbours: int | None = None) -> Response:
    """Only the default is held to the possible range; the others are as the paper has them."""
    check_method(method, neighbours)
    if method == "default":
        return Response(method, seen, SurfaceModel.fit(seen), seen.floor, seen.ceiling)
    if method == "regression":
        return Response(method, seen, Polynomial.fit(seen))
    return Response(method, seen, Nimf.fit(seen, _RULES[method], neighbours or NEIGHBOURS))
