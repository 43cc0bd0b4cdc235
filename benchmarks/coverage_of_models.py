"""Whether each model's intervals and sizes hold, on any history.

python benchmarks/coverage_of_models.py SOURCE [HORIZON]
"""

import sys

import capcast
from capcast.evaluation.decisions import track_record
from capcast.forecasting.classical import NAMES, model_named
from capcast.settings.sizing import SizingSpec

ORIGINS = 4

if __name__ == "__main__":
    history, horizon = capcast.read(sys.argv[1]), (*sys.argv[2:], "7d")[0]
    models = [name for name in NAMES if name != "chronos"]
    result = capcast.backtest(
        history, horizon=horizon, models=models, origins=ORIGINS, decisions=False
    )
    print("| Model | Loss / baseline's | Inside the 80% interval | Ran out at a risk of 5% |")
    print("|---|---|---|---|")
    for name, loss, coverage in (
        result.summary().select("model", "relative_loss", "coverage").rows()
    ):
        record = track_record(history, horizon, model_named(name), SizingSpec(), origins=ORIGINS)
        print(f"| {name} | {loss:.2f} | {coverage:.0%} | {record.observed_risk:.1%} |")
