import pytest
from recordings import GIB, NMON_AIX, NMON_LINUX, facts, planned, read, times, values

from capcast.core.errors import CapcastError


@pytest.mark.parametrize(
    "text",
    [
        NMON_LINUX,
        "\n".join(sorted(NMON_LINUX.split("\n"))),
        NMON_LINUX.replace(",", ";").replace(".", ","),
        NMON_LINUX + "DISKBUSY,Disk %Busy web-1\nDISKBUSY,T0001\n",
    ],
    ids=["as written", "sorted", "semicolons", "no disks"],
)
def test_linux(tmp_path, text):
    history = read(tmp_path, text)
    assert planned(history) == ["cpu_cores", "disk:/", "disk:/boot", "memory"]
    assert times(history, "cpu") == ["2026-03-28 23:55:00", "2026-03-29 00:00:00"]
    assert values(history, "cpu_cores", "web-1") == [1, 2]
    assert values(history, "cpu:0") == [85, 95]
    assert values(history, "memory") == [2 * GIB, 3 * GIB]  # shared memory is not spare cache
    assert values(history, "disk:/") == [2 * GIB, 3 * GIB]
    assert values(history, "CPU_ALL:Steal%") == [2, 0]
    assert [facts(history, m)["capacity"] for m in planned(history)] == [4, 9 * GIB, 100, 8 * GIB]
    assert "MEM:bigfree" not in history.series["metric"]
    assert history.notes == ()


@pytest.mark.parametrize(
    ("shared_and_capped", "used", "capacity"), [("1,0", 1.25, 4), ("1,1", 1.25, 1.5), ("0,1", 2, 4)]
)
def test_aix_plans_physical_cores(tmp_path, shared_and_capped, used, capacity):
    history = read(tmp_path, NMON_AIX.replace("1.50,1,0", f"1.50,{shared_and_capped}"))
    assert values(history, "cpu_cores") == [used]
    assert facts(history, "cpu_cores")["capacity"] == capacity
    assert values(history, "cpu") == [50]
    assert values(history, "memory") == [3 * GIB]
    assert values(history, "disk:/") == [GIB]
    assert "cpu:0" not in history.series["metric"]


def test_joined_runs_keep_their_own_times_and_sizes(tmp_path):
    grown = NMON_LINUX.replace("MAR", "APR").replace("10240 2048      7168", "20480 4096 16384")
    sizeless = NMON_LINUX.replace("MAR", "MAY").replace("df-m", "uptime")
    history = read(tmp_path, sizeless + NMON_LINUX + grown)
    assert values(history, "disk:/") == [size * GIB for size in (2, 3, 4, 6, 4, 6)]
    assert facts(history, "disk:/")["capacity"] == 20 * GIB


def test_damage_and_impossible_values_are_reported(tmp_path):
    text = NMON_LINUX.replace("T0001,8192.0", "T0001,81#2.0").replace("T0002,40.0", "T0002,4e9")
    history = read(tmp_path, text)
    assert values(history, "memory") == [3 * GIB]
    assert values(history, "cpu") == [25]
    causes = [note.rpartition(": ")[2] for note in history.notes]
    assert causes == ["skipped damaged line 14", "dropped 1 impossible sample"]


def test_a_recording_without_snapshots_is_refused(tmp_path):
    with pytest.raises(CapcastError, match="no samples"):
        read(tmp_path, NMON_LINUX.partition("ZZZZ")[0])
