import pytest
from recordings import BITBRAINS, GIB, GRAFANA, facts, planned, read, times, values


@pytest.mark.parametrize("separator", [";\t", ",\t", ","])
def test_a_bitbrains_trace_follows_a_resize(tmp_path, separator):
    history = read(tmp_path, BITBRAINS.replace(";\t", separator), "179.csv")
    assert planned(history) == ["cpu_cores", "memory"]
    assert values(history, "cpu_cores", "179") == [0.5, 2, 4]
    assert values(history, "memory") == [GIB, 2 * GIB, 2 * GIB]
    assert values(history, "CPU usage [%]") == [25, 50, 110]
    assert [facts(history, metric)["capacity"] for metric in planned(history)] == [4, 8 * GIB]
    assert times(history, "cpu")[0] == "2026-03-28 10:00:00"


@pytest.mark.parametrize(
    "text",
    [GRAFANA, GRAFANA[1:].replace(",", "\t").encode("utf-16"), GRAFANA.replace("RAM ", "")],
    ids=["csv", "for Excel", "newer dashboard"],
)
def test_the_memory_panel(tmp_path, text):
    history = read(tmp_path, text, "Memory Basic.csv")
    assert planned(history) == ["memory"]
    assert values(history, "memory") == [GIB / 2, 1.5 * GIB, 2 * GIB]
    assert facts(history, "memory")["capacity"] == 16 * GIB


@pytest.mark.parametrize("cells", ["5%,20%,10%,65%", "0.05,0.2,0.1,0.65", "20,80,40,260"])
def test_the_cpu_panel_on_any_scale(tmp_path, cells):
    header = '"Time","Busy System","Busy User","Busy Iowait","Idle"'
    history = read(tmp_path, f"{header}\n1774692000000,{cells}\n1774692060000,{cells}\n")
    assert values(history, "cpu") == [25, 25]


@pytest.mark.parametrize(
    "text",
    [
        "Series;Time;Value\na,b;2026-03-28T10:00:00.000Z;1.5\na,b;2026-03-28T10:01:00.000Z;null\n"
        "a,b;2026-03-28T10:02:00.000Z;2.5\n",
        'sep=;\r\n"Time";"a,b"\r\n"2026-03-28T11:00:00+01:00";1.5\r\n'
        '"2026-03-28T11:01:00+01:00";undefined\r\n"2026-03-28T11:02:00+01:00";2.5',
        'sep=,\r\n"Time","a,b"\r\n2026-03-28 10:00:00,1.50\r\n2026-03-28 10:02:00,2.50',
    ],
    ids=["series as rows", "series as columns", "for Excel"],
)
def test_older_grafana_exports(tmp_path, text):
    history = read(tmp_path, text, "grafana_data_export.csv")
    assert values(history, "a,b") == [1.5, 2.5]
    assert times(history, "a,b") == ["2026-03-28 10:00:00", "2026-03-28 10:02:00"]
