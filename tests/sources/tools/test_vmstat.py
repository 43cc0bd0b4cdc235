import re

import pytest
from recordings import VMSTAT, facts, planned, read, times, values

import capcast
from capcast.core.errors import CapcastError

LINES = VMSTAT.splitlines(keepends=True)


def test_the_row_since_boot_is_left_out(tmp_path):
    history = read(tmp_path, VMSTAT, "web-1.example.log")
    assert planned(history) == ["cpu"]
    assert values(history, "cpu", "web-1.example") == [30, 50]
    assert times(history, "free") == ["2026-03-28 23:59:55", "2026-03-29 00:00:00"]
    assert history.notes == ()


def test_a_repeated_header_is_told_from_a_new_run(tmp_path):
    repeated = "".join([*LINES[:4], *LINES[:2], LINES[4]])
    assert values(read(tmp_path, repeated), "cpu") == [30, 50]
    assert values(read(tmp_path, VMSTAT + VMSTAT.replace("-03-", "-04-")), "cpu") == [30, 50] * 2


def test_guests_are_busy_and_utc_is_known(tmp_path):
    text = VMSTAT.replace(" st ", " gu ").replace("CET", "UTC")
    history = read(tmp_path, text)
    assert values(history, "cpu") == [35, 50]
    assert facts(history, "cpu")["zone"] == "UTC"


def test_daily_logs_join_and_namesakes_stay_apart(tmp_path):
    def hosts(folder, texts):
        for name, text in texts.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        return capcast.read(folder).series["host"].unique().sort().to_list()

    daily = {"db-2026-03-28.log": VMSTAT, "db-2026-04-28.log": VMSTAT.replace("-03-", "-04-")}
    assert hosts(tmp_path / "days", daily) == ["db"]
    namesakes = {"a/vmstat.log": VMSTAT, "b/vmstat.log": VMSTAT.replace("800000", "100000")}
    assert hosts(tmp_path / "hosts", namesakes) == ["a/vmstat", "b/vmstat"]


def test_a_damaged_line_is_reported(tmp_path):
    history = read(tmp_path, VMSTAT.replace("800000", "80 000"))
    assert values(history, "cpu") == [50]
    assert history.notes[0].endswith("skipped damaged line 4")


@pytest.mark.parametrize(
    ("text", "cause"),
    [(re.sub(" 2026.*", "", VMSTAT), "vmstat -t"), ("".join(LINES[:3]), "since boot")],
    ids=["no times", "one row"],
)
def test_refusals_name_the_cause(tmp_path, text, cause):
    with pytest.raises(CapcastError, match=cause):
        read(tmp_path, text)
