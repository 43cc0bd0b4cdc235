"""capcast: what runs out, when, and how much is needed, at a stated risk."""

lazy from capcast.api.backtesting import backtest
lazy from capcast.api.collecting import collect
lazy from capcast.api.committing import commit
lazy from capcast.api.cpus import cpus
lazy from capcast.api.forecasting import forecast
lazy from capcast.api.placing import place
lazy from capcast.api.planning import plan
lazy from capcast.api.reading import read
lazy from capcast.api.reporting import changes, review, save
lazy from capcast.api.whatif import compare_methods, suggest_drivers, whatif
lazy from capcast.core.errors import CapcastError
lazy from capcast.core.history import History
lazy from capcast.forecasting.forecast import Forecast
lazy from capcast.monotone.response import Response
lazy from capcast.report.plot import plot
lazy from capcast.settings.models import ModelOptions

__all__ = [
    "CapcastError",
    "Forecast",
    "History",
    "ModelOptions",
    "Response",
    "backtest",
    "changes",
    "collect",
    "commit",
    "compare_methods",
    "cpus",
    "forecast",
    "place",
    "plan",
    "plot",
    "read",
    "review",
    "save",
    "suggest_drivers",
    "whatif",
]
