import numpy as np
import pytest
from fleets import history
from scipy.interpolate import CubicSpline

import capcast
from capcast import ModelOptions
from capcast.forecasting.classical.curves.least_squares import Design
from capcast.forecasting.classical.curves.shapes import Powers
from capcast.forecasting.classical.curves.smoothing import smoothed

PAST, AHEAD = 360, 24
X = np.arange(PAST + AHEAD)
EXACT = {
    "linear": 5 + 0.1 * X,
    "exponential": np.exp(1 + 0.005 * X),
    "s-curve": 100 / (np.exp(-0.015 * X + 3) + 1),
    "gaussian": 80 * np.exp(-(((X - 250) / 150) ** 2)),
    "weibull": 100 * (1 - np.exp(-(((X + 1) / 300) ** 1.5))),
    "power": 2 * (X + 1) ** 0.6,
    "polynomial": 20 - 0.1 * X + 0.0006 * X**2,
    "fourier": 30 + 0.02 * X + 5 * np.sin(np.pi * X / 6 + 1) + 7 * np.cos(np.pi * X / 84),
}


def forecast(model, *rows, hours=AHEAD, unit="%", **options):
    fleet = history(*rows, **({"unit": unit} if unit else {}))
    chosen = ModelOptions(**options)
    return capcast.forecast(fleet, horizon=f"{hours}h", step="1h", model=model, options=chosen)


def median(result):
    return result.quantiles([0.5])[..., 0]


def evaluated(equation, x):
    code = equation.removeprefix("y = ").replace("2π", "2*pi").replace("·", "*").replace("^", "**")
    return eval(code, {"exp": np.exp, "ln": np.log, "cos": np.cos, "pi": np.pi, "x": x})


@pytest.mark.parametrize("model", EXACT)
def test_a_curve_recovers_itself_through_gaps_and_shows_its_equation(model):
    values = np.where(X % 17 == 5, np.nan, EXACT[model])[:PAST]
    result = forecast(model, values)
    fit = result.details.row(0, named=True)
    np.testing.assert_allclose(median(result)[0], EXACT[model][PAST:], rtol=1e-6)
    np.testing.assert_allclose(evaluated(fit["equation"], X), EXACT[model], rtol=1e-3)
    assert fit["r_squared"] == pytest.approx(1)


@pytest.mark.parametrize("order", [1, 3, 6])
def test_a_polynomial_is_numpys(order):
    values = 500 + np.random.default_rng(order).normal(size=PAST).cumsum()
    result = forecast("polynomial", values, unit=None, order=order)
    theirs = np.polynomial.Polynomial.fit(X[:PAST], values, order)
    error = np.sqrt(((values - theirs(X[:PAST])) ** 2).sum() / (PAST - order - 1))
    np.testing.assert_allclose(median(result)[0], theirs(X[PAST:]), rtol=1e-6)
    assert result.details["standard_error"][0] == pytest.approx(error)


def test_a_spline_is_a_natural_cubic_that_leaves_in_a_straight_line():
    spline = CubicSpline(np.linspace(0, PAST, 5), [10, 30, 20, 25, 40], bc_type="natural")
    result = forecast("spline", spline(X[:PAST]))
    line = spline(PAST) + spline(PAST, 1) * np.arange(AHEAD)
    np.testing.assert_allclose(median(result)[0], line, rtol=1e-5)
    shown = result.details["equation"][0].split(" from ")[0]
    np.testing.assert_allclose(evaluated(shown, X[PAST:]), line, rtol=1e-5)


def test_an_s_curve_finds_a_ceiling_that_is_not_given_but_claims_none_without_cause():
    levelling, growing = 700 / (np.exp(-0.03 * X + 4) + 1), np.exp(0.005 * X)
    result = forecast("s-curve", levelling[:PAST], growing[:PAST], unit=None)
    np.testing.assert_allclose(median(result), [levelling[PAST:], growing[PAST:]], rtol=0.05)


def test_a_given_ceiling_is_used_unless_the_series_has_passed_it():
    curve = EXACT["s-curve"][:PAST]
    result = forecast("s-curve", curve, 2 * curve, unit=None, ceiling=100)
    assert result.details["equation"][0] == "y = 100 / (exp(-0.015·x + 3) + 1)"
    assert "above --ceiling" in result.failures[1]


