"""However a file is damaged, it gives a sound history or a refusal that names it."""

import os
import random

import exported
import numpy as np
import pytest
import recordings

from capcast.core.errors import CapcastError

SEEDS = int(os.environ.get("MUTATION_SEEDS", 8))
SAMPLES = "SAR SADF SADF_JSON NMON_LINUX NMON_AIX PERFMON VMSTAT CLOUDWATCH PROMETHEUS"
SAMPLES += " GRAFANA BITBRAINS GET_STAT ZABBIX INFLUX DSTAT COLLECTL IOSTAT PIDSTAT JMETER LOCUST"
SAMPLES += " AZURE GOOGLE DATADOG"


def truncated(data, chance):
    return data[: chance.randrange(len(data))]


def shuffled(data, chance):
    lines = data.splitlines(keepends=True)
    kept = chance.randrange(len(lines))
    return b"".join(lines[:kept] + chance.sample(lines[kept:], len(lines) - kept))


def duplicated(data, chance):
    lines = data.splitlines(keepends=True)
    for _ in range(3):
        lines.insert(chance.randrange(len(lines)), chance.choice(lines))
    return b"".join(lines)


def thinned(data, chance):
    return b"".join(line for line in data.splitlines(keepends=True) if chance.random() < 0.8)


def with_stray_bytes(data, chance):
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(len(data))
        stray = chance.choice([chance.randrange(256), *b'\0\n ,;"09-'])
        data = data[:at] + bytes([stray]) + data[at + chance.randrange(2) :]
    return data


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("mutate", [truncated, shuffled, duplicated, thinned, with_stray_bytes])
@pytest.mark.parametrize("sample", SAMPLES.split())
def test_a_result_or_a_clear_refusal(tmp_path, sample, mutate):
    for seed in range(SEEDS):
        data = mutate((vars(recordings) | vars(exported))[sample].encode(), random.Random(seed))
        try:
            history = recordings.read(tmp_path, data)
        except CapcastError as refusal:
            assert "recording.txt" in str(refusal)
            continue
        assert len(history) and history.counts.min() > 0
        assert np.isfinite(history.values).all()
        assert np.isin(np.flatnonzero(np.diff(history.times) < 0) + 1, history.offsets).all()
        is_share = (history.series["metric"] == "cpu") & history.series["capacity"].is_not_null()
        shares = history.take(is_share.to_numpy()).values
        assert ((shares >= 0) & (shares <= 100)).all()


@pytest.mark.parametrize("sample", ["SAR", "SADF", "NMON_LINUX", "PERFMON", "VMSTAT"])
def test_a_line_written_twice_counts_once(tmp_path, sample):
    text = getattr(recordings, sample)
    twice = "".join(line * 2 for line in text.splitlines(keepends=True))
    assert (
        recordings.read(tmp_path, twice)
        .to_frame()
        .equals(recordings.read(tmp_path, text).to_frame())
    )
