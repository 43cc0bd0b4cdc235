from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
import pytest
from fleets import history, samples
from polars.testing import assert_frame_equal

import capcast
from capcast import CapcastError
from capcast.core.history import History
from capcast.core.time.durations import DAY, HOUR
from capcast.evaluation.schedule import Schedule
from capcast.evaluation.trials import LOSS_LEVELS, trials_at
from capcast.evaluation.verdict import judge
from capcast.forecasting.classical import NAMES, model_named
from capcast.forecasting.forecast import Model

HOURS = np.arange(24 * 21)


def waves(count):
    noise = np.random.default_rng(0).normal(0, 1, (count, len(HOURS)))
    return 50 + 15 * np.sin(2 * np.pi * HOURS / 24) + noise


def backtest(fleet, models=("linear",), **options):
    return capcast.backtest(
        fleet, **{"horizon": "2d", "models": models, "decisions": False} | options
    )


@dataclass(eq=False)
class Spy:
    """Passes for a model, and keeps all that the model was shown and all that it said."""

    model: Model
    seen: list = field(default_factory=list)
    name: str = "spy"

    def forecast(self, past):
        result, shown = self.model.forecast(past), past.history
        told = (
            shown.times,
            shown.values,
            shown.steps,
            past.ceilings,
            past.values,
            result.quantiles(),
        )
        self.seen.append(told)
        return result


@pytest.mark.parametrize("name", [name for name in NAMES if name != "chronos"])
def test_poisoning_the_future_changes_nothing_that_a_model_sees_or_says(name):
    clean = history(*waves(2), capacity=80.0)
    cutoff = clean.end - 2 * DAY
    poisoned = replace(
        clean,
        values=np.where(clean.times >= cutoff, 1e9, clean.values),
        series=clean.series.with_columns(capacity=2e9),
    )
    spies = [Spy(model_named(name)) for _ in range(2)]
    results = [
        backtest(fleet, [spy], origins=1, decisions=True)
        for fleet, spy in zip((clean, poisoned), spies, strict=True)
    ]
    np.testing.assert_equal(*(spy.seen for spy in spies))
    assert max(times.max() for times, *_ in spies[0].seen) == cutoff - HOUR
    assert_frame_equal(*(r.decisions.decisions.select("demand", "krr", "vpa") for r in results))
    assert (results[1].trials.filter(pl.col("failure").is_null())["absolute"] > 1e9).all()


def test_scores_are_those_worked_out_by_hand():
    values = waves(1)[0]
    values[-5] = np.nan
    past, actual = values[:-48], values[-48:]
    said = capcast.forecast(history(past), horizon="2d", model="linear")
    misses = actual[:, None] - said.quantiles(LOSS_LEVELS)[0]
    low, median, high = said.quantiles([0.25, 0.5, 0.75])[0].T
    inside = np.where(np.isnan(actual), np.nan, (low <= actual) & (actual <= high))
    expected = {
        "mae": np.nanmean(abs(actual - median)),
        "mse": np.nanmean((actual - median) ** 2),
        "mase": np.nanmean(abs(actual - median)) / abs(past[24:] - past[:-24]).mean(),
        "quantile_loss": np.nanmean(np.where(misses > 0, LOSS_LEVELS, LOSS_LEVELS - 1) * misses),
        "coverage": np.nanmean(inside),
        "coverage_to_12h": inside[:12].mean(),
    }
    row = backtest(history(values), origins=1, level=0.5).to_frame().filter(model="linear")
    assert row.select(list(expected)).row(0, named=True) == pytest.approx(expected)


def test_a_steps_peak_is_scored_on_the_hosts_own_clock():
    days = np.tile(np.r_[np.full(23, 1.0), 9.0], 40) * np.repeat(np.arange(40) % 7 + 1, 24)
    zoned = pl.col("time").dt.replace_time_zone("Asia/Kolkata")
    result = backtest(samples(days).with_columns(zoned), horizon="7d", step="1d", origins=2)
    assert result.to_frame().filter(model="seasonal-naive")["mae"][0] == pytest.approx(0, abs=1e-5)