@pytest.mark.parametrize("model", ["exponential", "s-curve", "weibull", "power"])
def test_a_zero_or_a_full_value_hardly_moves_a_curve(model):
    clean = 50 + np.random.default_rng(0).normal(0, 3, PAST)
    marred = clean.copy()
    marred[[100, 250]] = 0, 100
    np.testing.assert_allclose(*median(forecast(model, marred, clean)), rtol=0.05)


@pytest.mark.parametrize("model", ["s-curve", "weibull"])
def test_a_bounded_curve_that_saturates_runs_out(model):
    demand = forecast(model, EXACT[model][:PAST], hours=720).demand()
    assert demand.breach_probability(np.array([100.0]))[0] > 0.9


@pytest.mark.parametrize(
    ("model", "values", "reason"),
    [
        ("exponential", np.sin(X), "negative"),
        ("gaussian", EXACT["polynomial"], "bends up"),
        ("fourier", X[:30], "two daily"),
    ],
)
def test_a_curve_that_cannot_fit_says_so_under_its_name(model, values, reason):
    result = forecast(model, values)
    assert result.failures[0].startswith(model)
    assert reason in result.failures[0]
    assert result.details["equation"][0] is None
    assert result.to_frame().is_empty()


def test_a_window_forgets_what_came_before_it():
    values = np.r_[np.full(200, 90), 10 + 0.5 * np.arange(48)]
    assert forecast("linear", values, window="2d").details["equation"][0] == "y = 0.5·x + 10"


def test_a_constant_has_a_plain_equation_and_no_correlation():
    fit = forecast("gaussian", np.full(PAST, 64)).details.row(0, named=True)
    assert fit["equation"] == "y = exp(0·x^2 + 0·x + 4.158883)"
    assert (fit["correlation"], fit["standard_error"]) == (None, 0)


def test_smoothing_is_a_centred_mean_that_keeps_gaps():
    values = np.array([[np.nan, 1, 2, 9, np.nan, 5, 7]])
    np.testing.assert_allclose(smoothed(values, 3), [[np.nan, 1, 4, 5.5, np.nan, 6, 7]])


def test_smoothing_changes_the_fit_but_does_not_narrow_the_interval():
    values = np.exp(np.random.default_rng(0).normal(1, 0.7, PAST))
    plain, smooth = (forecast("exponential", values, **o) for o in ({}, {"smooth": "12h"}))
    assert median(smooth).mean() > 1.1 * median(plain).mean()
    assert np.ptp(smooth.quantiles()[0, 0]) > 0.9 * np.ptp(plain.quantiles()[0, 0])


def test_the_kernels_agree_with_plain_matrix_algebra():
    rng, span = np.random.default_rng(1), np.array([40])
    seen = np.r_[True, rng.random(39) < 0.7]
    values, table = (
        np.where(seen, rng.normal(size=40), np.nan),
        Powers(2).table(0 * span, 40, span, 1),
    )
    design = Design.of(seen[None], span, table, 0 * span)
    terms, ages = table[0].T[seen], np.arange(40)[::-1][seen]
    solver, walk = np.linalg.pinv(terms), np.minimum.outer(ages, ages)
    np.testing.assert_allclose(design.solve(values[None])[0], solver @ values[seen], atol=1e-8)
    np.testing.assert_allclose(design.walk_covariance[0], solver @ walk @ solver.T, atol=1e-6)
    np.testing.assert_allclose(design.walk_residue, np.trace(walk - terms @ solver @ walk))


@pytest.mark.parametrize("model", ["linear", "seasonal-naive", "backprop"])
@pytest.mark.parametrize("kind", ["noise", "spikes", "walk"])
def test_intervals_and_peaks_hold_whether_use_is_noisy_spiky_or_wandering(model, kind):
    rng, shape = np.random.default_rng(0), (150, PAST + 72)
    moves = {"noise": rng.normal(size=shape), "spikes": rng.lognormal(size=shape)}
    rows = 100 + moves.get(kind, moves["noise"].cumsum(1))
    result = forecast(model, *rows[:, :PAST], hours=72, unit=None)
    rows = rows[[int(host[1:]) for host in result.series["host"]]]
    low, high = np.moveaxis(result.quantiles([0.1, 0.9]), 2, 0)
    assert 0.7 < ((low <= rows[:, PAST:]) & (rows[:, PAST:] <= high)).mean() < 0.9
    assert (rows[:, PAST:].max(1) > result.demand().size(0.05)).mean() < 0.13
