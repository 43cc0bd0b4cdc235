"""Made-up inputs of every kind, in any size, for benchmarks/interfaces.py."""

import gzip
import json
from pathlib import Path

import numpy as np
import polars as pl
from read_sar import write_reports

import capcast
from capcast.sources.store.writing import append


def write_inputs(folder: Path, hosts: int, hours: int, seed: int) -> None:
    """A fleet of hosts with four metrics, and one host's recordings of as many rows."""
    rng = np.random.default_rng(seed)
    table = _fleet(hosts, hours, rng)
    table.write_csv(folder / "wide.csv")
    table.write_parquet(folder / "fleet.parquet")
    table.write_excel(folder / "fleet.xlsx")
    table.write_ndjson(folder / "fleet.json")
    long = table.unpivot(index=["time", "host", "cluster"], variable_name="metric")
    long.write_csv(folder / "long.csv")
    (folder / "long.csv.gz").write_bytes(gzip.compress((folder / "long.csv").read_bytes(), 1))
    append(capcast.read(table), folder / "store")
    table.select("users", "memory", "cpu_cores").write_csv(folder / "load.csv")
    (folder / "hosts.csv").write_text(f"host,count,cpu_cores,memory\nbox,{hosts},32,256\n")
    names = table["host"].unique(maintain_order=True)
    homes = [f"box-{i // 8 + 1}" if hosts > 1 else "box" for i in range(hosts)]
    pl.DataFrame({"workload": names, "host": homes}).write_csv(folder / "current.csv")
    inventory = pl.DataFrame({"vm": names}).with_columns(owner=pl.lit("shop"), vcpus=8, memory=32)
    inventory.write_csv(folder / "inventory.csv")
    (folder / "catalogue.csv").write_text("size,vcpus,price\nsmall,4,50\nlarge,32,400\n")
    earlier = table.filter(pl.col("time") < pl.col("time").quantile(0.8))
    plan = capcast.plan(earlier, horizon=f"{hours // 5}h", limit="memory=32")
    capcast.save(plan, folder / "earlier.json")

    (folder / "sar").mkdir()
    write_reports(folder / "sar", days=hosts)
    rows = pl.DataFrame({"busy": rng.integers(1, 90, table.height)})
    rows = rows.with_columns(
        idle=100 - pl.col("busy"),
        n=pl.int_range(1, pl.len() + 1).cast(pl.String).str.zfill(4),
        time=pl.datetime(2026, 1, 13) + pl.duration(minutes=pl.int_range(pl.len())),
    )
    for name, (head, line) in _RECORDINGS.items():
        (folder / name).write_text(head + "\n" + "\n".join(rows.select(line).to_series()) + "\n")
    for name, document in _documents(rows).items():
        (folder / name).write_text(json.dumps(document))


