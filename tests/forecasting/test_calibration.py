import numpy as np
from fleets import history

import capcast
from capcast.forecasting.default.calibration import Calibration
from capcast.forecasting.default.model import DefaultModel
from capcast.forecasting.fitting import fit
from capcast.forecasting.levels import LOGITS


def logits_from(fell_at):
    return np.array(Calibration.of(np.array([fell_at, fell_at])).logits[0])


def test_forecasts_that_were_right_are_left_nearly_alone():
    uniform = np.linspace(0, 1, 4002)[1:-1].reshape(4, -1)
    np.testing.assert_allclose(logits_from(uniform), LOGITS, atol=0.15)


def test_more_evidence_moves_the_levels_further():
    few, many = (logits_from(np.full((4, count), 0.97))[7] for count in (2, 200))
    assert 0 < few < many


def test_no_evidence_changes_nothing():
    assert Calibration.of(np.full((2, 3, 5), np.nan)) == Calibration()


def test_a_fleet_full_of_surprises_runs_out_less_often_once_calibrated():
    rng, weeks = np.random.default_rng(0), 8
    jumps = np.exp(0.5 * (rng.random((250, weeks)) < 0.12).cumsum(1))
    use = jumps.repeat(168, axis=1) * rng.normal(50, 1, (250, 168 * weeks))
    forecast = capcast.forecast(history(*use[:, :-168]), horizon="7d")
    as_shipped = fit(forecast.past.history, forecast.past.horizon, DefaultModel())
    rows = [int(host[1:]) for host in forecast.series["host"]]
    peaks = use[rows, -168:].max(1)
    short, was_short = ((peaks > f.demand().size(0.05)).mean() for f in (forecast, as_shipped))
    assert short < was_short
