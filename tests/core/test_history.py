from datetime import datetime

import numpy as np
import polars as pl
import pytest
from fleets import history, samples
from hypothesis import given
from hypothesis import strategies as st

from capcast.core.errors import CapcastError
from capcast.core.history import History
from capcast.core.runs import ranks, run_rows, stable_order
from capcast.core.time.durations import HOUR

ROWS = st.lists(
    st.tuples(
        st.sampled_from(["a", "b", "é"]),
        st.sampled_from(["cpu", "mem"]),
        st.integers(0, 6),
        st.sampled_from([0.0, 1.0, 2.5, float("nan"), float("inf"), None]),
    ),
    max_size=60,
)


def table(rows):
    schema = {"host": str, "metric": str, "time": pl.Int64, "value": float}
    return pl.DataFrame(rows, schema, orient="row").cast({"time": pl.Datetime("us")})


def rows_of(history):
    return history.to_frame().drop("unit").cast({"time": pl.Int64}).rows()


@given(ROWS)
def test_samples_are_sorted_finite_and_counted_once(rows):
    expected = sorted({row for row in rows if row[3] is not None and np.isfinite(row[3])})
    built = History.from_samples(table(rows))
    assert rows_of(built) == expected
    assert built.series.select("host", "metric").rows() == sorted({row[:2] for row in expected})


@given(ROWS, ROWS, ROWS)
def test_joining_parts_is_reading_them_as_one(first, second, third):
    joined = History.join([History.from_samples(table(rows)) for rows in (first, second, third)])
    assert rows_of(joined) == rows_of(History.from_samples(table(first + second + third)))


def test_a_series_takes_its_latest_known_facts():
    rows = samples([1, 2, 3]).with_columns(
        capacity=pl.Series([8, 16, None]), rack=pl.Series(["r1", "r2", "r3"])
    )
    series = History.from_samples(rows.reverse()).series
    assert series.select("capacity", "rack").row(0) == (16, "r3")


def test_multiples_of_one_unit_are_joined_in_their_base():
    early = History.from_samples(samples([1024, np.nan], unit="MiB"))
    late = History.from_samples(samples([2], unit="GiB", capacity=4))
    joined = History.join([early, late])
    assert joined.values.tolist() == [2**30, 2**31]
    assert joined.series.select("unit", "capacity").row(0) == ("bytes", 2**32)


def test_units_of_different_kinds_are_refused():
    with pytest.raises(CapcastError, match="used of h0 comes in % and bytes"):
        History.join([history([1], unit="%"), history([2], unit="bytes")])


def test_clock_times_are_not_joined_to_instants():
    with pytest.raises(CapcastError, match="--timezone"):
        History.join([history([1]), history([2], zone="UTC")])


def test_take_and_keep_leave_whole_series():
    fleet = history([1, 2], [3], [4, 5, 6])
    assert fleet.take(np.array([0, 2])).values.tolist() == [1, 2, 4, 5, 6]
    kept = fleet.keep(fleet.values % 3 != 0)
    assert kept.series["host"].to_list() == ["h0", "h2"]
    assert kept.offsets.tolist() == [0, 2, 4]


def test_the_history_ends_a_usual_step_after_its_last_sample():
    gappy = history([1, np.nan, np.nan, 2, 3, 4])
    assert gappy.steps.tolist() == [HOUR]
    assert gappy.end == pl.Series([datetime(2026, 6, 4)]).dt.epoch()[0]


def test_ranks_above_16_bits_sort_stably():
    rank = np.random.default_rng(0).integers(0, 2**40, 500).repeat(2)
    assert (stable_order(rank) == np.argsort(rank, kind="stable")).all()


def test_ranks_follow_the_order_of_names():
    assert ranks(pl.DataFrame({"a": list("baab"), "b": list("xyxx")})).tolist() == [2, 1, 0, 2]


def test_runs_expand_to_their_rows():
    assert run_rows(np.array([7, 0, 3]), np.array([2, 1, 3])).tolist() == [7, 8, 0, 3, 4, 5]
