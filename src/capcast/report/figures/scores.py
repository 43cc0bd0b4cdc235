"""A backtest's scores: how each model's loss compares, and how often its intervals held."""

from capcast.evaluation.backtest import Backtest
from capcast.forecasting.classical import BASELINE
from capcast.report.figures.panel import GREY, AxisScale, Panel, Spec, coloured, plain

_AS_IS = AxisScale(None, 1)
_BARS: Spec = {"type": "bar", "orientation": "h", "width": 0.55, "showlegend": False}
_LABELS: Spec = {"texttemplate": "%{x:.2f}", "textposition": "outside", "hoverinfo": "skip"}


def score_panels(result: Backtest) -> list[Panel]:
    summary, leads = result.summary(), [f"to {lead}" for lead in result.leads]
    colours, ratios = coloured(summary["model"]), _AS_IS(summary["relative_loss"])
    room = {"range": [0, 1.2 * max(filter(None, ratios), default=1)]}  # for the labels
    ranked = {"type": "category", "autorange": "reversed", "ticklabelstandoff": 8}
    loss = Panel(f"Quantile loss over {BASELINE}'s; lower is better", room, ranked, list, list)
    bars = {"x": ratios, "y": [*map(plain, colours)], "marker": {"color": [*colours.values()]}}
    loss.traces.append(_BARS | _LABELS | bars)

    title = f"How often the {100 * result.level:g}% interval held, by lead time"
    by_lead = {"type": "category", "showgrid": False}
    held = Panel(title, by_lead, {"tickformat": ".0%"}, list, _AS_IS)
    held.line("Promised", leads, [result.level] * len(leads), GREY, 1.5, dash="dash")
    shares = summary.select(f"coverage_to_{lead}" for lead in result.leads).to_numpy()
    for (model, colour), each in zip(colours.items(), shares, strict=True):
        held.line(model, leads, each, colour, mode="lines+markers")
    return [loss, held]
