"""A made-up fleet like real VMs: idle for days, flat out for hours, and with spiky memory."""

from datetime import timedelta
from functools import cache

import numpy as np
import polars as pl
from fleets import NOW, samples

import capcast

DAYS, VMS, SATURATED = 63, 44, 32
MONTH_AGO = NOW - timedelta(days=28)
LIMITS = {"cpu_mhz": 10_000.0, "mem_mb": 8_192.0}
SETTINGS = {"horizon": "60d", "target": 0.9}


def name(vm):
    return f"payments-batch-{vm:03}"


def _bursts(chance, share, hours):
    """On for about that share of the time, in runs of that many hours."""
    return (chance.random(DAYS * 24 // hours) < share).repeat(hours)


@cache
def table():
    """The first VMs run flat out often. The last one wakes up after MONTH_AGO, and `store` fills.

    Its disk is cleaned then, which puts its date off by two weeks.
    """
    chance, hours, tables = np.random.default_rng(0), np.arange(DAYS * 24), []
    is_recent = hours >= (DAYS - 28) * 24
    for vm in range(VMS):
        top = 9_900 if vm < SATURATED else 2_000
        cpu = 60 + chance.gamma(2, 15, len(hours)) + _bursts(chance, 0.3, 6) * (top - 200)
        memory = 500 + _bursts(chance, 0.1, 2) * chance.uniform(500, 2_000, len(hours))
        if vm == VMS - 1:
            memory += (hours > (DAYS - 20) * 24) * _bursts(chance, 0.1, 2) * 7_500
        facts = {"owner": ("shop", "search", "billing")[vm % 3]}
        for metric, unit, values in (("cpu_mhz", "MHz", cpu), ("mem_mb", "MiB", memory)):
            top = LIMITS[metric]
            use = values.clip(0, top)
            tables.append(samples(use, name(vm), metric, unit=unit, capacity=top, **facts))
    disk = 600 + hours / 8 - 42 * is_recent + chance.normal(0, 1, len(hours))
    tables.append(samples(disk, "store", "disk:/data", unit="GiB", capacity=1_000.0, owner="shop"))
    return pl.concat(tables)


@cache
def earlier_plan():
    return capcast.plan(table().filter(pl.col("time") < MONTH_AGO), **SETTINGS)


@cache
def plan():
    return capcast.plan(
        table(),
        **SETTINGS,
        prices="disk:*=100GiB,90,2w",
        scenarios={
            "Busier": f"cpu_mhz@{name(VMS - 2)}=+50%",
            "Archive": "disk:/data@store=+150GiB from 2026-06-25",
        },
    )


@cache
def placement():
    """Four metrics. Twelve bursty VMs crowd one host, and 35 tiny ones share another."""
    vms = table().filter(pl.col("host") < name(12), pl.col("time") >= NOW - timedelta(days=21))
    pods = (
        vms.filter(host=name(0)).with_columns(host=pl.lit(f"pod-{n}"), value=pl.col("value") / 200)
        for n in range(35)
    )
    use = pl.concat([vms, *pods]).drop("owner", "capacity")
    traffic = use.filter(metric="mem_mb").with_columns(unit=pl.lit("KiB/s"))
    more = (traffic.with_columns(metric=pl.lit(m)) for m in ("network_received", "disk_written"))
    sizes = {"cpu_mhz": 42_000, "mem_mb": 65_536, "network_received": 1e6, "disk_written": 1e6}
    hosts = pl.DataFrame({"host": [f"esx-{n}" for n in range(1, 9)], **sizes})
    current = {name(vm): "esx-1" for vm in range(12)} | {f"pod-{n}": "esx-2" for n in range(35)}
    return capcast.place(
        pl.concat([use, *more]),
        hosts=hosts,
        current=current,
        horizon="2d",
        risk=0.01,
        survive_host_loss=True,
    )
