"""Made-up files in the layouts of real ones that are easy to misread, and their relatives."""

from pathlib import Path

import exported
import numpy as np
import polars as pl
import pytest
from fleets import samples
from recordings import facts, planned, read, row_of, times, values

import capcast
from capcast.core.errors import CapcastError
from capcast.sources.inputs.estate import read_workloads
from capcast.sources.inputs.limits import Limits
from capcast.sources.inputs.tables import load_table

FAULTS = Path(__file__).with_name("faults")


@pytest.mark.parametrize(
    ("file", "host", "metric", "count", "first", "peak"),
    [
        ("awr-instances.csv", None, "AAS_CPU:ledger", 72, "2023-04-14T00:00:36", 2.998),
        ("azure-metrics.json", "vm-app", "cpu", 48, "2023-07-19", 59.85),
        ("cpu-states-zero-rows.csv", None, "Used._avg", 229, "2023-03-01T10", 13.61),
        ("cw-namespace.json", "i-0aaaaaaaaaaaaaaaa", "cpu", 240, "2026-12-19", 100),
        ("date-slash-time.csv", None, "Value", 96, "2023-05-08T02", 6192.74),
        ("dotted-thousands.csv", "files-1", "disk_gb", 192, "2026-03-02", 1091),
        ("dstat-no-year.csv", "kiln-3", "memory", 90, "2022-09-21T10:12:05", 2993102721),
        ("ecs-service.json", None, "cpu", 240, "2026-12-01", 188.6),
        ("esxtop-resaved.csv", "esx-1", r"Memory\Kernel MBytes", 120, "2023-07-19T08", 900),
        ("folder-per-host", "web-2/usage", "memory_gib", 72, "2026-03-02T00:00:02", 11.6),
        ("grafana-kilobits.csv", None, "eth0 received", 24, "2026-03-02", 1.2e6),
        ("influx-two-tables.csv", "kiln-6", "disk:/", 24, "2023-07-19", 74.99),
        ("iostat-xt.log", None, "%util:sda", 30, "2023-07-19T08", 89.82),
        ("jmeter-threads.jtl", "jmeter-threads", "elapsed", 400, "2023-07-19T08", 816),
        ("locust_stats_history.csv", None, "95%", 240, "2024-05-02T09", 1223),
        ("perfmon-processor-groups.csv", "S", "cpu_cores", 12, "2026-12-01", 2),
        ("powercli-get-stat.csv", "vm-db", "memory", 36, "2023-07-19", 74.42),
        ("prtg-historic.csv", None, "Traffic In (Speed)", 72, "2024-06-17", 19.65),
        ("sar-offline-cpus.txt", "db1", "cpu_cores", 19, "2026-12-01T01:00:01", 2),
        ("zabbix-trends.csv", None, "item 30012", 48, "2023-07-19", 78.8),
    ],
)
def test_the_right_series(file, host, metric, count, first, peak):
    history = capcast.read(FAULTS / file)
    row = row_of(history, metric, host)
    assert (history.counts[row], history.peaks[row]) == (count, pytest.approx(peak))
    assert history.firsts[row] == np.datetime64(first, "us").astype(np.int64)


def test_bookkeeping_counts_and_what_is_left_are_not_use():
    assert planned(capcast.read(FAULTS / "prtg-historic.csv")) == ["Traffic In (Speed)"]
    assert planned(capcast.read(FAULTS / "cw-namespace.json")) == ["cpu"]
    assert facts(capcast.read(FAULTS / "awr-instances.csv"), "CPU:sales")["unit"] is None


def test_a_load_test_is_ready_for_whatif():
    response = capcast.whatif(FAULTS / "jmeter-threads.jtl", "elapsed", rises_with="allThreads")
    assert "400" in repr(response)


def table(*lines):
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    "spelling",
    [
        "2023-05-{day:02}-{hour:02}:00",
        "2023-05-{day:02}_{hour:02}-00-00",
        "202305{day:02}/{hour:02}0000",
        "23-05-{day:02} {hour:02}:00",
        "05.{day:02}.2023 {hour:02}:00",
        "{day:02}.05.2023 {hour:02}:00:00 - {hour:02}:59:59",
        "2023-05-{day:02} {hour:02}:00 to 2023-05-{day:02} {hour:02}:59",
    ],
)
def test_a_spelling_of_times_must_fit_their_spacing(tmp_path, spelling):
    rows = [spelling.format(day=day, hour=hour) + ",1" for day in (8, 9) for hour in (2, 14)]
    found = times(read(tmp_path, table("time,x", *rows)), "x")
    assert (found[0], found[-1]) == ("2023-05-08 02:00:00", "2023-05-09 14:00:00")


@pytest.mark.parametrize("time", ["16-06 11:06:42", "Jun 16 11:06:42", "06/16 11:06"])
def test_an_hour_is_not_a_year(tmp_path, time):
    with pytest.raises(CapcastError, match="have no year"):
        read(tmp_path, table("time,x", f"{time},1"))


