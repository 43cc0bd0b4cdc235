import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from fleets import samples
from hypothesis import given
from hypothesis import strategies as st

import capcast
from capcast import CapcastError
from capcast.planning.purchasing.commitments import _terms

DAY = np.r_[np.full(8, 100.0), np.full(10, 200.0), np.full(6, 400.0)]
USE = samples(np.tile(DAY, 28), metric="vms")


def commit(table=USE, **options):
    """By a model that repeats an exact cycle exactly."""
    options = {"discount": 0.4, "term": "28d", "model": "seasonal-naive"} | options
    return capcast.commit(table, **options).series


@pytest.mark.parametrize(("discount", "level"), [(0.2, 100), (0.4, 200), (0.8, 400)])
def test_the_level_is_the_quantile_at_the_discount(discount, level):
    (found,) = commit(discount=discount, rate=2)
    used = np.minimum(DAY, level).mean()
    assert (found.commit, found.loss_probability) == (level, 0)
    assert found.utilisation == pytest.approx(used / level)
    assert found.saving == pytest.approx((used - (1 - discount) * level) * 28 * 24 * 2)


@given(st.integers(0, 99), st.floats(0.05, 0.95))
def test_no_other_level_saves_more(seed, discount):
    rng = np.random.default_rng(seed)
    use, held = rng.lognormal(6, 0.5, (20, 50)), np.repeat([300.0, 0.0], 25)

    def saving(level):
        return np.minimum(use, held + level).mean() - (1 - discount) * level

    level, *_, saved, _, _ = _terms(use, held, discount, 1)
    assert saved == pytest.approx(saving(level) - saving(0))
    assert saving(level) >= max(map(saving, np.linspace(0, 2000, 200))) - 0.05


@pytest.mark.parametrize(
    ("held", "level"),
    [("150", 50), (["100", "vms@a=60"], 40), ("500", 0), ("150 until 6 June", 200)],
)
def test_what_is_held_counts_for_as_long_as_it_lasts(held, level):
    assert commit(held=held)[0].commit == level


def test_a_sum_has_a_higher_floor_than_its_parts():
    both = pl.concat([USE, samples(np.tile(500 - DAY, 28), metric="vms", host="h1")])
    assert [each.commit for each in commit(both, discount=0.2)] == [100, 100]
    assert [each.commit for each in commit(both, discount=0.2, total=True)] == [500]
    with pytest.raises(CapcastError, match="fits 2 series; name one"):
        commit(both, held="50")


def test_a_short_peak_within_the_hour_is_billed_as_its_share_of_it():
    times = pl.datetime_range(
        pl.datetime(2026, 5, 1), pl.datetime(2026, 5, 29), "15m", closed="left"
    )
    table = pl.select(time=times, host=pl.lit("a"), vms=np.tile([100, 100, 100, 500], 28 * 24))
    assert commit(table)[0].commit == 200


def test_an_uncertain_future_has_a_chance_of_loss():
    use = np.repeat([[100.0], [100.0], [100.0], [10.0]], 50, axis=1)
    assert _terms(use, np.zeros(50), 0.4, 1)[-1] == 0.25


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"discount": 40}, "such as 0.4 or 40%"),
        ({"discount": None}, "add --discount"),
        ({"term": "3y"}, "has 28d of history"),
        ({"term": "30y"}, "--term may be 10 years"),
        ({"held": "-5"}, "--held '-5': write it as 200"),
        ({"held": "vsm=5"}, "did you mean 'vms'"),
        ({"held": "5 until 2020-01-01"}, "ended before"),
        ({"held": "5 until 31 June"}, "not a date"),
        ({"table": samples(np.tile(DAY / 5, 28), unit="%")}, "not an amount"),
    ],
)
def test_a_mistake_gets_a_message(options, message):
    with pytest.raises(CapcastError, match=message):
        commit(**options)


def test_the_command_writes_json_and_points_out_missing_hours(cli):
    USE.filter(pl.col("value") > 100).write_csv("use.csv")
    done = cli("commit", "use.csv", "--discount", "40%", "--term", "7d", "--out", "c.json")
    (row,) = json.loads(Path("c.json").read_text())["series"]
    assert (row["host"], row["metric"], row["commit"] > 0) == ("a", "vms", True)
    assert "write them as 0" in done.stderr
