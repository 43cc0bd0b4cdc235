"""capcast: what runs out, when, and how much is needed, at a stated risk."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from capcast.core.errors import CapcastError

if TYPE_CHECKING:
    from capcast.api.backtesting import backtest
    from capcast.api.collecting import collect
    from capcast.api.cpus import cpus
    from capcast.api.forecasting import forecast
    from capcast.api.placing import place
    from capcast.api.planning import plan
    from capcast.api.reading import read
    from capcast.api.reporting import changes, save
    from capcast.api.whatif import compare_methods, suggest_drivers, whatif
    from capcast.core.history import History
    from capcast.forecasting.classical import ModelOptions
    from capcast.forecasting.forecast import Forecast
    from capcast.monotone.response import Response
    from capcast.report.plot import plot

# Loaded on first use, so that `capcast --help` and `capcast collect` stay light.
_HOMES = {
    "Forecast": "forecasting.forecast",
    "History": "core.history",
    "ModelOptions": "forecasting.classical",
    "Response": "monotone.response",
    "compare_methods": "api.whatif",
    "suggest_drivers": "api.whatif",
    "changes": "api.reporting",
    "save": "api.reporting",
    "collect": "api.collecting",
    "cpus": "api.cpus",
    "backtest": "api.backtesting",
    "forecast": "api.forecasting",
    "place": "api.placing",
    "plan": "api.planning",
    "plot": "report.plot",
    "read": "api.reading",
    "whatif": "api.whatif",
}
__all__ = [
    "CapcastError",
    "Forecast",
    "History",
    "ModelOptions",
    "Response",
    "backtest",
    "changes",
    "collect",
    "compare_methods",
    "cpus",
    "forecast",
    "place",
    "plan",
    "plot",
    "read",
    "save",
    "suggest_drivers",
    "whatif",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'capcast' has no attribute {name!r}")
    return getattr(import_module(f"capcast.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