def test_a_zone_in_the_header_holds(tmp_path):
    history = read(tmp_path, table("Time (UTC),x", "2026-03-14 10:00,1"), timezone="Asia/Tokyo")
    assert times(history, "x") == ["2026-03-14 10:00:00"]


@pytest.mark.parametrize("seed", range(5))
def test_a_status_that_comes_and_goes_tells_no_series_apart(seed):
    rng = np.random.default_rng(seed)
    status = np.where(rng.random(200) < rng.uniform(0.05, 0.5), "warn", "ok")
    backup = np.where(np.arange(200) % 24 == 2, "backup", "none")
    assert len(capcast.read(samples(range(200)).with_columns(status=status, job=backup))) == 1


def test_numbers_that_name_things_tell_series_apart(tmp_path):
    rows = [f"2026-03-1{day},a,{sensor},5" for day in range(3) for sensor in (7, 8)]
    assert planned(read(tmp_path, table("time,host,sensor_id,x", *rows))) == ["x:7", "x:8"]


def test_a_computer_is_the_host_of_its_instances(tmp_path):
    rows = [f"2026-03-14,a,Disk Reads,{drive},5" for drive in ("C", "D")]
    history = read(tmp_path, table("time,Computer,CounterName,InstanceName,CounterValue", *rows))
    assert history.series.select("host", "metric").rows() == [
        ("a", f"Disk Reads:{d}") for d in "CD"
    ]


def test_overlapping_exports_of_one_host_stay_one(tmp_path):
    for day in (1, 2):
        export = samples(range(48)).select(pl.col("time") + pl.duration(minutes=day), "value")
        export.write_csv(tmp_path / f"web-2026-06-0{day}.csv")
    assert capcast.read(tmp_path).series["host"].to_list() == ["web"]


def test_blocks_have_their_own_headers_and_titles(tmp_path):
    text = table(
        *("Host: a", "time,x,y", "2026-03-14,1,2", ""),
        *("Host: b", "time,x,y", "2026-03-14,3,4", ""),
        *("Host: a", "time,x,y", "2026-03-15,5,oops"),
    )
    history = read(tmp_path, text)
    assert (values(history, "x", "a"), values(history, "x", "b")) == ([1, 5], [3])
    assert history.notes[0].endswith("'oops': line 11")
    swapped = read(tmp_path, table("time,x,y", "2026-03-14,1,2", "time,y,x", "2026-03-15,4,3"))
    assert values(swapped, "x") == [1, 3]


def test_rows_that_lost_their_seconds_are_samples_and_repeats_are_not(tmp_path):
    rows = [f"2026-03-14 10:0{i // 3},{i},7" for i in range(9)]
    assert times(read(tmp_path, table("time,x,y", *rows)), "y")[4] == "2026-03-14 10:01:20"
    assert values(read(tmp_path, table("time,x,y", *sorted(rows[::3] * 2))), "x") == [0, 3, 6]


@pytest.mark.parametrize(
    ("header", "unit"),
    [
        *[(name, None) for name in ("95%", "99.9%", "latency 95%", "90% Line", "95th pct")],
        *[("cpu0 %", "%"), ("cpu_p95_pct", "%"), ("in kb/s", "kbit/s"), ("read_kb_s", "KiB/s")],
    ],
)
def test_the_unit_in_a_header(tmp_path, header, unit):
    assert read(tmp_path, table(f"time,{header}", "2026-03-14,5")).series["unit"][0] == unit


@pytest.mark.parametrize(
    ("separator", "cells", "numbers"),
    [
        (";", "900 1.200", [900, 1200]),
        (";", "1.200 2.400", [1200, 2400]),
        ("\t", "999 1.000", [999, 1000]),
        (";", "1.200 2.5", [1.2, 2.5]),
        (",", "1.200 2.400", [1.2, 2.4]),
        (",", "2 1.250", [2, 1.25]),
    ],
)
def test_a_point_marks_thousands_where_its_neighbours_say_so(tmp_path, separator, cells, numbers):
    rows = [f"h{separator}{cell}" for cell in cells.split()]
    (path := tmp_path / "hosts.csv").write_text(table(f"host{separator}cost", *rows))
    assert load_table(path).numbers("cost").to_list() == numbers


def test_a_limit_as_df_writes_it_is_a_size():
    limits = pl.DataFrame(
        {"host": "a", "metric": ["data", "heap", "views"], "limit": ["1000G", "512m", "2M"]}
    )
    assert Limits.read(limits).exact.select("limit", "unit").rows() == [
        *((1000 * 2**30, "bytes"), (512, "MiB"), (2e6, None))
    ]