def test_every_model_faces_the_same_trials_beside_the_baseline():
    result = backtest(history(*waves(3)), "linear,backprop,linear")
    assert sorted(result.summary()["model"]) == ["backprop", "linear", "seasonal-naive"]
    assert result.trials.group_by("host", "cutoff", "steps").len()["len"].unique().to_list() == [3]
    assert result.summary().filter(model="seasonal-naive")["relative_loss"][0] == 1


def test_a_clear_winner_is_named_and_constants_do_not_sway_it():
    fleet = history(*waves(4), np.zeros(len(HOURS)), np.full(len(HOURS), 64))
    result = backtest(fleet, ["linear", "fourier", "default"])
    assert result.summary().filter(model="default")["relative_loss"][0] < 1
    assert backtest(fleet, ["linear", "fourier"]).verdict.winner == "fourier"


def test_twins_are_within_noise_of_each_other():
    twin = replace(model_named("fourier"), name="twin", window="19d")
    verdict = backtest(history(*waves(3)), ["fourier", twin]).verdict
    assert verdict.winner is None
    assert "within noise" in str(verdict)


@pytest.mark.parametrize(("series", "cutoffs"), [(1, 8), (30, 1), (30, 8)])
def test_equal_models_seldom_have_a_winner_even_when_series_share_their_luck(series, cutoffs):
    rng = np.random.default_rng(0)
    model, host, cutoff = np.indices((2, series, cutoffs)).reshape(3, -1)
    table = pl.DataFrame({"model": model.astype(str), "host": host, "cutoff": cutoff})
    table = table.with_columns(metric=0, size=1.0, failure=None)

    def has_winner():
        shared = rng.normal(0, 0.3 * (cutoffs > 1), (2, cutoffs))[model, cutoff]
        loss = np.exp(shared + rng.normal(0, 0.3, len(model)))
        return judge(table.with_columns(loss=loss), "0").winner is not None

    assert np.mean([has_winner() for _ in range(60)]) <= 0.12


def test_a_failed_model_is_counted_as_failed_and_cannot_win():
    result = backtest(history(*waves(2) - 50), ["exponential"])
    row = result.to_frame().filter(model="exponential").row(0, named=True)
    assert (row["failed"], row["mae"], row["coverage"]) == (row["trials"], None, None)
    assert row["failure"].startswith("exponential")
    assert result.verdict.leader == "seasonal-naive"


def test_late_and_stopped_series_are_scored_where_they_can_be():
    wave = waves(1)[0]
    stopped = np.where(HOURS < 400, wave, np.nan)
    result = backtest(history(wave, wave[-120:], stopped, wave[-20:]))
    assert result.to_frame().filter(model="linear")["trials"].to_list() == [8, 2, 6]
    assert result.skipped["host"].to_list() == ["h3"]


def test_trials_of_batches_add_up_to_those_of_the_fleet():
    fleet, models = history(*waves(3), waves(1)[0][-99:]), [model_named("linear")]
    schedule = Schedule.of(fleet, "2d", "1h")
    whole, *parts = (
        trials_at(fleet.take(rows), schedule, schedule.horizons[-1], models, 0.8).drop("seconds")
        for rows in (slice(4), slice(3), slice(3, 4))
    )
    assert_frame_equal(pl.concat(parts), whole)


def test_horizons_do_not_overlap_unless_asked_and_short_ones_are_spread_out():
    fleet = history(waves(1)[0])
    weekly, hourly = (Schedule.of(fleet, length, "1h") for length in ("7d", "1h"))
    assert [fleet.end - ahead.start for ahead in weekly.horizons] == [14 * DAY, 7 * DAY]
    assert len({ahead.start % DAY for ahead in hourly.horizons}) >= 4
    assert (weekly.overlap, Schedule.of(fleet, "7d", "1h", every="1d").overlap) == (1, 7)


def test_too_long_a_horizon_is_refused_with_one_that_works():
    fleet = History.from_samples(samples(waves(1)[0]))
    with pytest.raises(CapcastError, match="a horizon of 10d can be checked"):
        backtest(fleet, horizon="30d")
    assert backtest(fleet, horizon="10d").trials.height == 2
