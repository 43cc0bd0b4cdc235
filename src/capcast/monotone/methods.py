"""The what-if methods by name."""

from capcast.monotone.observations import Observations
from capcast.monotone.regression import Polynomial
from capcast.monotone.response import Response


def fit(seen: Observations, method: str = "default") -> Response:
    return Response(method, seen, Polynomial.of_degree(seen, 1), seen.floor, seen.ceiling)
