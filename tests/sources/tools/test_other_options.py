"""What the same tools write in other versions, or with other options."""

import json
from datetime import datetime, timedelta

import pytest
from recordings import GIB, read, times

from capcast.core.errors import CapcastError
from capcast.core.units import base_of

START = datetime(2026, 6, 17, 11)
GET_STAT = "Value,Timestamp,MetricId,Unit,Entity,EntityId,Instance"
DSTAT = (
    '"{} CSV output"\n"Host:","db-1"\n"Cmdline:","dstat",,,,"Date:","17 Jun 2026 11:00:00 UTC"\n'
    '"system","memory usage",\n"time","used","free"'
)
BANNER = "Linux 6.1 (db-1) 2026-06-17 _x86_64_ (4 CPU)\n"
SDA = {"db-1 r/s:sda": 8, "db-1 %util:sda": 20}


def written(header, row, hours=3):
    moments = (START + timedelta(hours=hour) for hour in range(hours))
    rows = (
        row.format(t=moment, s=(moment - datetime(1970, 1, 1)).days * 86400 + 3600 * moment.hour)
        for moment in moments
    )
    return "\n".join([header, *rows, ""]).lstrip("\n")


def peaks(history):
    """Of each planned series, in its base unit."""
    series = history.series.with_columns(peak=history.peaks).filter("planned")
    rows = series.select("host", "metric", "unit", "peak").rows()
    return {f"{host} {metric}": peak * base_of(unit)[1] for host, metric, unit, peak in rows}


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        ("Date Time,Volume,Coverage", "{t},512 MByte,100 %", {"x Volume": GIB / 2}),
        ("time,Free Bytes C:,Free Space C:", "{t},5 GiB,20 %", {"x Used Space C:": 80}),
        (GET_STAT, "20,{t},cpu.usage.none,%,esx,h-1,*", {"esx cpu": 20}),
        (
            GET_STAT,
            "20,{t},cpu.usage.average,%,web,vm-1,\n30,{t},cpu.usage.average,%,web,vm-2,",
            {"web (vm-1) cpu": 20, "web (vm-2) cpu": 30},
        ),
        ("itemid,host,name,clock,value", "1,db,Linux: CPU utilization,{s},20", {"db cpu": 20}),
        ("host,key_,from_unixtime(clock),value", "db,system.cpu.util,{t},20", {"db cpu": 20}),
        ("itemid,name,clock,value", "1,a,{s},2\n2,a,{s},3", {"x a (1)": 2, "x a (2)": 3}),
        ("name,tags,time,used_percent", 'disk,"host=db,path=/",{s}000,20', {"db disk:/": 20}),
        ("name,time,host,usage_idle", "cpu,{t},db,80", {"db cpu": 20}),
        (",result,table,_time,_value,host", ",,0,{t},20,db", {"db value": 20}),
        (
            "_time,_value,_field,_measurement,host,instance,objectname",
            "{t},20,Percent_Free_Space,win_disk,db,C:,LogicalDisk",
            {"db disk:C:": 80},
        ),
        (
            "",
            "{s}000,85,Home,200,OK,Users 1-1,text,true,512,7,7,70",
            {"x elapsed": 0.085, "x allThreads": 7, "x failed": 0, "x throughput": 0.2},
        ),
        (
            "Id,m1\nStatusCode,Complete\nMessages,\n"
            "Full label,AWS/EC2 InstanceId:i-0aaaaaaaa CPUUtilization\nLabel,web",
            "{t:%Y/%m/%d %T},20.5",
            {"i-0aaaaaaaa cpu": 20.5},
        ),
        (DSTAT.format("dool 1.3"), "{t:%b-%d %T},1024,1024", {"db-1 memory": 1024}),
        (DSTAT.format("Dstat 0.7"), "{t:%d-%m %T},1 048 576,1 024", {"db-1 memory": 2**20}),
        (DSTAT.format("pcp-dstat 6.2"), "{t:%d-%m %T},1048576,1024", {"db-1 memory": GIB}),
        (
            BANNER + "00:00:00 UID PID %usr %system %CPU CPU RSS Command",
            "{t:%T} 0 7 150.0% 50.0% 50.0% 1 1.0G /usr/bin/java",
            {"db-1/java cpu_cores": 2, "db-1/java memory": GIB},
        ),
        (
            BANNER,
            "{t}\n r/s rkB/s %util Device\n 8.00 1.0G 20.0% sda\n",
            {"db-1 r/s:sda": 8, "db-1 rkB/s:sda": GIB, "db-1 %util:sda": 20},
        ),
        (BANNER, "{t:%Y年%m月%d日 %H时%M分%S秒}\nDevice r/s %util\nsda 8 20", SDA),
        (BANNER, "zzz ***{t:%a %b %d %T} UTC 2026\nDevice r/s %util\nsda 8 20", SDA),
        (
            BANNER + "00时00分00秒 PID %CPU Command",
            "{t:%H时%M分%S秒} 7 50 a",
            {"db-1/a cpu_cores": 0.5},
        ),
        (
            "Path,InstanceName,CookedValue,RawValue,Timestamp",
            r"\\db\processor(_total)\% processor time,_total,20,{s},{t}",
            {"db cpu": 20},
        ),
        (
            "TimeGenerated [UTC],Computer,ObjectName,CounterName,InstanceName,CounterValue",
            "{t},db,LogicalDisk, % Free Space,C:,20\n{t},db,Memory,Available MBytes,,900\n"
            "{t:%F %H:30},DB,LogicalDisk,% Free Space,C:,30",
            {"db disk:C:": 80},
        ),
        ("Timestamp,SampleCount,Average,Sum,Unit", "{t},60,20,1200,Percent", {"x Average": 20}),
        (
            "Entity,Timestamp,Value,Instance",
            "db,{t},20,\ndb,{t},5,0",
            {"db Value": 20, "db Value:0": 5},
        ),
        ("time,Used MBytes", "{t},1024", {"x Used MBytes": GIB}),
        ("TM,DB,AAS,IOPS\n-----,--,---,---", "{t},a,2,3", {"x AAS": 2, "x IOPS": 3}),
        (
            "Timestamp           Host    Load Note\n---------           ----    ---- ----",
            "{t} db 1  1000.5",
            {"db 1 Load": 1000.5},
        ),
        ("Key,Source,Value", "A7,{t:%F/%T},5 008.5", {"x Value": 5008.5}),
        (
            "time,host,state,cpu %",
            "{t},a,idle,80\n{t},a,user,15\n{t:%F %H:30},a,idle,0\n{t:%F %H:30},a,user,0",
            {"a cpu:user": 15, "a cpu:used": 20},
        ),
        (
            "timeStamp,elapsed,threadName",
            "{s}000,80,a 1-1",
            {"x elapsed": 0.08, "x throughput": 0.2},
        ),
        ("time,cpu_idle", "{t},80", {"x cpu_used": 20}),
        ("time,usr,sys,idle", "{t},15,5,80", {"x usr": 15, "x sys": 5, "x used": 20}),
        ("time,100 - idle", "{t},20", {"x 100 - idle": 20}),
        ("time,rx", "{t},1 Mib/s", {"x rx": 2**20}),
        ("time,server_no,load", "{t},1,5\n{t},2,6", {"1 load": 5, "2 load": 6}),
        ("time,host,index,load", "{t},a,0,5\n{t},a,1,6", {"a load:0": 5, "a load:1": 6}),
        ("time,metric,instance,value", "{t},a,_Total,5\n{t},b,,6", {"x a": 5, "x b": 6}),
        ("id,a,b\nproject,p,p\nzone,z,z", "{t},5,6", {"x a p z": 5, "x b p z": 6}),
    ],
)
def test_the_right_series(tmp_path, header, row, expected):
    assert peaks(read(tmp_path, written(header, row), "x.csv")) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("header", "spelling"),
    [
        ("time", "{t:%Y%m%d%H}"),
        ("time", "{t:%Y%m%d%H%M%S}000"),
        ("time", '"{s:,}"'),
        ("time", "[{t:%d/%b/%Y:%T}]"),
        ("time", "{t}:000"),
        ("time", '"{t:%b %d, %Y @ %T}.000"'),
        ("time", "{t:%F-%H.%M.%S}.000000"),
        ("time", "{t:%Y_%m_%d_%H_%M}"),
        ("time", "{t:%T %d/%m/%Y}"),
        ("time", "{t:%d%b%Y:%T}"),
        ("date,time", "{t:%Y%m%d},{t:%H%M%S}"),
        ("date,time", "{t:%F},{t:%H%M}"),
        ("date,hr", "{t:%F},{t:%H}"),
        ("date,time,half", "{t:%F},{t:%I:%M},{t:%p}"),
    ],
)
def test_spellings_of_times(tmp_path, header, spelling):
    history = read(tmp_path, written(f"{header},load", f"{spelling},1"))
    assert times(history, "load") == [f"2026-06-17 {hour}:00:00" for hour in (11, 12, 13)]


