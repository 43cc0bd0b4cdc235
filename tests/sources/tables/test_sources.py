"""Several sources at once, and choosing from them."""

from dataclasses import replace
from datetime import date, datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from fleets import samples

import capcast
from capcast.core.errors import CapcastError
from capcast.report.export.files import write_table

FLEET = pl.concat(
    samples(np.arange(96), host=host, metric=metric)
    for host in ("db-1", "web-1", "web-2")
    for metric in ("load", "disk:/data", "odd[1,2]")
)


def hosts(*sources):
    return capcast.read(*sources).series["host"].to_list()


def test_files_name_their_hosts_without_date_or_extensions(save):
    for day in (14, 15):
        save(f"time,x / 2026-03-{day},1", f"in/web-1_2026-03-{day}.csv")
        save(f"time,x / 2026-03-{day},2", f"in/month{day}/db.example.com.CSV")
    assert hosts("in") == hosts(["in/*.csv", "in/**/*.CSV"]) == ["db.example.com", "web-1"]


def test_files_of_one_name_stay_apart_if_they_clash(save):
    save("time,x / 2026-03-14,1", "in/a/load.csv")
    save("time,x / 2026-03-14,2", "in/b/load.csv")
    assert hosts("in") == ["a/load", "b/load"]


def test_one_file_settles_the_order_of_dates_for_the_others(save):
    history = capcast.read([save(f"time,host,x / {d}/03/26,a,1", f"{d}.csv") for d in (12, 13)])
    assert history.to_frame()["time"].dt.month().to_list() == [3, 3]


def test_other_files_in_a_folder_are_passed_over_but_ambiguous_ones_are_not(save):
    save("time,x / 2026-03-14,1", "in/a.csv")
    save("These are our exports.", "in/README")
    save("host,limit / a,5", "in/limits.csv")
    assert [note.split(":")[0] for note in capcast.read("in").notes] == [
        *("passed over in/README", "passed over in/limits.csv")
    ]
    with pytest.raises(CapcastError, match=r"^in/limits\.csv: has no column of dates"):
        capcast.read("in/a.csv", "in/limits.csv")
    save("date,y / 03/04/26,1", "in/b.csv")
    with pytest.raises(CapcastError, match=r"^in/b\.csv: dates such as"):
        capcast.read("in")


def test_partitioned_parquet_takes_columns_from_its_folders(tmp_path):
    for (host,), part in FLEET.group_by("host"):
        part.drop("host").write_parquet(tmp_path / f"host={host}" / "0.parquet", mkdir=True)
    assert capcast.read(tmp_path).to_frame().equals(capcast.read(FLEET).to_frame())


@pytest.mark.parametrize(
    ("options", "series"),
    [
        ({"host": "WEB-*"}, 6),
        ({"host": "db-1, web-2", "metric": ["disk:*", "load"]}, 4),
        ({"metric": "odd[1,2]"}, 3),
    ],
)
def test_hosts_and_metrics_are_chosen_by_pattern(options, series):
    assert len(capcast.read(FLEET, **options)) == series


def test_a_metric_that_is_asked_for_is_planned():
    free = samples([1, 2], metric="disk_free")
    assert not capcast.read(free).series["planned"][0]
    assert capcast.read(free, metric="disk_free").series["planned"][0]


def test_a_pattern_does_not_plan_a_capacity(read):
    history = read("time,disk,disk_free,disk_total / 2026-03-14,1,2,3", metric="disk*")
    assert history.series.filter("planned")["metric"].to_list() == ["disk"]


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"since": "2026-06-03"}, range(72, 96)),
        ({"since": date(2026, 6, 3)}, range(72, 96)),
        ({"since": "6h"}, range(90, 96)),
        ({"since": "2026-06-03", "timezone": "Asia/Tokyo"}, range(72, 96)),
        ({"since": "2026-06-03T00:00Z", "timezone": "Asia/Tokyo"}, range(81, 96)),
        ({"exclude": "2026-06-01..2026-06-02"}, [*range(24), *range(72, 96)]),
        ({"exclude": ["..2026-06-01 10:00", "2026-06-01T13:00.."]}, [35, 36]),
    ],
)
def test_times_are_chosen_on_the_hosts_clock(options, kept):
    assert capcast.read(samples(np.arange(96)), **options).values.tolist() == [*kept]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"host": "web-*,db1"}, "did you mean 'db-1'"),
        ({"since": "2030-01-01"}, "--since leaves no samples"),
        ({"since": "Easter"}, "not a date"),
        ({"since": "03/04/26"}, "--date-order"),
        ({"exclude": "2026-06-01"}, r"START\.\.END"),
        ({"exclude": "2026-06-03..2026-06-01"}, "ends before it starts"),
        ({"timezone": "Europe/Berln"}, "did you mean 'Europe/Berlin'"),
        ({"date_order": "dd"}, "dmy or mdy"),
        ({"decimal": ";"}, "point or comma"),
        ({"until": "2026-06-01"}, "only to a Prometheus URL"),
        ({"hosts": "a"}, "did you mean 'host'"),
    ],
)
def test_a_wrong_option_is_refused(options, cause):
    with pytest.raises(CapcastError, match=cause):
        capcast.read(FLEET, **options)


@pytest.mark.parametrize("address", ["htp://me:secret@localhost", "me:secret@localhost:9090"])
def test_a_mistyped_address_is_not_repeated(address):
    with pytest.raises(CapcastError, match=r"^a server's address starts with http"):
        capcast.read(address)


@pytest.mark.parametrize("year", [1970, 2025, 2027, 2099])
@pytest.mark.parametrize("host", ["db-1", "ghost"])
def test_a_stray_timestamp_moves_neither_span_nor_horizon(year, host):
    stray = samples([1], host=host, metric="load").with_columns(time=datetime(year, 6, 1))
    history = capcast.read(pl.concat([FLEET, stray]))
    assert history.to_frame().equals(capcast.read(FLEET).to_frame())
    assert f"{year}-06-01 in load of {host}" in history.notes[0]


def test_an_older_stretch_of_history_is_no_stray():
    old = samples(np.arange(10)).with_columns(pl.col("time").dt.offset_by("-3y"))
    yearly = samples(np.arange(6), step="365d")
    assert len(capcast.read(pl.concat([FLEET, old])).times) == FLEET.height + 10
    assert len(capcast.read(yearly).times) == 6


@pytest.mark.parametrize("suffix", ["csv", "parquet", "json", "xlsx"])
def test_what_read_writes_reads_back_whole(save, suffix):
    rows = ["a,eu,7,1,3,4", "b,,8,2,2,4"]
    lines = [f"2026-03-{day} 10:00,{row}" for day in (28, 29, 30) for row in rows]
    source = save(" / ".join(["time,host,site,idle %,mem_gb,mem_free_gb,mem_total_gb", *lines]))
    history = capcast.read(source, timezone="Europe/Paris")
    history = replace(history, series=history.series.with_columns(capped=False, rack=pl.lit("07")))
    write_table(history.to_frame(facts=True), out := Path(f"out.{suffix}"))
    again = capcast.read(out)
    assert again.series.equals(history.series)
    assert again.to_frame().equals(history.to_frame())