def _fleet(hosts: int, hours: int, rng: np.random.Generator) -> pl.DataFrame:
    hour, shape = np.arange(hours), (hosts, hours)
    rhythm = 1.2 + np.sin(2 * np.pi * (hour / 24 + rng.random((hosts, 1))))
    users = rng.uniform(20, 200, (hosts, 1)) * rhythm * rng.lognormal(0, 0.1, shape)
    metrics = {
        "users": users.round(),
        "cpu_cores": (0.2 + users / 80) * rng.lognormal(0, 0.1, shape),
        "memory": 8 + users / 40 + rng.normal(0, 0.5, shape),
        "disk": 40 + rng.uniform(0, 0.03, (hosts, 1)) * hour + rng.normal(0, 0.2, shape),
    }
    host = pl.int_range(pl.len()) // hours
    return pl.DataFrame({name: v.ravel().round(3) for name, v in metrics.items()}).select(
        (pl.datetime(2026, 1, 13) + pl.duration(hours=pl.int_range(pl.len()) % hours)).alias(
            "time"
        ),
        pl.format("web-{}", host).alias("host"),
        pl.format("cluster-{}", host // 5).alias("cluster"),
        pl.all(),
    )


def _at(layout: str = "%F %T") -> pl.Expr:
    return pl.col("time").dt.to_string(layout)


_BANNER = "Linux 6.1.0 (web-1) \t2026-01-13 \t_x86_64_\t(4 CPU)\n"
_RECORDINGS = {
    "sadf.txt": (
        "# hostname;interval;timestamp;CPU;%user;%nice;%system;%iowait;%steal;%idle",
        pl.format("web-1;60;{} UTC;-1;{}.00;0.00;0.00;0.00;0.00;{}.00", _at(), "busy", "idle"),
    ),
    "web.nmon": (
        "AAA,progname,nmon\nAAA,host,web-1\nAAA,cpus,4\n"
        "CPU_ALL,CPU Total web-1,User%,Sys%,Wait%,Idle%,Steal%,Busy,CPUs",
        pl.format(
            "ZZZZ,T{},{}\nCPU_ALL,T{},{}.0,0.0,0.0,{}.0,0.0,,4",
            *("n", _at("%T,%d-%b-%Y").str.to_uppercase(), "n", "busy", "idle"),
        ),
    ),
    "perfmon.csv": (
        r'"(PDH-CSV 4.0) (UTC)(0)","\\APP-1\Processor(_Total)\% Processor Time"',
        pl.format('"{}","{}"', _at("%m/%d/%Y %T.000"), "busy"),
    ),
    "vmstat.log": (
        "procs ---memory--- --swap-- ---io--- -system- ---cpu--- ---timestamp---\n"
        "r b swpd free buff cache si so bi bo in cs us sy id wa st UTC",
        pl.format("1 0 0 900 20 300 0 0 1 3 29 57 {} 0 {} 0 0 {}", "busy", "idle", _at()),
    ),
    "dstat.csv": (
        '"Host:","web-1"\n"Cmdline:","dstat -Tc",,"Date:","13 Jan 2026 00:00:00 UTC"\n'
        '"epoch","total cpu usage",\n"epoch","usr","idl"',
        pl.format("{},{},{}", _at("%s"), "busy", "idle"),
    ),
    "collectl.tab": (
        "# Host: web-1\n# SubSys: c NumCPUs: 4\n#Date Time [CPU]User% [CPU]Idle%",
        pl.format("{} {} {}", _at("%Y%m%d %T"), "busy", "idle"),
    ),
    "iostat.log": (
        _BANNER,
        pl.format("{}\navg-cpu:  %user %idle\n {}.00 {}.00\n", _at("%FT%T+0000"), "busy", "idle"),
    ),
    "pidstat.log": (
        f"{_BANNER}\n# Time UID PID %CPU RSS Command",
        pl.format("{} 0 812 {}.00 1048576 postgres", _at("%T"), "busy"),
    ),
    "grafana.csv": (
        '"Time","RAM Total","RAM Used","RAM Cache + Buffer"',
        pl.format("{},128 GiB,{} GiB,512 MiB", _at(), "busy"),
    ),
    "bitbrains.csv": (
        "Timestamp [ms];\tCPU cores;\tCPU capacity provisioned [MHZ];\tCPU usage [MHZ];\t"
        "CPU usage [%];\tMemory capacity provisioned [KB];\tMemory usage [KB]",
        pl.format("{};\t1;\t100;\t{};\t{};\t4194304;\t1048576", _at("%s"), "busy", "busy"),
    ),
}


def _documents(rows: pl.DataFrame) -> dict[str, object]:
    points = rows.select(Timestamp=_at("%FT%TZ"), Maximum="busy", Unit=pl.lit("Percent"))
    values = rows.select(pl.col("time").dt.epoch("s"), pl.col("busy").cast(pl.String)).rows()
    result = [{"metric": {"instance": "web-1:9100"}, "values": values}]
    azure = rows.select(timeStamp=_at("%FT%TZ"), maximum="busy").to_dicts()
    google = rows.reverse().select(
        interval=pl.struct(endTime=_at("%FT%TZ")), value=pl.struct(doubleValue=pl.col("busy") / 100)
    )
    utilization = {"type": "compute.googleapis.com/instance/cpu/utilization"}
    pointlist = rows.select(pl.col("time").dt.epoch("ms"), "idle").rows()
    return {
        "azure.json": {
            "value": [{"name": {"value": "Percentage CPU"}, "timeseries": [{"data": azure}]}]
        },
        "google.json": {"timeSeries": [{"metric": utilization, "points": google.to_dicts()}]},
        "datadog.json": {"series": [{"metric": "system.cpu.idle", "pointlist": pointlist}]},
        "cloudwatch.json": {"Label": "CPUUtilization", "Datapoints": points.to_dicts()},
        "prometheus.json": {
            "status": "success",
            "data": {"resultType": "matrix", "result": result},
        },
    }
