import pytest
from recordings import GIB, PERFMON, facts, planned, read, times, values

from capcast.core.errors import CapcastError

HEADER, _, ROWS = PERFMON.partition("\n")


def log(counters, *cells):
    header = ",".join(rf'"\\APP-1\{counter}"' for counter in counters)
    row = ",".join(f'"{cell}"' for cell in cells)
    return f'"(PDH-CSV 4.0) (RTZ 2 (",{header}\n"03/02/2026 10:00:00.000",{row}\n'


@pytest.mark.parametrize(
    "text",
    [
        PERFMON,
        PERFMON.replace(",", "\t").replace("CSV", "TSV"),
        PERFMON.replace('"', "").replace(",", ";").replace("; ", ";"),
        f"\n{PERFMON}Exiting, please wait...\nThe command completed successfully.".encode("utf-16"),
        HEADER + ',"A report"\n' + ROWS.replace("\n", ',"Counters, in 2 sets"\n'),
    ],
    ids=["csv", "tsv", "spreadsheet", "typeperf", "description"],
)
def test_resources(tmp_path, text):
    history = read(tmp_path, text, "log.csv")
    assert planned(history) == ["cpu_cores", "disk:C:", "memory", "disk:D:"]
    assert times(history, "cpu") == ["2026-03-02 09:01:00", "2026-03-02 09:02:00"]
    assert values(history, "cpu_cores", "APP-1") == [0.6, 0.8]
    assert values(history, "memory") == [GIB, 2 * GIB, 2 * GIB]
    assert values(history, "disk:C:") == [5 * GIB, 7.5 * GIB, 10 * GIB]
    assert values(history, "disk:D:", "APP-2") == [90, 95]
    assert values(history, r"Process(_Total)\% Processor Time") == [200, 200]
    assert [facts(history, m)["capacity"] for m in planned(history)] == [2, 10 * GIB, 4 * GIB, 100]
    assert history.notes == ()


def test_some_cpus_do_not_give_the_count(tmp_path):
    counters = [rf"Processor({instance})\% Processor Time" for instance in ("_Total", 0)]
    assert planned(read(tmp_path, log(counters, 30, 90))) == ["cpu"]


def test_physical_memory_is_preferred(tmp_path):
    counters = [r"NUMA Node Memory(_Total)\Total MBytes", r"Memory\Available MBytes"]
    history = read(tmp_path, log([*counters, r"Memory\% Committed Bytes In Use"], 4096, 1024, 9))
    assert values(history, "memory") == [3 * GIB]


def test_a_translated_log_without_a_bias(tmp_path):
    history = read(tmp_path, log([r"Процессор(_Total)\% загруженности процессора"], 30))
    assert values(history, "cpu") == [30]
    assert facts(history, "cpu")["zone"] is None


def test_without_a_resource_its_own_counters_are_planned(tmp_path):
    assert planned(read(tmp_path, log([r"System\Threads"], 900))) == [r"System\Threads"]


def test_a_cell_that_windows_could_not_compute_is_a_gap(tmp_path):
    history = read(tmp_path, PERFMON.replace('"30","50"', '"-1","-1.#IND"'))
    assert values(history, "cpu") == [40]
    assert values(history, "cpu:1") == [10, 20]


def test_a_cut_line_is_reported(tmp_path):
    history = read(tmp_path, PERFMON[:-20])
    assert values(history, "cpu") == [30]
    assert history.notes[0].endswith("skipped damaged line 4")


def test_a_binary_log_is_refused_with_the_cure(tmp_path):
    with pytest.raises(CapcastError, match="relog"):
        read(tmp_path, bytes(range(256)), "log.blg")
