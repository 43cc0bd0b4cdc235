import polars as pl
import pytest

import capcast
from capcast.core.errors import CapcastError
from capcast.settings.reading import ReadOptions
from capcast.sources.inputs.tables import load_table
from capcast.sources.layout.roles import Roles
from capcast.sources.layout.series import to_history
from capcast.sources.tables.loading import table_of


def days(header, *rows):
    """The same rows on each of three days."""
    lines = [f"2026-03-{day},{row}" for day in (14, 15, 16) for row in rows]
    return " / ".join([header, *lines])


def facts(history, *columns):
    return history.series.select(columns or ("host", "metric")).rows()


@pytest.mark.parametrize(
    ("table", "series"),
    [
        (days("ts,Server,Counter,Reading", "a,x,1", "b,y,2"), ["a x", "b y"]),
        (days("when,x,y2", "1,2"), ["usage x", "usage y2"]),
        (days("time,host,x", "17,1", "018,2"), ["018 x", "17 x"]),
        (days("time,tenant,x", "a,1", "b,2"), ["a x", "b x"]),
        (days("time,workload,x", "5,1"), ["usage workload", "usage x"]),
        (days("time,id,host_id,year,x", "1,7,2026,5"), ["7 x"]),
        (days("time,host,name,value", "a,x,1", "a,y,2"), ["a x", "a y"]),
        (days("time,host,metric,avg,max", "a,x,1,2"), ["a x:avg", "a x:max"]),
        (days("time,host,mount,used", "a,/data,1"), ["a disk:/data"]),
        (days("time,metric,mount,value", "disk,/,1", "x,,2"), ["usage disk:/", "usage x"]),
        (days("time,host,pool,x", "a,p,1", "a,q,2"), ["a x:p", "a x:q"]),
        (days("time,host,cpu,busy", "a,0,1", "a,1,1"), ["a busy:0", "a busy:1"]),
        (days("time,host,cpu", "a,3", "b,4"), ["a cpu", "b cpu"]),
        (days("time,cpu (%),cpu (MHz)", "1,2"), ["usage cpu (%)", "usage cpu (MHz)"]),
        ("host,2026-01-31,2026-02-28,2026-03-31 / a,1,2,3 / b,4,,6", ["a value", "b value"]),
        (days("time,*,^x$", "1,2"), ["usage (*)", "usage (^x$)"]),
        (days("time,host,x", "NA,1"), ["NA x"]),
        (days("time,metric,value", "a,up", "b,up", "x,1"), ["usage x"]),
        ("bytes,stamp / 1773480000,2026-03-14", ["usage bytes"]),
    ],
)
def test_columns_find_their_roles(read, table, series):
    assert [" ".join(key) for key in facts(read(table))] == series


def test_one_host_with_two_pools_is_enough_to_tell_them_apart(read):
    history = read(days("time,host,pool,x", "a,q,2", "a,p,1", *(f"h{i},p,1" for i in range(99))))
    assert facts(history)[:2] == [("a", "x:p"), ("a", "x:q")]


def test_options_override_the_roles(read):
    table = days("time,host,owner,what,n,m,seen", "a,ops,x,1,2,2025-01-31")
    options = {"host_column": "Owner", "metric_column": "what", "time_column": "seen"}
    history = read(table, value_column="m", **options)
    assert history.to_frame().cast({"time": pl.Date}).cast(str).rows() == [
        ("ops", "x", "2025-01-31", "2.0", None)
    ]
    with pytest.raises(CapcastError, match="did you mean 'owner'"):
        read(table, host_column="ownr")


def test_text_that_tells_no_series_apart_is_a_label(read):
    rows = [f"2026-03-{10 + day},a,eu,v{day // 4},{day}" for day in range(8)]
    history = read(" / ".join(["time,host,zone,version,x", *rows]))
    assert facts(history, "metric", "zone", "zone label", "version") == [("x", None, "eu", "v1")]


@pytest.mark.parametrize(
    "table", ["Date,Time,x / 14/03/26,9:00 PM,1", "day,hour,x / 2026-03-14,21,1"]
)
def test_a_date_and_a_time_of_day_in_two_columns(read, table):
    assert str(read(table).to_frame()["time"][0]) == "2026-03-14 21:00:00"


