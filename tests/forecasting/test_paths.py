import numpy as np
import pytest
from fleets import history
from scipy.stats import norm

from capcast.forecasting.distributions import FromQuantiles
from capcast.forecasting.forecast import Forecast
from capcast.forecasting.grid import Grid
from capcast.forecasting.horizon import Horizon
from capcast.forecasting.levels import LEVELS, quantiles_at
from capcast.forecasting.sampling import paths
from capcast.forecasting.sampling.times import Sampler

rng = np.random.default_rng(0)
NORMAL = 100 + norm.ppf(LEVELS)


def grid_of(*rows, length="7d", step="1h"):
    past = history(*rows, step=step)
    return Grid.of(past, Horizon.of(past.end, length, "1h"))


def table(past, quantiles=NORMAL):
    return np.broadcast_to(quantiles, (len(past), past.horizon.steps, len(LEVELS)))


def moments_of(past, quantiles, count=20_000):
    at_levels = FromQuantiles(past, lambda rows: table(past, quantiles)[rows])
    sampler = Sampler.of(Forecast("given", past, at_levels))
    moments = sampler.sample_times(count, seed=0)
    return sampler.read(np.arange(len(past)), moments), sampler.steps[moments.draws.steps]


@pytest.mark.parametrize("row", [rng.gamma(2, size=700), np.ones(700), rng.random(30)])
def test_paths_keep_the_marginals(row):
    past = grid_of(row)
    drawn = paths.draw(past, table(past), 600, seed=1)
    under = (drawn[..., None] <= NORMAL).mean((0, 1, 2))
    assert under == pytest.approx(LEVELS, abs=0.015)
    assert 1 - under[-1] == pytest.approx(0.002, rel=0.5)


def test_the_kernel_agrees_with_numpy():
    past = grid_of(*rng.random((2, 672)))
    quantiles = table(past) * np.linspace(1, 3, 168)[:, None]
    replay = paths.Replay.of(past.series, past.values, quantiles, 24)
    steps, path, columns = rng.integers([168, 20, 672], size=(500, 3), dtype=np.int32).T.copy()
    draws = paths.Draws.of(steps, path, 672, rng)

    def scores(columns, within):
        cell = 2**15 // 672
        return norm.ppf((replay.ranks[:, columns] * cell + within + 0.5) / (672 * cell))

    drifts = 0.1**0.5 * draws.shared_drift + 0.9**0.5 * scores(
        draws.drift_columns, draws.drift_within
    )
    lasting = replay.lasting[:, steps]
    mixed = (1 - lasting) ** 0.5 * scores(columns, draws.within) + lasting**0.5 * drifts[:, path]
    slow = quantiles_at(quantiles[:, steps], norm.cdf(mixed)[..., None])[..., 0]
    assert replay.read(draws, columns[None]) == pytest.approx(slow, abs=0.01)


def test_paths_move_together_as_the_pasts_did_even_over_shared_gaps():
    common = rng.normal(size=400)
    common[100:200] = np.nan
    past = grid_of(10 + common, 20 + 2 * common, 10 - common, rng.random(400))
    together = np.corrcoef(paths.draw(past, table(past), 100, seed=0).reshape(4, -1))[0]
    assert together[1] > 0.95 and together[2] < -0.85 and abs(together[3]) < 0.15


def test_a_series_paths_do_not_depend_on_its_batch():
    past = grid_of(rng.random(900), np.ones(50), rng.random(300))
    whole = paths.draw(past, table(past), 20, seed=3)
    for row in range(3):
        alone = Grid.of(past.history.take(slice(row, row + 1)), past.horizon)
        assert (paths.draw(alone, table(alone), 20, seed=3)[0] == whole[row]).all()


def test_a_gap_borrows_the_same_time_of_another_week_or_day():
    recent = np.ones((2, 336))
    recent[0, :168] = recent[1, :300] = np.nan
    lent = paths.stand_ins(recent, 24)
    assert (lent[0] == np.tile(np.arange(168, 336), 2)).all()
    assert (lent[1] >= 300).all() and (lent[1] % 24 == np.arange(336) % 24).all()


def test_brief_spikes_in_one_hour_add_up_only_if_they_met():
    minute = np.arange(14 * 288) % 12
    past = grid_of(100.0 * (minute == 0), 100.0 * (minute == 0), 100.0 * (minute == 6), step="5m")
    use, _ = moments_of(past, np.full(len(LEVELS), 100.0))
    assert (use[0] + use[1] > 150).mean() == pytest.approx(1 / 12, abs=0.01)
    assert (use[0] + use[2]).max() == pytest.approx(100)


def test_episodes_that_never_met_may_meet_but_day_and_night_do_not():
    day, hour = np.divmod(np.arange(14 * 24), 24)
    rows = [day == 4, day == 5, hour < 6, hour > 12]
    use, _ = moments_of(grid_of(*(100.0 * row for row in rows)), np.zeros(len(LEVELS)))
    assert 0.001 < (use[0] + use[1] > 150).mean() < 0.05
    assert (use[2] + use[3]).max() == pytest.approx(100)


def test_a_wild_tail_stops_near_the_record_but_growth_does_not():
    past = grid_of(50 + rng.random(400))
    wild = np.r_[np.linspace(50, 51, len(LEVELS) - 1), 5000]
    assert moments_of(past, wild)[0].max() < 55
    assert np.median(moments_of(past, NORMAL)[0]) == pytest.approx(100, abs=1)


def test_a_bursty_series_grows_as_its_forecast_does():
    past = grid_of(100.0 * (rng.random(400) < 0.3), length="28d")
    use, steps = moments_of(past, 100 * LEVELS * np.linspace(1, 2, 672)[:, None])
    assert use[0, steps < 168].max() == pytest.approx(100)
    assert use[0, steps > 600].max() > 160
