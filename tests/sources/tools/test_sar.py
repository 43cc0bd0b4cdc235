import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings import GIB, SAR, facts, planned, read, times, values

import capcast
from capcast.core.errors import CapcastError
from capcast.sources.tools.sysstat import sar
from capcast.sources.tools.sysstat.scanner import scan

CLOCK = re.compile(r"^(\d\d):(\d\d):(\d\d)", re.MULTILINE)
CPU_HEADER = "CPU %user %nice %system %iowait %steal %idle"


def report(*lines, date="2026-03-28", cpus=2):
    return "\n".join([f"Linux 6.1.0 (web-1) \t{date} \t_x86_64_\t({cpus} CPU)", "", *lines, ""])


def busy(clock, percent):
    return f"{clock} all {percent:.2f} 0.00 0.00 0.00 0.00 {100 - percent:.2f}"


def twelve_hour(clock):
    hour = int(clock[1])
    return f"{hour % 12 or 12:02}:{clock[2]}:{clock[3]} {'PM' if hour >= 12 else 'AM'}"


def test_resources_have_their_meanings_and_limits(tmp_path):
    history = read(tmp_path, SAR)
    assert planned(history) == ["cpu_cores", "disk:/data", "memory"]
    assert values(history, "cpu") == [15, 25, 50]  # neither iowait nor steal is busy
    assert values(history, "cpu:0") == [30, 25, 50]
    assert values(history, "cpu_cores") == [0.3, 0.5, 1]
    assert values(history, "memory") == [2 * GIB, 3 * GIB, 4 * GIB]
    assert values(history, "disk:/data") == [3 * GIB, 4 * GIB, 5 * GIB]
    assert values(history, "rxkB/s:eth0") == [3.25, 4.25, 5.25]
    assert [facts(history, m)["capacity"] for m in planned(history)] == [2, 9 * GIB, 8 * GIB]
    assert history.notes == ()


def test_every_table_crosses_midnight_by_itself(tmp_path):
    history = read(tmp_path, SAR)
    expected = ["2026-03-28 23:40:01", "2026-03-28 23:50:01", "2026-03-29 00:00:01"]
    assert times(history, "cpu") == times(history, "disk:/data") == expected


@pytest.mark.parametrize(
    "text",
    [
        CLOCK.sub(twelve_hour, SAR).replace("2026-03-28", "03/28/2026"),
        CLOCK.sub(lambda clock: twelve_hour(clock) + " IST", SAR),
        re.sub(r"(\d)\.(\d\d)\b", r"\1,\2", SAR).replace("Average:", "Moyenne\u202f:"),
        CLOCK.sub(r"\1시 \2분 \3초", SAR).replace("2026-03-28", "2026년 03월 28일"),
        CLOCK.sub(r"\1時\2分\3秒", SAR).replace("2026-03-28", "2026年03月28日"),
        CLOCK.sub(r"\1.\2.\3", SAR).replace("2026-03-28", "28.03.2026"),
        CLOCK.sub("\x1b[0;32m\\g<0>\x1b[0m", SAR),
        SAR.replace("2026-03-28", "28/03/26").replace("\n", "\r\n"),
        "$ sar -A\n" + SAR.rstrip(),
        SAR.replace("23:50:01        all", "23:45:00     COM backup 2\n23:50:01        all"),
        SAR + SAR,
        SAR.replace(" ", "\xa0"),
        SAR.encode("utf-16"),
    ],
    ids=range(13),
)
def test_other_spellings_read_the_same(tmp_path, text):
    history = read(tmp_path, text, "other.txt")
    assert history.to_frame().equals(read(tmp_path, SAR).to_frame())
    assert history.notes == ()


def test_use_survives_a_resize(tmp_path):
    text = report(
        f"10:00:01 {CPU_HEADER}",
        busy("10:10:01", 80),
        "10:12:00 LINUX RESTART\t(8 CPU)",
        f"10:20:01 {CPU_HEADER}",
        busy("10:30:01", 20),
    )
    history = read(tmp_path, text)
    assert values(history, "cpu_cores") == [1.6, 1.6]
    assert facts(history, "cpu_cores")["capacity"] == 8


