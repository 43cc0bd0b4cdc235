import numpy as np
import polars as pl
from fleets import history, samples
from hypothesis import given
from hypothesis import strategies as st

import capcast
from capcast.core.history import History
from capcast.core.time.durations import DAY, HOUR
from capcast.forecasting.sketches import BAND_LEVELS, peak_places, sketches


@given(st.integers(0, 10_000), st.integers(1, 20_000))
def test_thinning_keeps_real_samples_and_the_peak(seed, count):
    values = np.random.default_rng(seed).pareto(2, count)
    (sketch,) = sketches(history(values, step="5m"), 100)
    assert len(sketch.values) <= 102
    assert sketch.values.max() == values.max()
    assert np.isin(sketch.values, values).all()
    assert (np.diff(sketch.times) > 0).all()


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(-3, 3)), min_size=1))
def test_each_stretch_keeps_its_first_highest(pairs):
    times, values = np.array(sorted(pairs)).T
    slow = [
        max(np.flatnonzero(times // 7 == k), key=values.__getitem__) for k in np.unique(times // 7)
    ]
    assert peak_places(times, values, 7).tolist() == slow


def test_a_gap_breaks_the_line_and_is_no_zero():
    values = np.full(2000, 5.0)
    values[500:600] = np.nan
    (sketch,) = sketches(history(values), 100)
    assert np.diff(sketch.gaps).tolist() == [[101 * HOUR]]
    assert np.isnan(sketch.values).sum() == 1
    assert np.nanmin(sketch.values) == 5


def test_older_and_coarser_samples_are_no_gaps():
    old = samples(np.ones(30), step="1d").with_columns(pl.col("time").dt.offset_by("-5d"))
    (sketch,) = sketches(History.from_samples(pl.concat([old, samples(np.ones(144))])))
    assert not len(sketch.gaps)


def test_times_are_on_the_hosts_clock():
    utc, tokyo = (sketches(history(np.ones(9), zone=zone))[0] for zone in ("UTC", "Asia/Tokyo"))
    assert (tokyo.times - utc.times == 9 * HOUR).all()


def test_thinned_bands_keep_each_days_high():
    forecast = capcast.forecast(history(10 + np.sin(np.arange(672) * np.pi / 12)), horizon="20d")
    bands = sketches(forecast)[0].bands
    assert bands.width == DAY
    assert (bands.values[:-1] == forecast.quantiles(BAND_LEVELS).reshape(20, 24, -1).max(1)).all()
