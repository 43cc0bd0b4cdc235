import numpy as np
import pytest
from loads import coverage, observed

from capcast.monotone.default.bottleneck import least_bounded
from capcast.monotone.default.curves import _rising
from capcast.monotone.default.surfaces import Folds
from capcast.monotone.methods import fit

pytestmark = pytest.mark.filterwarnings("error")

LEVELS = [1e-9, 0.001, 0.05, 0.2, 0.3, 0.45, 0.5, 0.55, 0.7, 0.8, 0.95, 0.999, 1 - 1e-9]
AWKWARD = {
    "three rows": lambda rng, x: (x[:3], x[:3, 0]),
    "constant response": lambda rng, x: (x, np.full(len(x), 7.1)),
    "all zero": lambda rng, x: (x, np.zeros(len(x))),
    "mostly zero": lambda rng, x: (x, (x.sum(1) + rng.normal(0, 0.3, len(x)) - 1.5).clip(0)),
    "one spike": lambda rng, x: (x, 1e6 * (np.arange(len(x)) == 3)),
    "constant driver": lambda rng, x: (x * [1, 0] + 0.1, x[:, 0] + rng.random(len(x))),
    "no varying driver": lambda rng, x: (np.ones_like(x), rng.random(len(x))),
    "switches": lambda rng, x: (x.round(), (x[:, 0] > 0.3) * 1.0),
    "twin drivers": lambda rng, x: (x[:, [0, 0]], x[:, 0] ** 2),
    "wrong direction": lambda rng, x: (x, 5 - 3 * x[:, 0] + rng.random(len(x))),
    "negative": lambda rng, x: (x - 3, x.sum(1) - 1 + rng.standard_cauchy(len(x))),
    "queue": lambda rng, x: (x, (1 + x[:, 1]) / (1.03 - x[:, 0])),
    "vast and tiny": lambda rng, x: (x * [1e25, 1e-25], 1e-20 * rng.lognormal(3 * x[:, 0])),
    "far from zero": lambda rng, x: (x + 1e9, 1e12 + 1000 * x[:, 0] + rng.random(len(x))),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_no_quantile_falls_as_load_or_level_rises_anywhere(case):
    rng = np.random.default_rng(0)
    x, y = AWKWARD[case](rng, rng.uniform(size=(160, 2)))
    response, size = fit(observed(x, y)), (3000, 2)
    ranges = np.where(np.ptp(x, axis=0), np.ptp(x, axis=0), 1)
    lighter = x[rng.integers(len(x), size=3000)] + ranges * rng.standard_t(2, size) / 3
    heavier = lighter + ranges * rng.lognormal(-3, 2, size) * rng.integers(2, size=size)
    low, high = (response.quantiles(p, LEVELS).clip(-1e200, 1e200) for p in (lighter, heavier))
    slack = 1e-11 * (np.abs(low) + np.abs(y).max()) + 1e-100
    assert (high >= low - slack).all()
    assert (np.diff(low) >= -slack[:, 1:]).all()
    assert y.min() < 0 or low.min() >= 0
    assert len(response.at(a=x[:3, 0], b=x[:3, 1]).to_frame().drop_nulls()) == 3


def test_a_percentage_stays_under_100_and_its_demand_does_not():
    rng = np.random.default_rng(0)
    users = rng.uniform(10, 80, 100)
    cpu = fit(observed(users, users + rng.normal(size=100), response="cpu_pct"))
    assert cpu.at(a=200).interval(0.9) == (100, 100)
    assert "held at the most" in cpu.at(a=200).to_frame()["note"][0]
    assert cpu.uncapped.at(a=200).median == pytest.approx(200, rel=0.05)


LAWS = {
    "linear": lambda x: 5 + 20 * x,
    "power": lambda x: 30 * x**2,
    "saturation": lambda x: 1 / (1.1 - x),
}


@pytest.mark.parametrize("law", LAWS)
def test_past_the_rows_it_follows_their_law_and_widens(law):
    rng = np.random.default_rng(0)
    x = rng.uniform(0.05, 1, 1000)
    y, hidden = LAWS[law](x) * rng.lognormal(0, 0.03, len(x)), x > 0.7
    response = fit(observed(x[~hidden], y[~hidden]))
    table = response.at(a=[0.6, 0.8, 0.9, 1]).to_frame()
    assert table["note"].to_list() == ["", *[f"extrapolated; follows a {law} law"] * 3]
    np.testing.assert_allclose(table["median"], LAWS[law](table["a"].to_numpy()), rtol=0.12)
    assert ((table["upper"] - table["lower"]) / table["median"]).is_sorted()
    assert coverage(response, x[hidden, None], y[hidden], [0.9]) > 0.88


@pytest.mark.parametrize("shift", [-4, 0, 4])
def test_a_recent_shift_widens_the_bound_on_its_side(shift):
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 10, 600)
    y = 20 + 3 * x + rng.normal(size=600) + shift * (np.arange(600) >= 365)
    response = fit(observed(x[:400], y[:400], timed=True))
    assert ("latest rows" in response.at(a=5).to_frame()["note"][0]) == bool(shift)
    assert coverage(response, x[400:, None], y[400:], [0.9]) > 0.85