@pytest.mark.parametrize("unused", ["free", "free+cache+slab", "available"])
def test_memory_is_the_same_under_each_meaning_of_kbmemused(tmp_path, unused):
    total, rows = 16_000_000, []
    frees = np.random.default_rng(1).integers(1e6, 5e6, 40).tolist()
    for minute, free in enumerate(frees):
        used = total - free - {"free": 0, "free+cache+slab": 4_400_000, "available": 4e6}[unused]
        row = f"{free} {free + 4_000_000} {used:.0f} {100 * used / total:.2f} 100000 4000000"
        rows.append(f"10:{minute + 1:02}:00 {row}")
    header = "10:00:00 kbmemfree kbavail kbmemused %memused kbbuffers kbcached"
    history = read(tmp_path, report(header, *rows)).to_frame().filter(metric="memory")
    expected = [(total - free - 4_000_000) * 1024 for free in frees]
    assert history["value"].to_list() == pytest.approx(expected, rel=5e-5)


def test_old_memory_leaves_out_the_cache(tmp_path):
    header = "10:00:00 kbmemfree kbmemused %memused kbbuffers kbcached"
    history = read(tmp_path, report(header, "10:10:00 1000 9000 90.00 500 6500"))
    assert values(history, "memory") == [2000 * 1024]
    assert facts(history, "memory")["capacity"] == 10_000 * 1024


def test_human_readable_sizes_are_scaled(tmp_path):
    header = "10:00:00 MBfsfree MBfsused %fsused %ufsused FILESYSTEM"
    history = read(tmp_path, report(header, "10:10:00 1.5G 512.0M 25.0% 25.0% /dev/sda1"))
    assert values(history, "disk:/dev/sda1") == [GIB / 2]
    assert facts(history, "disk:/dev/sda1")["capacity"] == 2 * GIB


def test_the_midnight_record_of_two_files_counts_once(tmp_path):
    first = report(f"23:40:01 {CPU_HEADER}", busy("23:50:01", 10), busy("00:00:01", 20))
    second = [f"00:00:01 {CPU_HEADER}", busy("00:00:01", 19), busy("00:10:01", 30)]
    (tmp_path / "sar31").write_text(first.replace("03-28", "03-31"))
    (tmp_path / "sar01").write_text(report(*second, date="2026-04-01"))
    assert values(capcast.read(tmp_path), "cpu") == [10, 20, 30]


def test_the_hour_that_autumn_repeats_is_kept(tmp_path):
    rows = [busy(c, p) for c, p in [("02:00:01", 1), ("02:30:01", 2), ("02:00:01", 3)]]
    text = report(f"01:30:01 {CPU_HEADER}", *rows, busy("03:00:01", 4), date="2026-10-25")
    assert values(read(tmp_path, text), "cpu") == [1, 3, 2, 4]
    zoned = read(tmp_path, text, timezone="Europe/Berlin")
    assert values(zoned, "cpu") == [1, 2, 3, 4]
    assert times(zoned, "cpu")[2] == "2026-10-25 01:00:01"


def test_one_line_out_of_place_moves_no_other(tmp_path):
    clocks = ["01:00:01", "23:00:01", "02:00:01", "03:00:01"]
    history = read(tmp_path, report(f"00:00:01 {CPU_HEADER}", *(busy(c, 5) for c in clocks)))
    assert times(history, "cpu") == [f"2026-03-28 {clock}" for clock in sorted(clocks)]


def test_an_ambiguous_date_needs_evidence(tmp_path):
    text = SAR.replace("2026-03-28", "03/04/26")
    with pytest.raises(CapcastError, match=r"03/04/26 .* pass --date-order"):
        read(tmp_path, text)
    assert times(read(tmp_path, text, date_order="dmy"), "cpu")[0].startswith("2026-04-03")
    assert times(read(tmp_path, text, "sar04"), "cpu")[0].startswith("2026-03-04")
    later = SAR.replace("2026-03-28", "13/04/26")
    assert times(read(tmp_path, text + later), "cpu")[0].startswith("2026-04-03")


