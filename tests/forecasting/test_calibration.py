import numpy as np
import polars as pl
import pytest
from fleets import history, samples
from hypothesis import given
from hypothesis import strategies as st

import capcast
from capcast.core.history import History
from capcast.forecasting.default.calibration import Calibration
from capcast.forecasting.default.model import DefaultModel
from capcast.forecasting.default.peers import Peers
from capcast.forecasting.fitting import fit
from capcast.forecasting.levels import LEVELS, MEDIAN

WEEK = 168


def sizes_with_and_without(past, horizon="7d"):
    """By host number."""
    forecast = capcast.forecast(past, horizon=horizon)
    as_shipped = fit(forecast.past.history, forecast.past.horizon, DefaultModel())
    order = np.argsort([int(host[1:]) for host in forecast.series["host"]])
    return [each.demand().size(0.05)[order] for each in (forecast, as_shipped)]


def waking_fleet(count=120, weeks=6):
    """Machines idle at 2, and each week a tenth of those still idle begin to peak at 90."""
    rng = np.random.default_rng(0)
    awake = (rng.random((count, weeks)) < 0.1).cumsum(1).repeat(WEEK, axis=1) > 0
    busy = awake & (rng.random(awake.shape) < 0.1)
    return np.where(busy, 90, 2) * rng.normal(1, 0.02, awake.shape), ~awake[:, -1]


@given(st.integers(0, 1000), st.floats(-0.9, 1.5), st.floats(0, 4))
def test_corrected_quantiles_stay_in_order_and_leave_the_lower_half_alone(seed, stretch, leap):
    rng = np.random.default_rng(seed)
    use = rng.normal(1, 1, (10, 48)) * rng.lognormal(0, 2, (10, 1))
    past = capcast.forecast(history(*use), horizon="1d", model="linear").past
    calibration = Calibration(np.array([[stretch, leap]] * 2), peers=Peers.of(past), length=12)
    highs = np.sort(rng.normal(1, 3, (10, 2, len(LEVELS))))
    found = calibration.applied(past, highs, np.array([6, 24]), rng.uniform(0, 3, 10))
    np.testing.assert_array_equal(found[..., : MEDIAN + 1], highs[..., : MEDIAN + 1])
    assert (np.diff(found) > -1e-9).all()


def test_a_fleet_full_of_surprises_runs_out_less_often_once_calibrated():
    rng, weeks = np.random.default_rng(0), 8
    jumps = np.exp(0.5 * (rng.random((250, weeks)) < 0.12).cumsum(1))
    use = jumps.repeat(WEEK, axis=1) * rng.normal(50, 1, (250, WEEK * weeks))
    peaks = use[:, -WEEK:].max(1)
    sizes, as_shipped = sizes_with_and_without(history(*use[:, :-WEEK]))
    assert (peaks > sizes).mean() < 0.7 * (peaks > as_shipped).mean()


def test_a_calm_fleet_gets_tighter_sizes_that_still_hold():
    use = np.random.default_rng(0).normal(50, 3, (200, 7 * WEEK))
    sizes, as_shipped = sizes_with_and_without(history(*use[:, :-WEEK]))
    assert sizes.mean() < as_shipped.mean()
    assert (use[:, -WEEK:].max(1) > sizes).mean() < 0.08


def test_idle_machines_get_room_to_wake_where_their_peers_did():
    use, idle = waking_fleet()
    sizes, as_shipped = sizes_with_and_without(history(*use))
    assert np.median(sizes[idle]) > 3 * np.median(as_shipped[idle])
    assert np.median(sizes[~idle]) < 1.3 * np.median(as_shipped[~idle])


def test_small_machines_that_never_leapt_get_no_room_for_it():
    rng = np.random.default_rng(0)
    use = np.geomspace(1, 1000, 100)[:, None] * rng.normal(1, 0.02, (100, 6 * WEEK))
    sizes, _ = sizes_with_and_without(history(*use))
    assert (sizes < 1.15 * use.max(1)).all()


def test_a_series_does_not_leap_toward_another_metric():
    use, idle = waking_fleet()
    tables = [samples(row, host=f"h{i}") for i, row in enumerate(use)]
    other = samples(use[idle][0], host=f"h{len(use)}", metric="queue")
    sizes, _ = sizes_with_and_without(History.from_samples(pl.concat([*tables, other])))
    assert sizes[-1] < sizes[:-1][idle][0] / 2


def test_a_constant_is_left_alone_in_a_restless_fleet():
    use, _ = waking_fleet()
    sizes, as_shipped = sizes_with_and_without(history(np.full(WEEK, 7.0), np.zeros(WEEK), *use))
    np.testing.assert_array_equal(sizes[:2], as_shipped[:2])


def test_a_horizon_too_short_to_backtest_changes_nothing():
    use = np.random.default_rng(0).lognormal(size=(20, 100))
    np.testing.assert_allclose(*sizes_with_and_without(history(*use), "5h"), equal_nan=False)


def test_one_series_barely_corrects_itself():
    use = np.repeat([30, 30, 55], 3 * WEEK) + np.random.default_rng(0).normal(0, 0.2, 9 * WEEK)
    np.testing.assert_allclose(*sizes_with_and_without(history(use), "60d"), rtol=0.05)


@pytest.mark.parametrize("factor", [2.0**30, 2.0**-20])
def test_rescaling_the_fleet_rescales_its_sizes(factor):
    use, _ = waking_fleet(count=30)
    plain, scaled = (sizes_with_and_without(history(*use * f))[0] for f in (1, factor))
    np.testing.assert_allclose(scaled, factor * plain, rtol=1e-4)
