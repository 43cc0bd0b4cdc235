"""The paper's network on 1,000 series, against scikit-learn's MLPClassifier of the same shape.

Both have 7 inputs, 8 sigmoid hidden units and 200 sigmoid outputs, and train for the same epochs.
scikit-learn trains once a series for a point forecast, in whole batches, which is its fastest way.
capcast also retrains at 16 past cut-offs for its intervals, and all that is in its time.
"""

import warnings

import numpy as np
from curves import cpu_fleet
from sklearn.neural_network import MLPClassifier
from timing import best_seconds, show_ratio

from capcast.forecasting.classical import model_named
from capcast.forecasting.classical.network import BINS, EPOCHS, HIDDEN

SERIES, LAGS, PATTERNS = 1_000, 7, 7


def next_by_sklearn(values):
    recent = values[-LAGS - PATTERNS :]
    windows = np.lib.stride_tricks.sliding_window_view(
        (recent - recent.mean()) / recent.std(), LAGS
    )
    network = MLPClassifier(
        (HIDDEN,),
        activation="logistic",
        solver="sgd",
        learning_rate_init=0.65,
        momentum=0,
        alpha=0,
        shuffle=False,
        max_iter=EPOCHS,
        n_iter_no_change=EPOCHS,
        random_state=0,
    )
    network.fit(windows[:-1], np.eye(BINS, dtype=int)[(2 * recent[LAGS:]).astype(int)])
    return network.predict_proba(windows[-1:]).argmax() / 2 + 0.25


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Stochastic Optimizer: Maximum iterations")
    past = cpu_fleet(SERIES, 28 * 24, 1)
    ours = best_seconds(lambda: model_named("backprop").forecast(past).quantiles())
    theirs = best_seconds(lambda: [next_by_sklearn(row) for row in past.values], 1)
    show_ratio(f"backprop, {SERIES:,} series", ours, "MLPClassifier", theirs)
