import json
import subprocess

import exported
import polars as pl
import pytest
from recordings import GIB, facts, read, times, values

import capcast
from capcast.core.errors import CapcastError


def planned(history):
    """Each planned series' peak and capacity, with bytes in GiB."""
    size = pl.when(unit="bytes").then(GIB).otherwise(1)
    series = history.series.with_columns(peak=history.peaks).filter("planned")
    rows = series.select(pl.format("{} {}", "host", "metric"), pl.col("peak", "capacity") / size)
    return {name: (round(peak, 6), capacity) for name, peak, capacity in rows.iter_rows()}


@pytest.mark.parametrize(
    ("sample", "series"),
    [
        ("GET_STAT", {"esx-1 cpu": (40.5, 100), "esx-1 memory": (4, 8)}),
        ("ESXTOP", {"e cpu_cores": (1, 2), "e memory": (4, 8)}),
        ("ZABBIX", {"db-1 cpu_cores": (2, 4), "db-1 memory": (4, 8), "db-1 disk:/data": (1, 2)}),
        ("ZABBIX_EXPORT", {"db-1 cpu": (30, 100), "db-1 disk:/var": (30, 100)}),
        ("ZABBIX_API", {"recording item 7": (1.5, None)}),
        ("INFLUX", {"db-1 cpu": (25, 100), "db-1 disk:/": (1, 4)}),
        ("DSTAT", {"db-1 cpu": (50, 100), "db-1 memory": (1, 2), "db-1 disk:/data": (1, 4)}),
        ("COLLECTL", {"db-1 cpu_cores": (2, 4), "db-1 memory": (4, 8)}),
        ("IOSTAT", {"db-1 cpu_cores": (2, 4)}),
        ("PIDSTAT", {"db-1/postgres cpu_cores": (1.5, None), "db-1/postgres memory": (1, None)}),
        ("AZURE", {"vm cpu": (50, 100), "vm memory": (6, 8)}),
        ("GOOGLE", {"db-1 cpu_cores": (2, 4), "db-1 disk:/dev/sda1": (1, 2)}),
        (
            "DATADOG",
            {"db-1 cpu": (30, 100), "db-1 memory": (75, 100), "db-1 disk:/dev/sda1": (50, 100)},
        ),
    ],
)
def test_the_resources_and_their_capacities(tmp_path, sample, series):
    history = read(tmp_path, getattr(exported, sample))
    assert planned(history) == series
    assert not history.notes


def test_details_keep_names_and_units(tmp_path):
    assert values(read(tmp_path, exported.GET_STAT), "cpu.usage.average:0") == [81]
    assert facts(read(tmp_path, exported.IOSTAT), "rkB/s:sda")["unit"] == "KiB/s"
    assert values(read(tmp_path, exported.GOOGLE), "instance/network/sent_bytes_count") == [10]
    assert facts(read(tmp_path, exported.DATADOG), "cpu")["env"] == "prod"


def test_the_year_and_the_day_roll_over(tmp_path):
    assert times(read(tmp_path, exported.DSTAT), "cpu")[1] == "2026-01-01 00:00:00"
    assert times(read(tmp_path, exported.PIDSTAT), "cpu_cores")[1] == "2026-03-29 00:00:00"


def test_active_memory_is_no_share_of_consumed_memory(tmp_path):
    machine = exported.GET_STAT.replace("HostSystem", "VirtualMachine")
    history = read(tmp_path, machine.replace('"2097152"', '"4194304"'))
    assert planned(history)["esx-1 memory"] == (50, 100)
    assert "active" in history.notes[0]


def test_machines_of_one_name_stay_apart(tmp_path):
    history = read(tmp_path, exported.AZURE + exported.AZURE_NAMESAKE)
    assert history.series["host"].unique().sort().to_list() == ["0/rg/vm", "0/test/vm"]


def test_every_request_of_a_load_test_is_a_sample(tmp_path):
    history = read(tmp_path, exported.JMETER)
    assert values(history, "elapsed") == [80, 80, 300, 90]
    assert values(history, "elapsed:Pay") == [300]
    assert values(history, "throughput") == [2] * 4
    assert values(history, "failed") == [25] * 4


def test_locust_keeps_the_whole_test_apart_from_each_request(tmp_path):
    history = read(tmp_path, exported.LOCUST)
    assert (values(history, "95%"), facts(history, "95%")["unit"]) == ([120], "ms")
    assert values(history, "95%:GET /pay") == [900]


def test_cloudwatch_labels_name_a_host_a_metric_and_a_statistic(tmp_path):
    labels = {
        "AWS/RDS orders CPUUtilization Average": 10,
        "AWS/RDS orders CPUUtilization Maximum": 70,
        "AWS/RDS orders CPUUtilization Minimum": 1,
        "orders FreeStorageSpace": 5,
        "shop web MemoryUtilization": 140,
    }
    results = [
        {"Id": f"m{value}", "Label": label, "Timestamps": ["2026-03-28T10:00Z"], "Values": [value]}
        for label, value in labels.items()
    ]
    history = read(tmp_path, json.dumps({"MetricDataResults": results}))
    assert planned(history) == {"orders cpu": (70, 100), "shop/web memory": (140, None)}
    assert not facts(history, "memory")["capped"]


@pytest.mark.parametrize(
    ("command", "metric"),
    [("iostat -xt 1 2", "cpu_cores"), ("pidstat -h -ur -p SELF 1 1", "memory")],
)
def test_the_real_program(program, tmp_path, command, metric):
    name, *words = command.split()
    report = subprocess.check_output([program(name), *words], env={"S_TIME_FORMAT": "ISO"})
    history = read(tmp_path, report)
    assert facts(history, metric)["planned"]
    assert not history.notes


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('<?xml version="1.0"?>\n<testResults version="1.2">', "JMeter's XML; run JMeter with"),
        ("Type,Name,Request Count,Failure Count\nGET,/,1,0\n", "_stats_history.csv"),
        ("mem,host=a used=1i 1774692000000000000\n", "line protocol"),
        ("VM,Powerstate,Template,PowerOn,CPUs\na,poweredOn,False,2026-03-28,2\n", "--inventory"),
        ("Device tps kB_read/s\nsda 1.0 2.0\n", "iostat -xt"),
        (exported.DSTAT.replace('"time"', '"int"'), "dstat --time"),
    ],
)
def test_what_is_not_read_is_refused_by_name(tmp_path, text, cause):
    with pytest.raises(CapcastError, match=cause):
        read(tmp_path, text)


def test_naming_a_column_turns_a_description_off(tmp_path):
    (path := tmp_path / "run.jtl").write_text(exported.JMETER)
    history = capcast.read(path, host_column="label", value_column="elapsed")
    assert history.series["host"].to_list() == ["Home", "Pay"]
