"""Write fleet.csv: ten weeks of hourly measurements of twelve made-up hosts.

db-1       a database whose disk fills
batch-1    idle but for a nightly job and a growing Saturday run
web-1..3   a web tier whose CPU and memory follow its users and requests
queue-1    a broker whose first CPU takes the interrupts and nears saturation
wiki-1     far larger than it needs to be
office-*   time-sharing systems whose paging rises with users and I/O
"""

from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl

END = datetime(2027, 1, 1)
HOURS = np.arange(-70 * 24, 0)
DAYS = HOURS / 24
HOUR_OF_DAY = HOURS % 24
WEEKDAY = (HOURS // 24 + END.weekday()) % 7
TITLE = "# Synthetic data: made-up hosts from examples/make_fleet.py\n"

rng = np.random.default_rng(7)


def noise(spread, memory=0.7):
    """A factor near 1 that wanders: each hour keeps `memory` of the last one's deviation."""
    shocks = rng.normal(0, spread * (1 - memory**2) ** 0.5, len(HOURS))
    return np.exp(np.convolve(shocks, memory ** np.arange(200))[: len(HOURS)])


def daily(peak_hour, width, night, weekend):
    """A day's hump that reaches 1 on weekdays."""
    distance = (HOUR_OF_DAY - peak_hour + 12) % 24 - 12
    hump = np.exp(-0.5 * (distance / width) ** 2) * np.where(WEEKDAY >= 5, weekend, 1)
    return night + (1 - night) * hump


def host(name, cluster, *, cpu, cores, memory, gib, more=()):
    columns = {
        "time": np.datetime64(END, "ms") + HOURS * np.timedelta64(1, "h"),
        "host": name,
        "cluster": cluster,
        "cpu_cores": np.minimum(cpu, cores).round(2),
        "cpu_cores_capacity": cores,
        "memory (GiB)": np.minimum(memory, gib).round(1),
        "memory_capacity (GiB)": gib,
    }
    return pl.DataFrame(columns | dict(more))


def database():
    load = daily(14, 4, 0.25, 0.5) * 1.002**DAYS
    written = np.cumsum(load * noise(0.3))
    archived_logs = 0.5 * ((HOURS - 3) % 24)
    disk = 630 + 215 * written / written[-1] + archived_logs
    return host(
        "db-1",
        "data",
        cpu=9 * load * noise(0.08) + 2.5 * (HOUR_OF_DAY == 2),
        cores=16,
        memory=(46 + 4 * load) * noise(0.008),
        gib=64,
        more={"disk:/data (GiB)": disk.round(1), "disk:/data_capacity (GiB)": 1000},
    )


def batch():
    weekly = (WEEKDAY == 5) & (HOUR_OF_DAY >= 1) & (HOUR_OF_DAY < 7)
    nightly = HOUR_OF_DAY == 23
    rotated_logs = 40 + 75 * ((HOURS + 96) % 168) / 168
    return host(
        "batch-1",
        "data",
        cpu=(0.3 + 2 * nightly + 5.6 * weekly) * noise(0.05),
        cores=8,
        memory=(3 + 6 * nightly + (26 + 0.075 * DAYS) * weekly) * noise(0.015),
        gib=32,
        more={
            "disk:/data (GiB)": (rotated_logs * noise(0.01)).round(1),
            "disk:/data_capacity (GiB)": 160,
        },
    )


def web_tier():
    visitors = 900 * daily(19, 4.5, 0.15, 0.8) * 1.002**DAYS * noise(0.07, 0.9)
    for number, share in enumerate((1.05, 1.0, 0.9), start=1):
        users = share * visitors * noise(0.03)
        requests = 0.4 * users * noise(0.1)
        yield host(
            f"web-{number}",
            "web",
            cpu=(0.3 + 0.001 * users + 0.008 * requests) * noise(0.04, 0.2),
            cores=8,
            memory=(4.5 + 0.006 * users) * noise(0.015),
            gib=16,
            more={"users": users.astype(int), "requests": requests.astype(int)},
        )


def broker():
    load = daily(13, 5, 0.3, 0.6) * 1.004**DAYS * noise(0.04)
    busy = [np.minimum(peak * load * noise(0.03, 0.2), 100) for peak in (80, 31, 27, 22)]
    return host(
        "queue-1",
        "data",
        cpu=sum(busy) / 100,
        cores=4,
        memory=(3.8 + 1.5 * load) * noise(0.02),
        gib=8,
        more={f"cpu:{number} (%)": use.astype(int) for number, use in enumerate(busy)},
    )


def wiki():
    load = daily(11, 3, 0.2, 0.1)
    cpu, memory = 1.1 * load * noise(0.2), (7 + 2 * load) * noise(0.03, 0.95)
    return host("wiki-1", "office", cpu=cpu, cores=16, memory=memory, gib=64)


def office(name, most_users, peak_hour, io_a_user, cores, gib):
    users = most_users * daily(peak_hour, 3, 0.04, 0.1) * noise(0.08)
    io_rate = io_a_user * users * noise(0.25)
    paging = (0.5 + 22 * (users / 500) ** 2 + 9 * (io_rate / 500) ** 1.5) * noise(0.15, 0)
    return host(
        f"office-{name}",
        "office",
        cpu=(0.2 + 0.008 * users + 0.001 * io_rate) * noise(0.06, 0.2),
        cores=cores,
        memory=(2 + 0.035 * users) * noise(0.02),
        gib=gib,
        more={
            "users": users.astype(int),
            "io_rate": io_rate.astype(int),
            "paging": paging.round(1),
        },
    )


def fleet():
    offices = [
        office("hq", 520, 12, 1.0, cores=8, gib=32),
        office("sales", 220, 10, 0.7, cores=4, gib=16),
        office("design", 150, 15, 1.8, cores=4, gib=12),
        office("finance", 120, 11, 1.2, cores=2, gib=12),
        office("support", 180, 20, 0.6, cores=4, gib=12),
    ]
    hosts = [database(), batch(), *web_tier(), broker(), wiki(), *offices]
    return pl.concat(hosts, how="diagonal")


if __name__ == "__main__":
    table = fleet().write_csv(datetime_format="%Y-%m-%d %H:%M")
    Path(__file__).with_name("fleet.csv").write_text(TITLE + table, encoding="utf-8", newline="\n")
