import fcntl
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from fleets import history, samples
from hypothesis import given
from hypothesis import strategies as st

import capcast
from capcast import CapcastError
from capcast.core.history import History
from capcast.core.time.durations import DAY, SECOND
from capcast.runtime.local import Local
from capcast.settings.reading import ReadOptions
from capcast.sources.computer.levels import Measurement
from capcast.sources.pieces import join_pieces, pieces_by_day
from capcast.sources.shards import store as shards
from capcast.sources.store import reading
from capcast.sources.store.journal import Journal
from capcast.sources.store.layout import Store
from capcast.sources.store.sealing import seal
from capcast.sources.store.writing import append

FORMAT_1 = Path(__file__).parent / "store-format-1"
MIDNIGHT = int(datetime(2026, 3, 1, tzinfo=UTC).timestamp()) * SECOND


def read(path, **options):
    return reading.read_store(path, ReadOptions(**options))


def journal_of(store, values, start=MIDNIGHT):
    taken = [[Measurement("memory", value, "bytes", 100 + value, True)] for value in values]
    journal = Journal(store, "a", "UTC", start, taken[0])
    for number, sample in enumerate(taken):
        journal.add(start + number * SECOND, sample)
    return journal.path


@pytest.fixture
def store(tmp_path):
    return Store.create(tmp_path / "store")


def test_a_store_of_format_1_opens_and_grows(tmp_path):
    """Never write this fixture again: it stands for the stores that users have."""
    old = read(FORMAT_1)
    assert old.series.drop("resource", "additive", "capped").rows() == [
        ("db-1", "disk:/", "bytes", "Europe/Paris", 120.0, True, None),
        ("db-1", "users", None, "Europe/Paris", None, False, None),
        ("web-1", "cpu_cores", "cores", "UTC", 4.0, True, "eu"),
    ]
    assert old.values.tolist() == [50, 51, 52, 53, 2, 3, 4, 0.5, 1.5]
    assert (old.times[:4] - MIDNIGHT).tolist() == [-20 * SECOND, -10 * SECOND, 0, 10 * SECOND]
    copy = Store.open(shutil.copytree(FORMAT_1, tmp_path / "copy"))
    seal(copy, copy.journals())
    assert append(history([1, 2], zone="UTC"), copy.path) == 2
    assert read(copy.path).values.tolist() == [50, 51, 52, 53, 2, 3, 4, 1, 2, 0.5, 1.5]


def test_history_comes_back_whole(store):
    table = samples(np.arange(100) / 7, unit="bytes", capacity=9.0, planned=False, team="é\n")
    kept = History.from_samples(pl.concat([table, samples([1], host="b")], how="diagonal"))
    assert append(kept, store.path) == 101
    assert read(store.path).series.equals(kept.series)
    assert read(store.path).to_frame().equals(kept.to_frame())


def test_only_new_times_are_added_and_the_latest_capacity_counts(store):
    gap = np.nan
    assert append(history([gap, 1, 2, gap], capacity=10.0), store.path) == 2
    assert append(history([0, 7, 7, 3], capacity=20.0), store.path) == 2
    assert append(history([0, 7, 7, 3], capacity=20.0), store.path) == 0
    assert append(history([5, gap, gap, gap, gap], capacity=5.0), store.path) == 1
    assert read(store.path).values.tolist() == [5, 0, 1, 2, 3]
    assert read(store.path).series["capacity"].item() == 20


def test_a_store_appended_to_itself_gains_nothing(store):
    journal_of(store, [1, 2])
    assert append(read(store.path), store.path) == 0


@pytest.mark.parametrize(
    ("facts", "complaint"), [({"unit": "MiB", "zone": "UTC"}, "not in MiB"), ({}, "--timezone")]
)
def test_a_series_keeps_its_meaning(store, facts, complaint):
    append(history([1], step="5d", unit="bytes", zone="UTC"), store.path)
    with pytest.raises(CapcastError, match=complaint):
        append(history([1], **facts), store.path)


def test_writers_take_turns(tmp_path):
    parts = [History.from_samples(samples(range(30), host=host)) for host in "abcd"]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda part: append(part, tmp_path / "new"), parts)) == [30] * 4
    assert len(read(tmp_path / "new").times) == 120