def test_impossible_values_after_a_reboot_are_dropped(tmp_path):
    text = report(
        f"10:00:01 {CPU_HEADER}",
        busy("10:10:01", 10),
        "10:20:01 all 0.00 0.00 0.00 0.00 0.00 0.00",
        "10:30:01 all 4294.96 0.00 0.00 0.00 0.00 0.00",
        "10:00:01 proc/s cswch/s",
        "10:10:01 1.00 50.00",
        "10:20:01 1.00 30744573456182586.00",
    )
    history = read(tmp_path, text)
    assert values(history, "cpu") == [10]
    assert values(history, "cswch/s") == [50]
    assert history.notes == ("web-1: dropped 3 impossible samples",)


@pytest.mark.parametrize(
    "damaged",
    [
        "23:50:01        all     20.00      0.00",
        "23:50:01        all     2#.00      0.00      5.00      0.00      0.00     75.00",
        "23:5x:01        all     20.00      0.00      5.00      0.00      0.00     75.00",
        "23:50:01        a",
        "message from syslogd",
    ],
)
def test_a_damaged_line_is_skipped_and_reported(tmp_path, damaged):
    lines = SAR.split("\n")
    lines[6] = damaged
    history = read(tmp_path, "\n".join(lines))
    assert values(history, "cpu") == [15, 50]
    assert values(history, "cpu:0") == [30, 25, 50]
    assert history.notes[0].endswith("recording.txt: skipped damaged line 7")


def test_a_file_cut_within_a_number_loses_that_line(tmp_path):
    history = read(tmp_path, SAR[: SAR.index("5.25") + 1])
    assert values(history, "rxkB/s:eth0") == [3.25, 4.25]
    assert history.notes[0].endswith("line 24")


def test_rows_whose_header_is_lost_join_no_other_table(tmp_path):
    lines = ["10:00:01 proc/s cswch/s", "10:10:01 1.00 50.00", "Average: 1.00 50.00", ""]
    history = read(tmp_path, report(*lines, "10:20:01 7.00 7.00"))
    assert values(history, "cswch/s") == [50]
    assert history.notes[0].endswith("line 7")


@pytest.mark.parametrize(
    ("text", "cause"),
    [(report("10:00:00 LINUX RESTART"), "no samples"), (SAR.partition("\n")[2], "no date")],
)
def test_a_report_without_samples_or_date_is_refused(tmp_path, text, cause):
    with pytest.raises(CapcastError, match=cause):
        read(tmp_path, text)


def test_another_unix_gives_its_cpu(tmp_path):
    text = (
        "HP-UX db-1 B.11.31 U ia64  03/28/26\n\n00:00:01 %usr %sys %wio %idle\n00:05:01 9 8 30 53\n"
    )
    assert values(read(tmp_path, text), "cpu", "db-1") == [17]


def test_batching_changes_nothing(tmp_path, monkeypatch):
    for day in range(13, 18):
        text = SAR.replace("03-28", f"03-{day}").replace("web-1", f"web-{day % 2}")
        (tmp_path / f"sar{day}").write_text(text.replace("13.50      4.25", "?", day == 15))
    together = capcast.read(tmp_path)
    monkeypatch.setattr(sar, "_BATCH_BYTES", 1)
    apart = capcast.read(tmp_path)
    assert apart.to_frame().equals(together.to_frame())
    assert apart.notes == together.notes == (f"{tmp_path}/sar15: skipped damaged line 23",)


@given(st.lists(st.text("0123456789.,-xé \t", max_size=12), min_size=1, max_size=8))
def test_the_scanner_agrees_with_splitting(bodies):
    lines = scan("".join(f"01:02:03 {body}\n" for body in bodies).encode())
    assert lines.clocks.tolist() == [3723] * len(bodies)
    for line, body in enumerate(bodies):
        words = [word for word in body.split() if re.fullmatch(r"-?\d+([.,]\d+)?", word)]
        found = lines.numbers[lines.offsets[line] : lines.offsets[line + 1]]
        assert found.tolist() == [float(word.replace(",", ".")) for word in words]
