"""However a fleet is cut up, it gives the answers that it gives whole."""

import tracemalloc
from datetime import datetime

import numpy as np
import polars as pl
import pytest
from fleets import read_fleet
from polars.testing import assert_frame_equal

import capcast
from capcast.api.forecasting import forecast_fleet
from capcast.runtime import fleet as fleets
from capcast.runtime import local
from capcast.settings.forecast import ForecastSpec
from capcast.sources.shards import csv, parquet

host, metric, time, value = map(pl.col, ("host", "metric", "time", "value"))
LAST = host == "h9"


@pytest.fixture
def in_shards(tmp_path, monkeypatch):
    """Save a table as Parquet that counts as large, and whose shards all go to disk."""

    def save(table, **how):
        monkeypatch.setattr(parquet, "SHARD_CELLS", 3_000 if how.pop("tiny", False) else 12_000)
        monkeypatch.setattr(parquet, "_SAMPLE_CELLS", 5_000)
        monkeypatch.setattr(local, "MEMORY", 0)
        table.write_parquet(path := tmp_path / "fleet.parquet", **how)
        return path

    return save


def assert_same_history(ours, theirs):
    assert_frame_equal(ours.series, theirs.series, check_column_order=False)
    assert_frame_equal(ours.to_frame(), theirs.to_frame())


def assert_close(ours, theirs):
    assert_frame_equal(ours, theirs, rel_tol=1e-4, abs_tol=1e-6)


def with_stray(table):
    return pl.concat([table, table.tail(1).with_columns(time=datetime(2099, 1, 1))])


