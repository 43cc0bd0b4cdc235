"""Replay made-up disks hour by hour: capcast's page beside the usual `predict_linear` rules.

A page on a fill is in time if a quarter of the fill's duration, or three days, is still left. Any
page on a disk that never fills is false.

    python benchmarks/disk_alerts.py [--seed 0] [--each 4] [--verbose]
"""

import argparse
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import yaml

import capcast
from capcast.core.history import History, with_facts
from capcast.core.time.durations import HOUR, parse_duration

RULES = Path(__file__).parents[1] / "examples" / "alerts.yml"
PER_HOUR = 4  # samples
HISTORY, QUIET_REPLAY = 21 * 24, 10 * 24  # hours
FILLS = {"hours": (4, 12), "days": (24, 4 * 24), "weeks": (7 * 24, 21 * 24)}
END = 1_780_000_000 // 3600 * HOUR


@dataclass(frozen=True)
class Disk:
    kind: str
    used: np.ndarray  # percent; it is replayed from HISTORY to its end
    fill_hours: int | None = None  # it is full at its end

    @property
    def cut_offs(self) -> range:
        return range(HISTORY * PER_HOUR, len(self.used) + 1, PER_HOUR)


def disks(rng: np.random.Generator, each: int) -> Iterator[Disk]:
    for number in range(each):
        for kind in ("nightly dump", "clean-up cycle", "flat"):
            yield Disk(kind, habit(kind, HISTORY + QUIET_REPLAY, rng))
        for name, (shortest, longest) in FILLS.items():
            for kind in ("flat", "nightly dump"):
                hours = int(np.geomspace(shortest, longest, each)[number])
                used = habit(kind, HISTORY + hours, rng)
                ramp = np.linspace(0, 1, hours * PER_HOUR + 1)[1:]
                used[-len(ramp) :] += (100 - np.median(used)) * ramp
                used = used[: np.argmax(np.r_[used[:-1], 100] >= 100) + 1].clip(0, 100)
                lasted = len(used) / PER_HOUR - HISTORY  # a dump on top may end it early
                yield Disk(f"fill of {name} on {kind}", used, lasted)


def habit(kind: str, length: int, rng: np.random.Generator) -> np.ndarray:
    hours = np.arange(length * PER_HOUR) / PER_HOUR + rng.uniform(0, 168)
    base = rng.uniform(40, 62) + rng.normal(0, 0.01, len(hours)).cumsum()
    if kind == "nightly dump":  # written for a while, kept for some hours and then shipped
        writing, kept = rng.uniform(1, 3), rng.uniform(4, 10)
        size = (
            rng.uniform(10, 25) * rng.uniform(0.9, 1.1, length // 24 + 9)[(hours // 24).astype(int)]
        )
        base += size * np.where(hours % 24 < kept, (hours % 24 / writing).clip(0, 1), 0)
    elif kind == "clean-up cycle":
        period = rng.choice([24, 48, 72, 168])
        base += rng.uniform(15, 30) * (hours % period) / period
    return base + rng.normal(0, 0.05, len(hours))


def capcast_hours_left(disk_list: list[Disk]) -> list[np.ndarray]:
    """Each cut-off is a series of its own, moved to end at one time, so one plan serves all."""
    length = HISTORY * PER_HOUR
    windows = [disk.used[end - length : end] for disk in disk_list for end in disk.cut_offs]
    names = pl.DataFrame({"host": [f"{n:07}" for n in range(len(windows))]})
    facts = {"metric": "disk:/", "unit": "GiB", "zone": "UTC", "capacity": 100.0}
    series = with_facts(names.with_columns(**{n: pl.lit(v) for n, v in facts.items()}))
    times = np.tile(END + np.arange(-length, 0) * HOUR // PER_HOUR, len(windows))
    history = History(series, np.arange(len(windows) + 1) * length, times, np.concatenate(windows))
    plan = capcast.plan(history, horizon="30d")
    left = pl.when(status="over").then(0).otherwise(pl.col("likely") - plan.basis.horizon.start)
    hours = plan.outcomes.sort("host").select((left / HOUR).fill_null(np.inf)).to_series()
    return np.split(hours.to_numpy(), np.cumsum([len(disk.cut_offs) for disk in disk_list])[:-1])


def linear_use(disk: Disk, hours_ahead: float) -> np.ndarray:
    """As `predict_linear` over six hours."""
    hours = np.arange(1 - 6 * PER_HOUR, 1) / PER_HOUR
    slope, level = np.polyfit(
        hours, np.array([disk.used[e - len(hours) : e] for e in disk.cut_offs]).T, 1
    )
    return level + slope * hours_ahead


def pages(holds: np.ndarray, waits: float, lingers: float) -> list[float]:
    """The hours at which an alert starts to fire, by its `for` and `keep_firing_for`."""
    fired, since, until = [], None, -np.inf
    for hour, is_true in enumerate(holds):
        since = (hour if since is None else since) if is_true else None
        if is_true and hour <= until:
            until = hour + 1 + lingers
        elif is_true and hour + 1 > since + waits:
            fired.append(since + waits)
            until = hour + 1 + lingers
    return fired


def main(seed: int, each: int, verbose: bool) -> None:
    (group,) = yaml.safe_load(RULES.read_text())["groups"]
    (rule,) = (rule for rule in group["rules"] if rule.get("alert") == "CapcastRunsOutSoon")
    waits, lingers = (parse_duration(rule[key]) / HOUR for key in ("for", "keep_firing_for"))
    days_left = int(re.search(r"< (\d+) \* 86400", rule["expr"])[1])
    disk_list = list(disks(np.random.default_rng(seed), each))
    in_time, false = Counter(), Counter()
    for disk, left in zip(disk_list, capcast_hours_left(disk_list), strict=True):
        now = disk.used[np.array(disk.cut_offs) - 1]
        fired = {
            "capcast": pages(left < 24 * days_left, waits, lingers),
            "predict_linear(6h, 3d)": pages(linear_use(disk, 72) > 100, 1, 0),
            "predict_linear(6h, 24h), under 40% free": pages(
                (linear_use(disk, 24) > 100) & (now > 60), 1, 0
            ),
        }
        for name, hours in fired.items():
            if disk.fill_hours is None:
                false[name] += len(hours)
            elif hours:
                in_time[name] += disk.fill_hours - hours[0] >= min(disk.fill_hours / 4, 72)
        if verbose:
            print(f"{disk.kind}, {disk.fill_hours or '-'} h: pages at {fired['capcast']}")
    fills = sum(disk.fill_hours is not None for disk in disk_list)
    days = (len(disk_list) - fills) * QUIET_REPLAY // 24
    for name in fired:
        paged = f"{in_time[name]} of {fills} fills in time"
        print(f"{name}: {paged}, {false[name]} false pages in {days} disk-days")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--each", type=int, default=4, help="disks of each kind")
    parser.add_argument("--verbose", action="store_true")
    main(**vars(parser.parse_args()))
