"""The classical curves. Each is a shape, fitted by least squares on a scale that straightens it."""

from capcast.forecasting.classical.curves.model import Curve
from capcast.forecasting.classical.curves.scales import CurveScale, Logarithm, Logit, Plain, Weibull
from capcast.forecasting.classical.curves.shapes import (
    Bell,
    Fourier,
    LogTime,
    Powers,
    Shape,
    Spline,
)
from capcast.settings.models import ModelOptions


def build(name: str, options: ModelOptions) -> Curve:
    curves: dict[str, tuple[CurveScale, Shape]] = {
        "linear": (Plain(), Powers(1)),
        "exponential": (Logarithm(), Powers(1)),
        "s-curve": (Logit(), Powers(1)),
        "gaussian": (Logarithm(), Bell()),
        "weibull": (Weibull(), LogTime()),
        "power": (Logarithm(), LogTime()),
        "fourier": (Plain(), Fourier(options.order or 3)),
        "spline": (Plain(), Spline(options.order or 3)),
        "polynomial": (Plain(), Powers(options.order or 2)),
    }
    scale, shape = curves[name]
    return Curve(
        name, scale, shape, window=options.window, smooth=options.smooth, ceiling=options.ceiling
    )