@pytest.mark.parametrize(
    "is_sampled", [lambda db, hour: (hour + db) % 5, lambda db, hour: (hour < 30, hour > 15)[db]]
)
def test_databases_seconds_apart_stay_apart_though_they_miss_samples(tmp_path, is_sampled):
    rows = [
        f"{START + timedelta(hours=hour, seconds=11 * db)},h,{name},{db + 1}\n"
        for db, name in enumerate("ab")
        for hour in range(50)
        if is_sampled(db, hour)
    ]
    history = read(tmp_path, "time,host,db,load\n" + "".join(rows))
    assert peaks(history) == {"h load:a": 1, "h load:b": 2}


def test_esxtop_writes_the_month_first(tmp_path):
    header = r'"(PDH-CSV 4.0) (UTC)(0)","\\e\Physical Cpu(_Total)\% Processor Time"'
    history = read(tmp_path, written(header, '"06/07/2026 {t:%T}","20"', 1))
    assert times(history, "cpu") == ["2026-06-07 11:00:00"]


def test_a_figure_that_vsphere_lacks_is_a_gap(tmp_path):
    text = written(GET_STAT, "5,{t},net.usage.average,KBps,a,h-1,").replace("\n5,", "\n-1,", 1)
    assert len(read(tmp_path, text).times) == 2


