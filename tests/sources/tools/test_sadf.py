import lzma
import os
import subprocess

import psutil
import pytest
from recordings import SADF, SADF_JSON, SAR, facts, planned, read, times, values

import capcast
from capcast.core.errors import CapcastError


@pytest.mark.parametrize(
    "text",
    [
        SADF,
        SADF.replace(".", ","),
        SADF.replace("2026-03-28 23:40:01 UTC", "1774741201"),
        "A title\n" + SADF.replace(";", '", "').replace("\t", ","),
        SADF_JSON,
    ],
    ids=["-d", "decimal commas", "-U", "saved again", "-j"],
)
def test_sadf_follows_a_resize(tmp_path, text):
    history = read(tmp_path, text)
    assert values(history, "cpu_cores") == [0.3, 2]
    assert times(history, "cpu") == ["2026-03-28 23:40:01", "2026-03-29 00:00:01"]
    assert (facts(history, "cpu_cores")["capacity"], facts(history, "cpu")["zone"]) == (4, "UTC")
    assert values(history, "rxkB/s:eth0") == [5.25]
    assert history.notes == ()


@pytest.mark.parametrize("case", [str.lower, str.upper])
def test_a_header_in_another_letter_case_loses_nothing(tmp_path, case):
    lines = (case(line) if line.startswith("#") else line for line in SADF.split("\n"))
    history = read(tmp_path, "\n".join(lines))
    assert values(history, "cpu_cores") == [0.3, 2]
    assert (len(history), history.notes) == (len(read(tmp_path, SADF)), ())


def test_local_times_have_no_zone(tmp_path):
    assert facts(read(tmp_path, SADF.replace(" UTC", "")), "cpu")["zone"] is None


def test_without_a_count_of_cpus_the_percentage_is_planned(tmp_path):
    history = read(tmp_path, "\n".join(SADF.split("\n")[:2]))
    assert planned(history) == ["cpu"]
    assert facts(history, "cpu")["capacity"] == 100


def test_damage_is_reported_by_line(tmp_path):
    history = read(tmp_path, SADF.replace(";10.00;1.00", ";1?.00;1.00").replace(";5.25", ""))
    assert values(history, "cpu") == [50]
    assert history.notes[0].endswith("skipped 2 damaged lines: 2, 10")


def test_a_garbled_zone_is_damage(tmp_path):
    history = read(tmp_path, SADF.replace("UTC", "U?C", 1))
    assert history.notes[0].endswith("skipped damaged line 2")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SADF.replace("%idle", "%idle[...]"), "without -h"),
        (SADF.partition("\n")[0], "no samples"),
        (SADF_JSON[:200], "line 4: the JSON is damaged"),
        (SADF_JSON.replace("nodename", "name"), "'nodename' is missing"),
    ],
    ids=range(4),
)
def test_refusals_name_the_cause(tmp_path, text, cause):
    with pytest.raises(CapcastError, match=cause):
        read(tmp_path, text)


@pytest.fixture(scope="module")
def recording(program, tmp_path_factory):
    """Two seconds of this computer, recorded by sar on a clock five and a half hours ahead."""
    path = tmp_path_factory.mktemp("sa") / "sa01"
    program("sadf")

    def output(*command):
        settings = {**os.environ, "LC_ALL": "C", "TZ": "IST-5:30", "S_TIME_FORMAT": "ISO"}
        return subprocess.run(command, capture_output=True, check=True, env=settings).stdout

    output(program("sar"), "-o", path, "1", "2")
    return {
        "binary": path.read_bytes(),
        "sar": output("sar", "-A", "-f", path),
        "sar -p": output("sar", "-Ap", "-f", path),
        "-d": output("sadf", "-d", path, "--", "-A"),
        "-j": output("sadf", "-j", path, "--", "-A"),
    }


@pytest.mark.parametrize("form", ["sar", "sar -p", "-d", "-j"])
def test_every_form_of_a_real_recording_agrees(tmp_path, recording, form):
    binary = read(tmp_path, recording["binary"], "sa01", timezone="Asia/Kolkata")
    other = read(tmp_path, recording[form], timezone="Asia/Kolkata")
    assert binary.notes == other.notes == ()
    names = ["cpu", "cpu:0", "cpu_cores", "memory", "%idle", "cswch/s", "kbcached", "rxkB/s:lo"]
    for name in [*names, "pgpgin/s", "ldavg-1", "tps"]:
        assert values(other, name).expected == values(binary, name)
        assert times(other, name) == times(binary, name)

    total = psutil.virtual_memory().total
    assert facts(other, "memory")["capacity"] == pytest.approx(total, rel=0.01)


@pytest.mark.parametrize("report", ["sar01", "sar02"])
def test_a_folder_with_both_forms_counts_each_sample_once(tmp_path, recording, report):
    (tmp_path / "sa01.xz").write_bytes(lzma.compress(recording["binary"]))
    (tmp_path / report).write_bytes(recording["sar"])
    history = capcast.read(tmp_path)
    assert len(times(history, "cpu")) == 2
    assert facts(history, "cpu")["zone"] == "UTC"


def test_without_sadf_the_text_report_serves(tmp_path, recording, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(CapcastError, match="needs sadf; install sysstat"):
        read(tmp_path, recording["binary"], "sa28")
    (tmp_path / "sar28").write_text(SAR)
    assert values(capcast.read(tmp_path), "cpu") == [15, 25, 50]


def test_a_cut_binary_file_gives_what_it_has(tmp_path, recording):
    history = read(tmp_path, recording["binary"][:-10], "sa01")
    assert len(times(history, "cpu")) == 1
    assert "sadf could not read it to the end" in history.notes[0]


def test_utc_and_clock_times_of_one_host_need_the_zone(tmp_path):
    (tmp_path / "export.csv").write_text(SADF)
    (tmp_path / "report.txt").write_text(SAR)
    with pytest.raises(CapcastError, match=r"web-1: .* --timezone"):
        capcast.read(tmp_path)
    assert values(capcast.read(tmp_path, timezone="Europe/London"), "cpu") == [15, 25, 50]