SHAPES = {
    "by host": lambda t: t,
    "by time": lambda t: t.sort("time"),
    "shuffled": lambda t: t.sample(fraction=1, shuffle=True, seed=0),
    "categories": lambda t: t.with_columns(host.cast(pl.Categorical)),
    "numbered hosts": lambda t: t.with_columns(host.str.slice(1).cast(pl.Int32)),
    "zoned": lambda t: t.with_columns(time.dt.replace_time_zone("Europe/Berlin")),
    "a stray date": with_stray,
    "rows without a host": lambda t: t.with_columns(
        pl.when(~LAST | (time.dt.hour() > 0)).then(host)
    ),
    "a host respelt": lambda t: t.with_columns(
        pl.when(LAST, time.dt.day() == 1).then(pl.lit("H9 ")).otherwise(host).alias("host")
    ).sort("host"),
    "a metric respelt": lambda t: t.with_columns(
        pl.when(LAST).then(metric.str.to_uppercase()).otherwise(metric)
    ),
    "a column that only a late host fills": lambda t: t.sort("host").with_columns(
        capacity=pl.when(LAST).then(500.0)
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_shards_are_read_as_the_whole_is(table, in_shards, shape):
    table = SHAPES[shape](table)
    fleet = read_fleet(in_shards(table, tiny=shape in ("by time", "shuffled")))
    assert len(fleet.parts) > 2
    assert_same_history(fleet.whole(), whole := capcast.read(table))
    assert (fleet.end, fleet.steps.tolist()) == (whole.end, whole.steps.tolist())


@pytest.mark.parametrize(
    ("edit", "is_plain"),
    [
        (lambda text: text, True),
        (lambda text: text.replace("\n", "\r\n"), True),
        (lambda text: "Capacity report\n" + text, False),
        (lambda text: text.replace(",", ";"), False),
        (lambda text: text + text.partition("\n")[0] + "\n", False),
        (lambda text: text[:-1] + ",one cell too many\n", False),
    ],
)
def test_a_large_csv_is_read_as_a_small_one(table, in_shards, monkeypatch, edit, is_plain):
    path = in_shards(table).with_suffix(".csv")
    path.write_bytes(edit(table.write_csv()).encode())
    whole = capcast.read(path)
    monkeypatch.setattr(csv, "LARGE_BYTES", 0)
    fleet = read_fleet(path)
    assert (len(fleet.parts) > 2) == is_plain
    assert_same_history(fleet.whole(), whole)


@pytest.mark.parametrize("by", ["host", "day"])
def test_partitioned_folders_are_read_in_shards(table, in_shards, by):
    table = table.with_columns(day=time.dt.day())
    fleet = read_fleet(in_shards(table, partition_by=by, tiny=True))
    assert len(fleet.parts) > 2
    assert_same_history(fleet.whole(), capcast.read(table))


def test_choices_are_made_for_the_whole_fleet(table, in_shards):
    options = {
        "host": "h7,h2*",
        "metric": "disk",
        "since": "4d",
        "exclude": "2026-06-02..2026-06-02",
    }
    assert_same_history(capcast.read(in_shards(table), **options), capcast.read(table, **options))
    with pytest.raises(capcast.CapcastError, match="no host is named 'db'"):
        capcast.read(in_shards(table), host="db")


def test_a_column_that_names_series_only_of_a_late_host_is_heeded(table, in_shards):
    table = table.with_columns(side=pl.lit("a"))
    table = pl.concat([table, table.filter(LAST).with_columns(value * 0.5, side=pl.lit("b"))])
    assert_same_history(capcast.read(in_shards(table.sort("host"))), capcast.read(table))


def test_a_note_names_the_row_in_the_file(table, in_shards):
    table = table.with_columns(pl.when(pl.int_range(pl.len()) != 9_000).then(value))
    assert "skipped 1 row without a value: line 9001" in read_fleet(in_shards(table)).notes[0]


def test_a_damaged_file_is_refused(table, in_shards):
    path = in_shards(table)
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(capcast.CapcastError, match=r"fleet\.parquet: is damaged"):
        read_fleet(path)


def test_a_full_temporary_folder_is_named(table, in_shards, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(in_shards(table).parent / "absent"))
    with pytest.raises(capcast.CapcastError, match="set TMPDIR"):
        read_fleet(in_shards(table))


def test_a_fleet_in_shards_holds_no_samples_in_memory(table, in_shards):
    longer = pl.concat(table.with_columns(time - pl.duration(days=10 * i)) for i in range(8))
    read_fleet(path := in_shards(longer))
    tracemalloc.start()
    fleet = read_fleet(path)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 0.25 * 16 * fleet.counts.sum()


@pytest.mark.parametrize(
    "options", [{}, {"pool_by": "pool", "spare": 1}, {"scenarios": "disk@h1*=+20%"}]
)
def test_plans_do_not_depend_on_batches(table, in_shards, monkeypatch, options):
    def planned(source):
        plan = capcast.plan(source, horizon="14d", limit="disk=70", **options)
        return next(iter(plan.scenarios.values()), plan).to_frame().sort("host", "metric")

    whole = planned(table)
    monkeypatch.setattr(fleets, "MOST_SERIES", 7)
    assert_close(planned(in_shards(table)), whole)


@pytest.mark.parametrize("model", ["default", "backprop"])
def test_forecasts_do_not_depend_on_batches(table, in_shards, monkeypatch, model):
    monkeypatch.setattr("capcast.forecasting.batched.MOST_ROWS", 2_000)
    whole = capcast.forecast(table, horizon="1d", model=model)
    batched = forecast_fleet(read_fleet(in_shards(table)), ForecastSpec(horizon="1d", model=model))
    frame, details = batched.tables()
    assert_close(frame.collect(), whole.to_frame())
    assert details["failure"].equals(whole.failures)


def test_backtests_do_not_depend_on_batches(table, in_shards):
    whole = capcast.backtest(table, horizon="1d", models="default", origins=2)
    batched = capcast.backtest(in_shards(table), horizon="1d", models="default", origins=2)
    assert_close(batched.to_frame(), whole.to_frame())
    assert_close(batched.decisions.to_frame(), whole.decisions.to_frame())


def test_each_batch_gets_its_own_rows_of_a_table(table, in_shards):
    fleet, told = read_fleet(in_shards(table)).take(np.arange(0, 48, 5)), []
    batches = fleet.map(
        lambda batch, rows: (batch.series, rows), fleet.series, progress=lambda *n: told.append(n)
    )
    assert all(series.equals(rows) for series, rows in batches)
    assert sum(len(rows) for _, rows in batches) == len(fleet)
    assert told == [(done, len(batches)) for done in range(len(batches) + 1)]
