"""Advice on shapes whose future is plain to see. Time `t` is in days, 0 where the history ends."""

import numpy as np
import polars as pl
import pytest
from fleets import NOW, history

import capcast

SEEDS = range(4)


def advice(shape, days, limit, horizon="90d", noise=0.3, step="1h", metric="disk_gib"):
    """The plans of one shape under several seeds of noise."""
    each = {"5m": 288, "1h": 24, "1d": 1}[step]
    t = np.arange(-round(days * each), 0) / each
    rows = [shape(t) + np.random.default_rng(s).normal(0, noise, len(t)) for s in SEEDS]
    past = history(*rows, step=step, metric=metric)
    return list(capcast.plan(past, horizon=horizon, limits={metric: limit}).series)


def days_until(moment):
    return (moment - NOW).total_seconds() / 86400


@pytest.mark.parametrize(("filled", "left"), [(6, 3), (12, 8), (20, 0.25), (60, 40), (150, 100)])
@pytest.mark.parametrize("step", ["5m", "1h"])
def test_a_fill_in_progress_is_dated(filled, left, step):
    def shape(t):
        return 200 + 300 * (24 * t + filled).clip(0) / (filled + left)

    for each in advice(shape, 25, 500, step=step):
        assert each.status == "at_risk"
        assert 24 * days_until(each.run_out.likely) == pytest.approx(left, rel=0.5, abs=1.5)


def dump(t, starts=0.5):
    """Written for two hours from that time of day, and shipped six hours later."""
    hours = 24 * ((t - starts) % 1)
    return 120 * (hours / 2).clip(max=1) * (hours < 8)


@pytest.mark.parametrize(("filled", "left"), [(4, 4), (40, 60)])
def test_a_nightly_dump_does_not_hide_a_fill(filled, left):
    def shape(t):
        return 200 + dump(t, 0.3) + 300 * (24 * t + filled).clip(0) / (filled + left)

    hours = np.arange(1, 120)
    full = hours[shape(hours / 24) >= 500][0]
    for each in advice(shape, 25, 500, step="5m"):
        assert each.status == "at_risk"
        assert 24 * days_until(each.run_out.likely) == pytest.approx(full, rel=0.6)


CALM = {
    "a dump that began an hour early": lambda t: 300 + dump(t, np.where(t > -0.3, 0.95, 0.99)),
    "a dump each night": lambda t: 300 + 120 * (t % 1 < 0.15),
    "a dump that is under way": lambda t: (
        300 + 120 * ((t + 0.2) % 1 / 0.25) * ((t + 0.2) % 1 < 0.25)
    ),
    "cleaned every three days": lambda t: 280 + 50 * (t % 3),
    "cleaned every twenty days": lambda t: 200 + 11 * ((t + 15) % 20),
    "nearly full, and still": lambda t: 470 + 0 * t,
    "a step last month": lambda t: np.where(t < -25, 200, 400),
}


@pytest.mark.parametrize("name", CALM)
def test_a_surprise_never_buys_capacity(name):
    for each in advice(CALM[name], 65, 500):
        assert each.status in ("ok", "watch")
        assert each.shortfall is None


def test_peaks_that_vary_but_stay_well_short_of_the_limit_buy_nothing():
    def shape(t):
        heights = 57 * np.random.default_rng(2).random(60).repeat(24) ** 3
        return 2 + heights * (t % 1 < 0.1)

    for each in advice(shape, 60, 64, horizon="30d", metric="memory_gib"):
        assert (each.status, each.shortfall) == ("watch", None)


def test_a_series_to_watch_keeps_what_it_has_and_raises_no_alarm(cli, tmp_path):
    values = 49 + np.random.default_rng(0).normal(0, 0.05, 24 * 60)
    past = history(values, metric="memory_gib")
    plan = capcast.plan(past, horizon="1y", limits={"memory_gib": 50}, prices="memory_gib=8,40,1w")
    (each,) = plan.series
    assert (each.status, each.size, each.shortfall, each.surplus) == ("watch", 50, None, None)
    assert each.breach_probability > each.risk
    assert "no precedent" in each.reason
    assert not plan.orders


def test_growth_over_years_is_sized_near_its_line():
    def shape(t):
        return (600 + 0.6 * t) * np.where(t % 7 < 2, 0.75, 1)

    for each in advice(shape, 700, 720, "1y", noise=6, step="1d", metric="vm_count"):
        assert days_until(each.run_out.likely) == pytest.approx(180, rel=0.3)
        assert 820 < each.demand < 1100
        assert each.parts.growth == pytest.approx(0.6 * 365, rel=0.3)


@pytest.mark.parametrize("step", ["1h", "1d"])
def test_a_yearly_peak_is_foreseen(step):
    def shape(t):
        return 100 + 120 * (np.abs(t % 365 - 62) < 3)

    for each in advice(shape, 735, 180, noise=3, step=step, metric="requests"):
        assert each.status == "at_risk"
        assert days_until(each.run_out.likely) == pytest.approx(59, abs=7)
        assert each.parts.season > 60


