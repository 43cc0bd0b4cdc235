"""A backtest's scores: how each model's loss compares, and how often its intervals held."""

from capcast.evaluation.backtest import Backtest
from capcast.report.figures.panel import (
    GREY,
    SERIES_COLOURS,
    AxisScale,
    Panel,
    Spec,
    line,
    plain,
    unhovered,
)

_AS_IS = AxisScale(None, 1)


def score_panels(result: Backtest) -> list[Panel]:
    summary = result.summary()
    models = summary["model"].to_list()
    colours = [SERIES_COLOURS[i % len(SERIES_COLOURS)] for i in range(len(models))]
    bars: Spec = {
        "type": "bar",
        "orientation": "h",
        "x": _AS_IS(summary["relative_loss"].to_numpy()),
        "y": [plain(model) for model in models],
        "marker": {"color": colours},
        "texttemplate": "%{x:.2f}",
        "textposition": "outside",
        "cliponaxis": False,
        "width": 0.55,
        "showlegend": False,
    }
    ranked = {"type": "category", "autorange": "reversed", "ticklabelstandoff": 8}
    room = {"range": [0, 1.2 * max(filter(None, bars["x"]), default=1)]}  # for the labels
    leads = [f"to {lead}" for lead in result.leads]
    shares = summary.select(f"coverage_to_{lead}" for lead in result.leads).to_numpy()
    held = [
        line(model, leads, _AS_IS(each), colour) | {"mode": "lines+markers"}
        for model, each, colour in zip(models, shares, colours, strict=True)
    ]
    promised = line("Promised", leads, [result.level] * len(leads), GREY, 1.5, dash="dash")
    return [
        Panel("Quantile loss over the baseline's; lower is better", unhovered(bars), room, ranked),
        Panel(
            f"How often the {100 * result.level:g}% interval held, by lead time",
            [promised, *held],
            {"type": "category", "showgrid": False},
            {"tickformat": ".0%"},
        ),
    ]
