import numpy as np
import pytest
from loads import observed
from scipy.stats import t

from capcast.monotone.methods import fit


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_the_degree_rises_until_r_squared_stops_improving(degree):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (9000, 2))
    y = sum(x[:, 0] ** power for power in range(degree + 1)) + rng.normal(x[:, 1], 0.1)
    assert fit(observed(x, y), "regression").model.degree == degree


def test_the_interval_is_the_textbooks_even_beside_a_constant_driver():
    x = np.arange(30.0)
    y = np.random.default_rng(0).normal(2 * x, 1)
    line = np.polyfit(x, y, 1)
    deviation = np.sqrt(np.square(y - np.polyval(line, x)).sum() / 28)
    half = t.ppf(0.95, 28) * deviation * np.sqrt(1 + 1 / 30 + (x.mean() + 5) ** 2 / x.var() / 30)
    interval = fit(observed(np.c_[x, np.ones(30)], y), "regression").at(a=-5, b=1).interval(0.9)
    assert interval == pytest.approx(np.polyval(line, -5) + np.array([-half, half]))


def test_a_fit_through_every_row_gives_no_bounds():
    response = fit(observed([[0, 0], [1, 0], [0, 1]], [1, 2, 3]), "regression")
    assert response.at(a=0, b=0).interval() == (-np.inf, np.inf)
