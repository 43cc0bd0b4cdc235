"""Reproduce Vasudevan and Parthasarathy's comparison on their Table 1.

python examples/paper.py

The data are the 40 hourly CPU readings in "Comparative Analysis of Neural Network Techniques Vs
Statistical Methods in Capacity Planning". The curves are fitted to rows 9 to 33, and all models
are scored on rows 34 to 39.
"""

from pathlib import Path

import numpy as np

import capcast
from capcast import ModelOptions

TABLE = capcast.read(Path(__file__).with_name("table1.csv"))
FIRST, SCORED = 33, 6
ACTUAL = TABLE.values[FIRST : FIRST + SCORED]
CURVES = {"linear": 2, "exponential": 3, "s-curve": 4}  # and the paper's table for each
SEEDS = range(20)


def forecast(rows, hours, model, options=None):
    past = TABLE.keep(np.arange(len(TABLE.values)) < rows)
    return capcast.forecast(past, horizon=f"{hours}h", step="1h", model=model, options=options)


def medians(result):
    return result.quantiles([0.5]).ravel()


def six_steps(model):
    """One forecast of all six hours, as the paper asks of its curves."""
    options = ModelOptions(window="25h") if model in CURVES else None
    return forecast(FIRST, SCORED, model, options)


def one_step(model, options=None):
    """A new forecast each hour, as the paper allows its network."""
    return np.concatenate([medians(forecast(FIRST + i, 1, model, options)) for i in range(SCORED)])


def mean_errors(predicted):
    return np.abs(predicted - ACTUAL).mean(), ((predicted - ACTUAL) ** 2).mean()


def comparison():
    """Mean absolute and mean squared error for each model: six steps ahead, then one."""
    rows = {}
    for model in CURVES:
        hourly = one_step(model, ModelOptions(window="25h"))
        rows[model] = *mean_errors(medians(six_steps(model))), *mean_errors(hourly)
    networks = [
        (
            *mean_errors(medians(forecast(FIRST, SCORED, "backprop", options))),
            *mean_errors(one_step("backprop", options)),
        )
        for options in (ModelOptions(seed=seed) for seed in SEEDS)
    ]
    rows[f"backprop, median of {len(SEEDS)} seeds"] = tuple(np.median(networks, axis=0))
    for model in ("seasonal-naive", "default"):
        rows[model] = *mean_errors(medians(six_steps(model))), *mean_errors(one_step(model))
    return rows


def show_curve(model):
    result = six_steps(model)
    fit, predicted = result.details.row(0, named=True), medians(result)
    print(f"Table {CURVES[model]}, {model}: {fit['equation']}")
    print(f"correlation {fit['correlation']:.4f}, r² {fit['r_squared']:.2%}")
    print(f"{'time':<8}{'predicted':>10}{'actual':>10}{'absolute error':>16}{'squared error':>16}")
    for hour, (ours, actual) in enumerate(zip(predicted, ACTUAL, strict=True), start=1):
        error = abs(ours - actual)
        print(f"{f'{hour}:00AM':<8}{ours:10.4f}{actual:10.2f}{error:16.4f}{error**2:16.4f}")
    print("{:<28}{:16.4f}{:16.4f}\n".format("mean", *mean_errors(predicted)))


def main():
    for model in CURVES:
        show_curve(model)
    print(f"{'':<30}{'six steps ahead':>20}{'one step ahead':>20}")
    print(f"{'model':<30}" + f"{'MAE':>10}{'MSE':>10}" * 2)
    for model, errors in comparison().items():
        print(f"{model:<30}" + "".join(f"{error:10.4f}" for error in errors))
    print("\nThe paper prints a one-step MSE of 0.097 for its network.")


if __name__ == "__main__":
    main()