def test_a_driver_that_never_varied_leaves_one_side_unbounded():
    x = np.c_[np.arange(40), np.ones(40)]
    table = fit(observed(x, x[:, 0] - 9)).at(a=20, b=[0, 1, 2]).to_frame()
    assert table["lower"].is_finite().to_list() == [False, True, True]
    assert table["upper"].is_finite().to_list() == [True, True, False]
    assert "never varied" in table["note"][2]


def test_it_finds_a_bottleneck_that_no_polynomial_fits():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 10, (1100, 3))
    y = np.maximum(10 * x[:, 0], x[:, 1] * x[:, 2]) * rng.lognormal(0, 0.01, len(x))
    seen = observed(x[:100], y[:100])
    ours, cubic = (fit(seen, m).quantiles(x[100:], [0.5])[:, 0] for m in ("default", "regression"))
    assert np.abs(ours - y[100:]).mean() < 0.4 * np.abs(cubic - y[100:]).mean()


def test_a_large_table_shows_where_the_response_jumps():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=2000)
    y = 2 + x + 3 * (x > 0.62) + rng.normal(0, 0.2, len(x))
    grid = np.arange(55, 70) / 100
    bounds = fit(observed(x, y)).quantiles(grid[:, None], [0.05, 0.5, 0.95])
    assert (np.diff(bounds, axis=0) >= -1e-9).all()
    assert np.abs(bounds[:, 1] - (2 + grid + 3 * (grid > 0.62))).mean() < 0.28


def test_an_answer_is_the_same_alone_and_among_many():
    rng = np.random.default_rng(0)
    x, points = rng.random((200, 2)), rng.uniform(-1, 2, (9000, 2))
    seen = observed(x, rng.lognormal(x.sum(1), 0.2))
    many, again = fit(seen).quantiles(points, [0.1, 0.7]), fit(seen)
    for i in (0, 5000, 8999):
        assert again.quantiles(points[i], [0.7]).item() == pytest.approx(many[i, 1], 1e-9)


@pytest.mark.parametrize("count", [3, 500, 30_000])
def test_timed_rows_are_held_out_in_stretches_and_never_learnt_from(count):
    folds = Folds.of(count, timed=True)
    assert np.bincount(np.concatenate(folds.held)).max() == 1
    for learnt, held in zip(folds.learnt, folds.held, strict=True):
        assert not set(learnt) & set(held)
        assert (np.diff(np.sort(held)) > 1).sum() < 5


def test_the_solvers_agree_with_scipy():
    from scipy.optimize import isotonic_regression, nnls

    rng = np.random.default_rng(0)
    terms, target = rng.normal(size=(40, 8)), rng.normal(size=40)
    found = least_bounded(terms.T @ terms, terms.T @ target, np.ones(8, bool), np.ones(8))
    np.testing.assert_allclose(found, nnls(terms, target)[0], atol=1e-9)
    np.testing.assert_allclose(_rising(terms).T, [isotonic_regression(c).x for c in terms.T])
