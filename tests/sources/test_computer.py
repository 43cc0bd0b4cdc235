from itertools import islice
from types import SimpleNamespace

import psutil
import pytest

from capcast.core.time.durations import SECOND
from capcast.sources.computer import cpu, levels, sampler
from capcast.sources.computer.counters import Meter, rates

ONE_CPU = "cpu  9 9 9 9\ncpu0 1000 0 0 1000 1000 0 0 0 0 0\nintr 5"


def measured(before, after):
    return {
        m.metric: m.value for m in cpu.utilisation(cpu.parse_stat(before), cpu.parse_stat(after))
    }


def test_guests_count_once_and_waiting_is_not_work():
    after = "cpu0 1030 5 10 1020 1020 2 3 10 25 5\ncpu2 10 0 0 90"
    found = measured(f"{ONE_CPU}\ncpu2 0 0 0 0", after)
    assert found == {
        "cpu_cores": 0.6,
        "cpu": 30,
        "iowait": 10,
        "steal": 5,
        "cpu:0": 50,
        "cpu:2": 10,
    }


def test_iowait_may_fall_back():
    assert measured(ONE_CPU, "cpu0 1025 0 0 1115 960")["cpu"] == 25


@pytest.mark.parametrize("after", ["cpu0 1025 0 0 5 5", "cpu0 5 0 0 1075 1000", ONE_CPU, ""])
def test_counters_that_restart_or_stand_still_give_no_sample(after):
    assert measured(ONE_CPU, after) == {}


def test_a_cpu_plugged_in_leaves_a_gap_in_the_total():
    assert measured(ONE_CPU, "cpu0 1050 0 0 1050 1000\ncpu1 9999 0 0 1") == {"cpu:0": 50}


def test_psutil_stands_in_where_there_is_no_proc(monkeypatch):
    monkeypatch.setattr(psutil, "LINUX", False)
    cpus = cpu.read_cpus()
    assert len(cpus) == psutil.cpu_count() and all(spent.busy > 0 for spent in cpus.values())


def test_rates_pass_over_new_devices_and_restarted_counters():
    a, b, c = (Meter("io_read", "bytes/s", name) for name in "abc")
    before, after = (
        {a: 0, b: 10, Meter("net_in", ""): 9},
        {a: 6, b: 14, c: 99, Meter("net_in", ""): 1},
    )
    assert [(m.metric, m.value) for m in rates(before, after, 2.0)] == [("io_read", 5)]


def test_a_device_is_sampled_at_one_mount_and_images_not_at_all(monkeypatch, tmp_path):
    table = [
        ("a", "ext4", str(tmp_path)),
        ("a", "ext4", "/"),
        ("b", "squashfs", "/usr"),
        ("c", "xfs", __file__),
    ]
    parts = [SimpleNamespace(device=d, fstype=f, mountpoint=m) for d, f, m in table]
    monkeypatch.setattr(psutil, "disk_partitions", lambda: parts)
    assert levels.mounts() == ["/"]


def test_ticks_do_not_drift_and_follow_a_clock_that_is_set(monkeypatch):
    clock = SimpleNamespace(now=1003.3, steps={1000: 3600, 1002: -7200.2})

    def sleep(seconds):
        assert 5 <= seconds <= 15
        clock.now += seconds + 0.3 + clock.steps.get(len(ticks), 0)

    monkeypatch.setattr(
        sampler, "time", SimpleNamespace(sleep=sleep, time_ns=lambda: int(clock.now * 1e9))
    )
    ticks = []
    for tick in islice(sampler.ticks(10 * SECOND), 1004):
        ticks.append(tick // SECOND)
        clock.now += 1.7  # the sample's own work
    assert ticks == [*range(1010, 11010, 10), 14610, 14620, 7430, 7440]


@pytest.mark.parametrize(
    ("setting", "zone"), [(":Asia/Kolkata", "Asia/Kolkata"), ("Etc/UTC", "UTC")]
)
def test_the_zone_is_the_computers_unless_named(monkeypatch, setting, zone):
    monkeypatch.setenv("TZ", setting)
    monkeypatch.setattr("tzlocal.unix._cache_tz_name", None)
    assert (sampler.local_zone(None), sampler.local_zone("europe/paris")) == (zone, "Europe/Paris")
