import numpy as np
import pytest
from fleets import history

from capcast.core.time.durations import DAY, HOUR
from capcast.evaluation import rules
from capcast.evaluation.decisions import track_record
from capcast.evaluation.stretches import peaks_between, quantiles_between
from capcast.forecasting.classical import model_named
from capcast.settings.sizing import SizingSpec

HOURS = np.arange(24 * 28)
NOISE = np.random.default_rng(0).normal(size=(60, len(HOURS)))


def record(*rows, horizon="7d", model="linear", origins=3, **facts):
    return track_record(
        history(*rows, **facts), horizon, model_named(model), SizingSpec(), origins=origins
    )


def test_stretches_agree_with_plain_slices():
    rows = np.where(NOISE[:3] > 1, np.nan, NOISE[3:6])
    rows[1, -30:] = np.nan
    fleet = history(*rows)
    peaks = peaks_between(fleet, fleet.end + DAY * np.arange(-3, 1))
    np.testing.assert_array_equal(peaks, np.fmax.reduce(rows[:, -72:].reshape(3, 3, 24), axis=2))
    found = quantiles_between(fleet, fleet.end - 50 * HOUR, fleet.end - HOUR, 0.9)
    np.testing.assert_allclose(found, np.nanquantile(rows[:, -50:-1], 0.9, axis=1))


def test_the_rules_are_krrs_and_vpas():
    cpu, memory = rows = np.exp(NOISE[:2])
    fleet, by_peak = history(*rows), np.array([False, True])

    def fading(values, per_day):
        weights = 2 ** (np.arange(len(values)) / per_day)
        return 1.15 * np.quantile(values, 0.9, weights=weights, method="inverted_cdf")

    krr = np.quantile(cpu[-336:], 0.95), 1.15 * memory[-336:].max()
    vpa = fading(cpu[-192:], 24), fading(memory[-192:].reshape(8, 24).max(1), 1)
    np.testing.assert_allclose(rules.krr_sizes(fleet, fleet.end, by_peak), krr)
    np.testing.assert_allclose(rules.vpa_sizes(fleet, fleet.end, by_peak), vpa)


def test_on_steady_noise_the_risk_is_near_the_promise_and_headroom_sits_idle():
    result = record(*100 + NOISE)
    sizes = result.sizes().rows_by_key("rule", named=True, unique=True)
    assert result.promised_risk == pytest.approx(0.05)
    assert result.observed_risk <= 0.1
    assert (sizes["KRR"]["decisions"], sizes["KRR"]["ran_out"]) == (180, 0)
    assert sizes["KRR"]["idle_share"] == pytest.approx(1 - 1 / 1.15, abs=0.01)
    assert sizes["capcast"]["idle_share"] < 0.05


def test_rules_that_look_only_back_run_out_under_growth():
    sizes = record(*10 + HOURS / 5 + NOISE[:5]).sizes()
    assert sizes["ran_out_share"].to_list() == pytest.approx([0, 1, 1, 1], abs=0.2)


def test_alarms_are_told_apart():
    filling, flat, full = 0.16 * HOURS, 20 + NOISE[0], np.full(len(HOURS), 100)
    levelled, spiky = np.minimum(0.19 * HOURS, 96), np.where(HOURS % 100 == 50, 100, flat)
    rows = np.minimum(filling, 100), flat, full, levelled, spiky
    alarms = record(*rows, origins=1, unit="%").alarms()
    assert alarms.rows() == [("capcast", 2, 1, 0, 1), ("straight line", 1, 1, 1, 1)]


def test_too_short_to_check_is_a_result():
    result = record(NOISE[0], horizon="90d")
    assert result.too_short.startswith("too short to check")
    assert result.too_short in repr(result)
    assert all(table.is_empty() for table in (result.sizes(), result.alarms(), result.to_frame()))


def test_a_horizon_that_was_mostly_not_seen_is_not_judged():
    assert (
        record(np.where(HOURS < 520, 5, np.nan), NOISE[0]).to_frame().filter(host="h0").height == 2
    )