@pytest.mark.parametrize(
    ("header", "row", "cause"),
    [
        ("timeStamp,elapsed,label", "1.78169E+12,80,Home", "lost their last digits"),
        ("timeStamp,elapsed,label,responseCode,a,b", "{s}000,14299,db CPU,,,", "PerfMon plugin"),
        ("Datum\tGB", "{t:%d.%m.%Y %R}\t1.991", "decimals or thousands"),
        ("", "db\t600\t{t} UTC\tall\t%user\t4.06", "sadf -d"),
    ],
)
def test_refused_with_the_cause(tmp_path, header, row, cause):
    with pytest.raises(CapcastError, match=cause):
        read(tmp_path, written(header, row))


def google(project, share):
    return {
        "metric": {"type": "cloudsql.googleapis.com/database/cpu/utilization"},
        "resource": {"labels": {"project_id": project, "database_id": "db"}},
        "metric_kind": "GAUGE",
        "points": [{"interval": {"end_time": f"{START}Z"}, "value": {"double_value": share}}],
    }


def cloudwatch(label):
    return {"Id": "m1", "Label": label, "Timestamps": [f"{START}Z"], "Values": [20]}


def datadog(metric, unit=None):
    points = [[1781694000000, 10], [1781697600000, 20]]
    return {"metric": metric, "scope": "host:db", "unit": [unit], "pointlist": points}


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ([google("a", 0.2)], {"db cpu": 20}),
        ([google("a", 0.2), google("b", 0.3)], {"a/db cpu": 20, "b/db cpu": 30}),
        ([cloudwatch("[max: 20.1] web CPUUtilization")], {"web cpu": 20}),
        ([cloudwatch("C: i-0aaaaaaaa LogicalDisk % Free Space")], {"i-0aaaaaaaa disk:C:": 80}),
        (
            [cloudwatch(f"CWAgent /data {host} xvdb ext4 disk_used_percent") for host in "ab"],
            {"a disk:/data": 20, "b disk:/data": 20},
        ),
        (datadog("(100 - system.cpu.idle)"), {"db cpu": 20}),
        (
            datadog("kubernetes.cpu.usage.total", {"name": "nanocore", "scale_factor": 1e-9}),
            {"db kubernetes.cpu.usage.total": 2e-8},
        ),
    ],
)
def test_saved_replies(tmp_path, document, expected):
    assert peaks(read(tmp_path, json.dumps(document))) == pytest.approx(expected)