def test_units_come_from_cells_a_column_or_a_name(read):
    rows = ["a,1 KiB,", "b,2,MB", "c_mhz,3,", "d,4 ms,", "e,5,req/s"]
    history = read(days("time,metric,value,unit", *rows))
    assert history.series["unit"].to_list() == ["bytes", "MiB", "MHz", "ms", "req/s"]
    assert history.values[::3].tolist() == [1024, 2, 3, 4, 5]


def test_a_unit_may_change_down_a_column(read):
    history = read("time,x / 2026-03-14,900 ms / 2026-03-15,1.5 s")
    assert (history.values.tolist(), history.series["unit"][0]) == ([0.9, 1.5], "s")


@pytest.mark.parametrize(
    ("table", "unit"),
    [
        (days("time,host,cpu", "idle,2", "busy,70"), "%"),
        (days("time,cpu_util", "7"), "%"),
        (days("time,cpu_util", "0.7"), None),
        (days("time,cpu", "6"), None),
        (days("time,cpu", "250"), None),
        (days("time,cpu,capacity", "40,64"), None),
    ],
)
def test_cpu_is_percent_only_where_it_can_hardly_be_cores(read, table, unit):
    assert read(table).series["unit"].unique().to_list() == [unit]


@pytest.mark.parametrize(
    ("table", "planned"),
    [
        (days("time,metric,value,capacity", "x,1,8"), [("x", 8)]),
        (days("time,mem_mb,limit", "1,2 GiB"), [("mem_mb", 2048)]),
        (days("time,RAM Used (MB),RAM Total (GB),RAM Free", "1,2,3"), [("RAM Used", 2048)]),
        (days("time,metric,value", "mem_used,1", "memory_total,4"), [("mem_used", 4)]),
        (days("time,mount,size,used", "/,9,1", "/a,5,1"), [("disk:/", 9), ("disk:/a", 5)]),
        (days("time,disk:/a,disk:/a_capacity", "1,5"), [("disk:/a", 5)]),
        (days("time,disk_pct,disk_total", "1,500"), [("disk_pct", None)]),
        (days("time,errors,total", "1,5"), [("errors", None), ("total", None)]),
        ("time,x,capacity / 2026-03-15,1,16 / 2026-03-14,1,8", [("x", 16)]),
    ],
)
def test_capacities_go_to_the_series_that_they_bound(read, table, planned):
    assert read(table).series.filter("planned").select("metric", "capacity").rows() == planned


def test_two_spellings_are_one_host_unless_both_report_at_once(read):
    merged = read("time,host,x / 2026-03-14,db,1 / 2026-03-15,DB,2 / 2026-03-16,db,3")
    assert (facts(merged), merged.notes) == ([("db", "x")], ("took host 'DB' to be 'db'",))
    assert len(read(days("time,host,x", "db,1", "DB,2"))) == 2


def test_batches_of_hosts_give_the_same_series(save):
    fleet = pl.scan_csv(save(days("time,host,mount,used,size", "a,/,1,9", "b,/,2,8", "b,/x,3,7")))
    options = ReadOptions()
    roles = Roles.of(table_of(fleet.head(3), options), options)
    batches = [to_history(table_of(fleet.filter(host=h), options), roles, options) for h in "ab"]
    assert pl.concat(batch.series for batch in batches).equals(capcast.read(fleet).series)


def test_a_plain_table_keeps_names_and_knows_units(save):
    table = load_table(
        save("Hosts /  / Host Name;Memory [GB];limit;rack / 007;1,5;64 KiB;12 /  / 8;2;90%;3"),
        text=["rack"],
    )
    assert table.frame.rows() == [("007", 1.5, 65536, "12"), ("8", 2, 90, "3")]
    assert table.unit(table.column("memory")) == "GiB"
    assert table.units("limit").to_list() == ["bytes", "%"]
    with pytest.raises(CapcastError, match="did you mean 'limit'"):
        table.column("limits")


def test_a_plain_table_points_at_a_cell_that_is_no_number(save):
    table = load_table(save("host,limit / a,1 / b,lots / c,3 / Total,4"))
    assert table.frame["host"].to_list() == ["a", "b", "c"]
    with pytest.raises(CapcastError, match="line 3: 'lots' in column 'limit'"):
        table.numbers("limit")
