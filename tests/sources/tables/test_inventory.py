import polars as pl
import pytest
import xlsxwriter
from fleets import samples

import capcast
from capcast.core.errors import CapcastError

GIB = 2**30


def fleet(**metrics):
    return pl.concat(
        samples([value] * 30, host=host, metric=metric)
        for host in ("web-1", "DB-1.example.com:9100")
        for metric, value in metrics.items()
    )


def planned(history, host="web-1"):
    series = history.series.with_columns(peak=history.peaks).filter("planned", host=host)
    return series.select("metric", "unit", "peak", "capacity").rows()


def test_words_become_labels_and_mismatches_are_reported(save):
    inventory = save("Name;Cluster;Cost Centre;Remarks / db-1;prod;0170; / gone;test;2;")
    history = capcast.read(fleet(x=1), inventory=inventory)
    assert history.series.select("cluster", "cost_centre").rows() == [
        ("prod", "0170"),
        (None, None),
    ]
    assert history.notes == (
        "usage.csv: no host matches 1 name: gone",
        "usage.csv: has no row for 1 host: web-1",
    )


@pytest.mark.parametrize(
    ("metrics", "sizes", "series"),
    [
        ({"cpu_pct": 25}, "vCPUs / 8", [("cpu_cores", "cores", 2, 8)]),
        ({"cpu_pct": 25}, "No. of vCPUs / 8", [("cpu_cores", "cores", 2, 8)]),
        ({"cpu_pct": 25}, "CPU(s) / 8", [("cpu_cores", "cores", 2, 8)]),
        ({"mem_mb": 100}, "Installed RAM GB / 2", [("mem_mb", "MiB", 100, 2048)]),
        ({"cpu_cores": 3}, "cpus / 8", [("cpu_cores", "cores", 3, 8)]),
        ({"mem_pct": 50}, "RAM (GB) / 16", [("memory", "bytes", 8 * GIB, 16 * GIB)]),
        ({"memory %": 50}, "memory / 16G", [("memory", "bytes", 8 * GIB, 16 * GIB)]),
        ({"mem_mb": 100}, "memory_gb / 2", [("mem_mb", "MiB", 100, 2048)]),
        ({"mem_mb": 100}, "mem_mb / 512", [("mem_mb", "MiB", 100, 512)]),
        ({"mem_free_gb": 3}, "memory / 4 GiB", [("memory", "bytes", GIB, 4 * GIB)]),
        ({"swap_mb": 3}, "memory / 4 GiB", [("swap_mb", "MiB", 3, None)]),
        ({"disk:/a [%]": 10}, "disk:/a / 10GiB", [("disk:/a [%]", "bytes", GIB, 10 * GIB)]),
        ({"iops": 70}, "IOPS / 3000", [("iops", None, 70, 3000)]),
    ],
)
def test_sizes_become_capacities(save, metrics, sizes, series):
    header, size = sizes.split(" / ")
    inventory = save(f"host,{header} / web-1,{size}")
    assert planned(capcast.read(fleet(**metrics), inventory=inventory)) == series


def test_figures_that_may_not_be_sizes_are_not_taken_in_silence(save):
    history = capcast.read(fleet(mem_gb=1), inventory=save("host,maxmem / web-1,16"))
    assert "maxmem is only a label" in history.notes[-1]
    with pytest.raises(CapcastError, match="line 2: give CPU as a number of CPUs"):
        capcast.read(fleet(cpu_pct=1), inventory=save("host,CPU / web-1,2.4 GHz"))


def test_what_the_source_measured_is_kept(save):
    measured = fleet(mem_gb=1).with_columns(capacity=15.5)
    history = capcast.read(measured, inventory=save("host,memory / web-1,16GiB"))
    assert planned(history) == [("mem_gb", "GiB", 1, 15.5)]


def test_an_rvtools_workbook_works_as_it_is(tmp_path):
    vinfo = [
        ["VM", "Powerstate", "Template", "DNS Name", "CPUs", "Memory", "NICs", "Cluster", "Host"],
        ["web-1", "poweredOff", False, None, 2, 4096, 1, "old", "esx-9"],
        ["web-1", "poweredOn", False, None, 4, 8192, 1, "prod", "esx-1"],
        ["Orders", "poweredOn", False, "db-1.example.com", 8, 65536, 2, "prod", "esx-2"],
        ["golden", "poweredOff", True, None, 1, 1024, 1, "prod", "esx-2"],
    ]
    with xlsxwriter.Workbook(path := tmp_path / "RVTools.xlsx") as book:
        for title, rows in {"vInfo": vinfo, "vDisk": [["VM", "Disk"], *[["a", 1]] * 99]}.items():
            sheet = book.add_worksheet(title)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    history = capcast.read(fleet(cpu_pct=50, mem_pct=25), inventory=path)
    assert planned(history) == [("cpu_cores", "cores", 2, 4), ("memory", "bytes", 2 * GIB, 8 * GIB)]
    labels = history.series.select("cluster", "esx_host", "vcpus", "power_state").unique()
    assert sorted(labels.rows()) == [
        ("prod", "esx-1", "4", "poweredOn"),
        ("prod", "esx-2", "8", "poweredOn"),
    ]
    assert not history.notes


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("host,owner / other,ops", "no row names a host"),
        ("host,owner / web-1,ops / web-1,dev", "line 3: web-1 is listed twice"),
        ("host,memory / web-1,16", "memory has no unit"),
        ("host,cpus / web-1,4 / db-1,many", "line 3: 'many'"),
    ],
)
def test_a_doubtful_inventory_is_refused(save, table, cause):
    with pytest.raises(CapcastError, match=cause):
        capcast.read(fleet(cpu_pct=1, mem_pct=1), inventory=save(table))