def lock_as_earlier_releases_do(path):
    file = path.open("ab")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise
    return file


def test_an_earlier_release_waits_for_our_locks(store):
    for name, lock in {"collect": store.collecting, "write": store.writing_days}.items():
        path = store.path / f".{name}.lock"
        with lock(), pytest.raises(BlockingIOError):
            lock_as_earlier_releases_do(path)
        assert path.exists()  # or one who had opened it would lock a file that no one else sees
        lock_as_earlier_releases_do(path).close()


def test_we_wait_for_the_locks_of_an_earlier_release(store):
    with (
        lock_as_earlier_releases_do(store.path / ".collect.lock"),
        pytest.raises(CapcastError, match="another collector"),
    ):
        store.collecting()
    with ThreadPoolExecutor(1) as pool:
        with lock_as_earlier_releases_do(store.path / ".write.lock"):
            appending = pool.submit(append, history([1]), store.path)
            assert not wait([appending], timeout=0.3).done
        assert appending.result() == 1


@given(
    st.lists(
        st.lists(
            st.tuples(st.sampled_from("ab"), st.integers(0, 5), st.integers(0, 2)), min_size=1
        ),
        min_size=1,
    )
)
def test_pieces_join_as_histories_do(batches):
    time = (pl.col("time") * DAY // 3).cast(pl.Datetime("us"))
    tables = [pl.DataFrame(rows, ["host", "time", "value"], orient="row") for rows in batches]
    parts = [History.from_samples(t.with_columns(time, metric=pl.lit("m"))) for t in tables]
    pieces = [piece for part in parts for piece in pieces_by_day(part).values()]
    whole = History.join(parts).to_frame()
    assert join_pieces(pieces).to_frame().equals(whole)


@pytest.mark.parametrize(
    "options",
    [
        {"host": "h1"},
        {"metric": "used", "host": "h*"},
        {"since": "2d"},
        {"since": "2d", "host": "h0"},
        {"since": "2026-06-01"},
    ],
)
def test_a_selection_is_the_same_as_from_any_source(store, options):
    kept = history([*range(200), *[np.nan] * 200], range(300), zone="Pacific/Auckland")
    append(kept, store.path)
    assert (
        capcast.read(store.path, **options)
        .to_frame()
        .equals(capcast.read(kept, **options).to_frame())
    )
    with pytest.raises(CapcastError, match="did you mean 'used'"):
        capcast.read(store.path, **options | {"metric": "usd"})


def test_a_journal_cut_anywhere_keeps_its_whole_lines(store):
    path = journal_of(store, [1, 2, 3])
    journal_of(store, [0], MIDNIGHT - DAY)
    whole = path.read_bytes()
    for length in range(0, len(whole), 5):
        path.write_bytes(whole[:length])
        found = read(store.path)
        assert found.values.tolist() == [0, 1, 2][: max(whole[:length].count(b"\n"), 1)]
        assert found.notes == ()


def test_a_damaged_line_is_reported_and_its_journal_set_aside(store):
    path = journal_of(store, [1, 2, 3])
    path.write_bytes(path.read_bytes().replace(b"[2]", b"[9]"))
    assert read(store.path).notes == (f"{path}: skipped damaged line 3",)
    seal(store, [path])
    assert read(store.path).values.tolist() == [1, 3]
    assert path.with_suffix(".damaged").exists()


def test_a_damaged_day_is_named_and_costs_no_other_samples(store):
    journals = [journal_of(store, [1]), journal_of(store, [2], MIDNIGHT + DAY)]
    store.day_file(MIDNIGHT // DAY).write_bytes(b"PAR1")
    for work in (lambda: read(store.path), lambda: seal(store, journals)):
        with pytest.raises(CapcastError, match=r"2026-03-01\.parquet: is damaged"):
            work()
    assert store.journals() == journals[:1]
    store.day_file(MIDNIGHT // DAY).unlink()
    assert read(store.path).values.tolist() == [1, 2]


def test_sealing_in_the_middle_of_a_read_hides_nothing(store, monkeypatch):
    journals = [journal_of(store, [1, 2]), journal_of(store, [3], MIDNIGHT + DAY)]
    decode = reading.decode

    def interrupted(path):
        contents = decode(path)
        monkeypatch.undo()
        seal(store, journals)
        return contents

    monkeypatch.setattr(reading, "decode", interrupted)
    found = read(store.path)
    assert found.values.tolist() == [1, 2, 3] and found.series["capacity"].item() == 103


def test_a_sealer_killed_at_either_step_loses_nothing(store):
    journal = journal_of(store, [1, 2])
    for step in ("replace", "unlink"):
        dying = f"import os, pathlib; pathlib.Path.{step} = lambda *_, **__: os._exit(9)"
        code = f"{dying}; import runpy; runpy.run_module('{seal.__module__}', run_name='__main__')"
        assert (
            subprocess.run(
                [sys.executable, "-c", code, store.path, "0", "0", journal.name]
            ).returncode
            == 9
        )
        assert read(store.path).values.tolist() == [1, 2]
    seal(store, store.journals())
    assert read(store.path).values.tolist() == [1, 2]
    assert {file.suffix for file in store.path.iterdir()} == {".json", ".lock", ".parquet"}


def test_days_are_dropped_only_when_asked(store):
    append(history([1, 2, 3], step="1d"), store.path)
    (store.path / "20200101.parquet").write_text("someone's own")
    seal(store, [])
    assert len(store.days()) == 3
    seal(store, [], keep=range(store.days()[1], store.days()[2] + 1))
    assert read(store.path).values.tolist() == [2, 3]
    assert (store.path / "20200101.parquet").exists()


def test_a_clock_that_is_years_ahead_drops_no_more_than_a_right_one(store):
    append(history(range(10), step="1d"), store.path)
    today = store.days()[-1] + 3 * 365
    seal(store, [], keep=range(today - 730, today))
    assert len(store.days()) == 10
    seal(store, [], keep=range(today - 7, today))
    assert read(store.path).values.tolist() == list(range(3, 10))


def test_namesakes_stay_apart_and_a_relabelled_host_stays_one(store):
    def hosts():
        return read(store.path).series["host"].to_list()

    append(history([*range(1, 60), *[np.nan] * 10], env="prod", team="old"), store.path)
    assert append(history(range(1, 70), env="prod", team="new"), store.path) == 10
    assert hosts() == ["h0"]
    for length, added in ((60, 60), (61, 1)):
        assert (
            append(
                history([0.5] * length + [np.nan] * (69 - length), env="test", team="new"),
                store.path,
            )
            == added
        )
    assert hosts() == ["h0", "h0 (env=test)"]


def test_another_fleet_without_labels_is_neither_dropped_nor_blended(store, tmp_path):
    append(history([1] * 60), store.path)
    with pytest.raises(CapcastError, match="another fleet"):
        append(history([2] * 60), store.path)
    append(history([2] * 60), tmp_path / "other")
    assert capcast.read(store.path, tmp_path / "other").peaks.tolist() == [1, 2]


def test_a_large_store_is_read_in_shards_that_add_up(store, monkeypatch):
    append(history(*[range(n, 100) for n in range(9)], zone="UTC"), store.path)
    journal_of(store, [1, 2], int(read(store.path).lasts[0]))
    monkeypatch.setattr(shards, "SHARD_SAMPLES", 250)
    fleet = shards.read_store_in_shards(store.path, ReadOptions(), Local())
    assert len(fleet.parts) > 2
    assert fleet.whole().to_frame().equals(read(store.path).to_frame())


def test_other_places_are_refused_and_left_alone(store, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(CapcastError, match="has no samples"):
        read(store.path)
    (store.path / "capcast-store.json").write_text('{"format": 2}')
    places = {
        tmp_path: "holds other files",
        tmp_path / "notes.txt": "not a folder",
        store.path: "upgrade",
    }
    for place, complaint in places.items():
        with pytest.raises(CapcastError, match=complaint):
            append(history([1]), place)
    assert {file.name for file in tmp_path.iterdir()} == {"notes.txt", "store"}
    assert store.days() == []


def test_an_older_label_named_as_a_fact_is_kept(tmp_path):
    store = shutil.copytree(FORMAT_1, tmp_path / "store")
    for day in store.glob("*.parquet"):
        pl.read_parquet(day).with_columns(resource=pl.lit("blue")).write_parquet(day)
    series = read(store).series
    assert "blue" in series["label_resource"]
    assert series["resource"].to_list() == ["storage", "count", "cpu"]