@pytest.mark.parametrize(
    ("header", "row", "capacities"),
    [
        ("cpu_pct,mem_pct,limit", "1,2,90%", [90, 90]),
        ("mount,used,size,limit", "/,1,200,90%", [180]),
        ("metric,value,capacity,limit (%)", "disk,1,200,90", [180]),
        ("disk_gb,limit", "500,90%", [None]),
    ],
)
def test_a_column_of_limits_in_percent(tmp_path, header, row, capacities):
    history = read(tmp_path, table(f"time,{header}", f"2026-03-14,{row}"))
    assert history.series.filter("planned")["capacity"].to_list() == capacities
    assert bool(history.notes) == (capacities == [None])


def hosts_ending(*lengths, late=0):
    """Hosts with so many days of history. The clock of the last is `late` days ahead."""
    fleet = [samples(range(2400), host=f"h{i}").head(24 * days) for i, days in enumerate(lengths)]
    fleet[-1] = fleet[-1].with_columns(pl.col("time") + pl.duration(days=late))
    return pl.concat(fleet)


@pytest.mark.parametrize(
    ("lengths", "late", "days"),
    [
        ((30, 30, 30), 3, 30),
        ((30, 30, 30), 100, 30),
        ((30, 30), 3, 30),
        ((30, 30, 30, 30, 30), 9, 30),
        ((30, 30, 33), 0, 30),
        ((30, 30, 60), 0, 60),
        ((25, 30), 0, 30),
        ((30, 30), 30, 60),
    ],
)
def test_a_fast_clock_does_not_end_the_history_but_a_survivor_does(lengths, late, days):
    history = capcast.read(hosts_ending(*lengths, late=late))
    assert history.end - history.firsts.min() == days * 86_400 * 10**6
    assert bool(history.notes) == (days < lengths[-1] + late)


def test_one_row_from_the_future_hides_no_alarm():
    plan = capcast.plan(FAULTS / "row-from-the-future.csv", horizon="30d")
    assert plan["db-1", "disk_pct"].status == "at_risk"
    assert "unknown" not in [series.status for series in plan.series]


def test_a_stray_row_of_one_metric_stops_no_other():
    stray = samples([1], metric="a").with_columns(pl.col("time") + pl.duration(days=60))
    usual = pl.concat(samples(range(720), metric=metric) for metric in "ab")
    assert capcast.read(pl.concat([usual, stray])).end == capcast.read(usual).end


def test_a_spreadsheet_may_group_the_thousands_of_a_counter(tmp_path):
    history = read(tmp_path, exported.ESXTOP.replace("8192", "8,192"))
    assert facts(history, "memory")["capacity"] == 8 * 2**30


def test_a_host_far_ahead_is_skipped_and_the_others_are_planned():
    plan = capcast.plan(hosts_ending(30, 30, 30, late=100), horizon="7d", limit="*=10000")
    assert [series.status for series in plan.series].count("unknown") == 1


def test_fractions_under_a_percent_heading_give_no_advice():
    fleet = [samples([0.95] * 99, metric="disk_pct"), samples([40] * 99, metric="cpu_pct")]
    plan = capcast.plan(pl.concat(fleet), horizon="1d")
    assert "may be fractions" in next(s.reason for s in plan.series if s.metric == "disk_pct")
    assert "'disk_pct=1'" in plan.notes[0]


def test_a_workloads_file_may_have_remarks_and_an_empty_column(tmp_path):
    history = capcast.read(samples(range(3), host="a"))
    (path := tmp_path / "workloads.csv").write_text("workload,times,Remarks,\na,2,ticket 7,\n")
    assert read_workloads(path, history, {})[0]["a"].times == 2
    path.write_text("workload,aprt\na,web\n")
    with pytest.raises(CapcastError, match="did you mean 'apart'"):
        read_workloads(path, history, {})


@pytest.mark.parametrize(("folder", "columns"), [("{}/logs", (1, 1)), ("{}", (1, 2))])
def test_folders_stay_apart_at_any_depth_and_with_any_columns(tmp_path, folder, columns):
    for number, width in enumerate(columns):
        rows = samples(range(48)).select(
            pl.col("time") + pl.duration(seconds=number), **{f"x{i}": "value" for i in range(width)}
        )
        (place := tmp_path / folder.format(f"web-{number}")).mkdir(parents=True)
        rows.write_csv(place / "usage.csv")
    assert set(capcast.read(tmp_path).counts) == {48}


def test_dotted_dates_between_semicolons_tell_of_dotted_thousands(tmp_path):
    assert values(read(tmp_path, table("Datum;x", "14.03.2026;1.981")), "x") == [1981]


def test_influxdb_1_names_the_measurement_first(tmp_path):
    text = table("name,tags,time,usage_idle", 'cpu,"cpu=cpu-total,host=a",1774692000000000000,70')
    assert values(read(tmp_path, text), "cpu", "a") == [30]