def test_saturation_on_most_days_is_over_even_in_a_quiet_hour():
    def shape(t):
        return np.where((np.abs(t % 1 - 0.5) < 0.1) & (t % 7 > 2), 99.8, 30)

    for each in advice(shape, 28, 100, noise=0, metric="cpu_pct"):
        assert each.status == "over"
        assert each.shortfall > 0


def test_a_young_series_that_is_full_is_over():
    for each in advice(lambda t: 500 + 0 * t, 0.2, 500, noise=0):
        assert (each.status, each.demand) == ("over", None)


STRAYS = {
    "failed readings": lambda t, use: np.where(np.round(24 * t) % 61 == 30, 0, use),
    "cut short": lambda t, use: np.where(t == t[-1], 3, use),
    "an impossible value": lambda t, use: np.where(t == t[-200], 2.0**63, use),
}


@pytest.mark.parametrize("name", STRAYS)
def test_stray_samples_are_named_and_do_not_steer_the_answer(name):
    t = np.arange(-50 * 24, 0) / 24
    use = 380 + 2 * t + np.random.default_rng(0).normal(0, 0.5, len(t))
    past = history(use, STRAYS[name](t, use), metric="disk_gib")
    plan = capcast.plan(past, limits={"disk_gib": 500})
    clean, spoilt = plan["h0", "disk_gib"], plan["h1", "disk_gib"]
    assert spoilt.demand == pytest.approx(clean.demand, rel=0.02)
    assert abs(days_until(spoilt.run_out.likely) - days_until(clean.run_out.likely)) < 2
    assert name in spoilt.reason


@pytest.mark.parametrize(
    "shape",
    [lambda t: 100 * (t % 7 >= 2), lambda t: 1 + 5000 * (t == -9), lambda t: 60 * (t % 1 > 0)],
)
def test_real_lulls_and_bursts_are_no_strays(shape):
    for each in advice(shape, 40, 8000, noise=0, metric="cpu_mhz"):
        assert "left out" not in each.reason


@pytest.mark.parametrize(
    ("seen", "note"),
    [
        (pl.col("time").dt.weekday() < 6, "weekends were never observed"),
        (pl.col("time").dt.hour() >= 8, "never observed from 00:00 to 08:00"),
    ],
)
def test_times_never_observed_get_a_note(seen, note):
    table = history(np.random.default_rng(0).normal(50, 2, 24 * 30)).to_frame()
    assert note in capcast.plan(table.filter(seen)).series[0].reason
    assert "observed" not in capcast.plan(table).series[0].reason


@pytest.fixture(scope="module")
def machines():
    """Mostly idle, with jobs and bursts."""
    rng, hours = np.random.default_rng(0), np.arange(24 * 50)
    bursts = rng.lognormal(1, 1, (60, len(hours))) * (rng.random((60, len(hours))) < 0.02)
    jobs = rng.lognormal(0, 1, (60, 1)) * ((hours + rng.integers(24, size=(60, 1))) % 24 < 3)
    return rng.lognormal(-2, 0.3, bursts.shape) + bursts + jobs


def test_the_parts_add_up_to_the_size(machines):
    past = history(*machines, metric="memory_gib")
    for each in capcast.plan(past, limits={"memory_gib": 64}, target=0.8).series:
        parts = vars(each.parts).values()
        assert sum(parts) == pytest.approx(each.size)
        assert min(parts) >= -1e-9


def test_one_more_hour_rarely_moves_a_size(machines):
    sizes = np.array(
        [
            capcast.forecast(history(*machines[:, :-hours]), horizon="30d").demand().size(0.05)
            for hours in range(1, 9)
        ]
    )
    assert (np.abs(sizes[1:] / sizes[:-1] - 1) > 0.05).mean() < 0.03


def test_a_size_depends_on_neither_company_nor_step(machines):
    early = np.r_[machines[0, :-5], [np.nan] * 5]  # the fleet's history ends later than its own
    alone, among = (history(early, *others) for others in ([], machines[1:]))
    sizes = [
        capcast.forecast(past, horizon="30d", step=step).demand().size(0.05)[0]
        for past, step in [(alone, "1h"), (among, "1h"), (among, "1d")]
    ]
    assert sizes == pytest.approx([sizes[0]] * 3, rel=1e-6)


def test_a_months_peak_is_the_same_in_a_plan_for_a_year(machines):
    month, year = (
        capcast.forecast(history(*machines), horizon=h, step="1h").demand() for h in ("28d", "1y")
    )
    np.testing.assert_allclose(
        month.quantiles, year.quantiles[:, : len(month.knots)], rtol=1e-4, atol=1e-4
    )


def test_an_idle_machine_keeps_more_the_larger_it_is_and_its_advised_size_then_holds(machines):
    past = history(*machines[:20], metric="memory_gib")
    small, large = (
        capcast.plan(past, limits={"memory_gib": size}).to_frame().sort("host")
        for size in (256, 1024)
    )
    assert (large["demand"] >= small["demand"]).all()
    resized = capcast.plan(past, limits=large.select("host", "metric", limit="size"))
    assert resized.counts["ok"] == 20
