"""Small exports of hypervisors, monitoring servers, clouds and load tests."""

import json

GET_STAT = """\
#TYPE VMware.VimAutomation.ViCore.Impl.V1.Stat.FloatSampleImpl
"Value","Timestamp","MetricId","Unit","Description","Entity","EntityId","IntervalSecs","Instance"
"40.5","3/28/2026 1:30:00 PM","cpu.usage.average","%","CPU","esx-1","HostSystem-host-9","18",""
"20","3/28/2026 1:00:00 PM","cpu.usage.average","%","CPU","esx-1","HostSystem-host-9","18",""
"81","3/28/2026 1:30:00 PM","cpu.usage.average","%","CPU","esx-1","HostSystem-host-9","18","0"
"50","3/28/2026 1:30:00 PM","mem.usage.average","%","Mem","esx-1","HostSystem-host-9","18",""
"25","3/28/2026 1:00:00 PM","mem.usage.average","%","Mem","esx-1","HostSystem-host-9","18",""
"4194304","3/28/2026 1:30:00 PM","mem.consumed.average","KB","","esx-1","HostSystem-host-9","18",""
"2097152","3/28/2026 1:00:00 PM","mem.consumed.average","KB","","esx-1","HostSystem-host-9","18",""
"""

ESXTOP = r""""(PDH-CSV 4.0) (UTC)(0)","\\e\Physical Cpu(0)\% Util Time","\\e\Physical Cpu(1)\% Util Time","\\e\Physical Cpu(_Total)\% Util Time","\\e\Memory\Machine MBytes","\\e\Memory\Free MBytes",
"03/28/2026 10:00:00","20.00","40.00","30.00","8192","6144",
"03/28/2026 10:00:05","60.00","40.00","50.00","8192","4096",
"""  # noqa: E501

ZABBIX = """\
host,key_,units,clock,value
db-1,system.cpu.num,,1774690000,4
db-1,system.cpu.util,%,1774692011,25
db-1,system.cpu.util,%,1774692071,50
db-1,vm.memory.size[total],B,1774690005,8589934592
db-1,vm.memory.size[available],B,1774692020,4294967296
db-1,"vfs.fs.dependent.size[/data,used]",B,1774692030,1073741824
db-1,"vfs.fs.dependent.size[/data,total]",B,1774692030,2147483648
db-1,agent.ping,,1774692030,1
"""

ZABBIX_EXPORT = "".join(
    json.dumps(
        {"host": {"host": "db-1", "name": "Orders"}, "groups": ["Linux"], "itemid": number}
        | {"name": name, "clock": 1774692000, "count": 60, "min": 1, "avg": 2, "max": 30, "type": 0}
    )
    + "\n"
    for number, name in enumerate(["CPU utilization", "FS [/var]: Space: Used, in %"])
)

ZABBIX_API = json.dumps(
    {
        "jsonrpc": "2.0",
        "result": [{"itemid": "7", "clock": "1774692000", "value": "1.5", "ns": "563157632"}],
        "id": 1,
    }
)

INFLUX = """\
#group,false,false,true,true,false,false,true,true,true,true
#datatype,string,long,dateTime:RFC3339,dateTime:RFC3339,dateTime:RFC3339,double,string,string,string,string
#default,_result,,,,,,,,,
,result,table,_start,_stop,_time,_value,_field,_measurement,cpu,host
,,0,2026-03-01T00:00:00Z,2026-04-01T00:00:00Z,2026-03-28T10:00:00Z,70,usage_idle,cpu,cpu-total,db-1
,,1,2026-03-01T00:00:00Z,2026-04-01T00:00:00Z,2026-03-28T10:00:00Z,5,usage_iowait,cpu,cpu-total,db-1
,,2,2026-03-01T00:00:00Z,2026-04-01T00:00:00Z,2026-03-28T10:00:00Z,1,usage_idle,cpu,cpu0,db-1

#group,false,false,false,true,true,true,true,false,false
#datatype,string,long,dateTime:RFC3339,string,string,string,string,long,long
#default,_result,,,,,,,,
,result,table,_time,_measurement,fstype,host,path,used,free
,,3,2026-03-28T10:00:00Z,disk,ext4,db-1,/,1073741824,3221225472
,,4,2026-03-28T10:00:00Z,disk,tmpfs,db-1,/run/lock,1,1
"""

DSTAT = """\
"Dstat 0.7.4 CSV output"
"Host:","db-1",,,,"User:","ops"
"Cmdline:","dstat -tcm --freespace --output x.csv 5",,,,"Date:","31 Dec 2025 23:59:55 CET"
"system","total cpu usage",,,,,"memory usage",,,,"/data",
"time","usr","sys","idl","wai","stl","used","free","buff","cach","/data:used","/data:free"
31-12 23:59:55,10,5,80,4,1,1073741824,536870912,0,536870912,1073741824,3221225472
01-01 00:00:00,40,10,50,0,0,1073741824,536870912,0,536870912,1073741824,3221225472
"""

COLLECTL = """\
################################################################################
# Collectl:   V4.3.1-1  HiRes: 1  Options: -scm -P
# Host:       db-1  DaemonOpts:
# Date:       20260328-095950  Secs: 1774688390 TZ: +0100
# SubSys:     cm Options: z Interval: 10 NumCPUs: 4  NumBud: 0 Flags: i
################################################################################
#Date Time [CPU]User% [CPU]Wait% [CPU]Idle% [MEM]Tot [MEM]Used [MEM]Free [MEM]Buf [MEM]Cached
20260328 10:00:00 25 5 70 8388608 6291456 2097152 1048576 1048576
20260328 10:00:10 50 0 50 8388608 6291456 2097152 1048576 1048576
"""

IOSTAT = """\
Linux 6.1.0 (db-1) \t03/28/26 \t_x86_64_\t(4 CPU)

03/28/26 10:00:00
avg-cpu:  %user   %nice %system %iowait  %steal   %idle
          90.00    0.00    5.00    1.00    0.00    4.00

Device            r/s     rkB/s r_await  %util
sda             12.00    300.00    2.10  42.00

03/28/26 10:01:00
avg-cpu:  %user   %nice %system %iowait  %steal   %idle
          45.00    0.00    5.00   10.00    0.00   40.00

Device            r/s     rkB/s r_await  %util
sda             14.00    400.00    2.50  60.00
"""

PIDSTAT = """\
Linux 6.1.0 (db-1) \t03/28/2026 \t_x86_64_\t(4 CPU)

11:59:30 PM   UID       PID    %usr %system    %CPU   CPU  Command
11:59:45 PM   101       812   90.00   10.00  100.00     1  postgres
11:59:45 PM   101       813   40.00   10.00   50.00     3  postgres

11:59:30 PM   UID       PID     VSZ     RSS   %MEM  Command
11:59:45 PM   101       812 4194304 1048576  12.50  postgres

11:59:45 PM   UID       PID    %usr %system    %CPU   CPU  Command
12:00:00 AM   101       812   20.00    5.00   25.00     1  postgres

Average:      101       812   55.00    7.50   62.50     -  postgres
"""

JMETER = """\
timeStamp,elapsed,label,responseCode,threadName,success,allThreads,Latency,IdleTime
1774692000000,80,Home,200,Group 1-1,true,1,70,0
1774692000000,80,Home,200,Group 1-2,true,2,70,0
1774692002000,300,Pay,500,Group 1-1,false,2,290,0
1774692002000,90,Home,200,Group 1-2,true,2,80,0
"""

LOCUST = """\
Timestamp,User Count,Type,Name,Requests/s,Failures/s,50%,95%,Total Request Count
1774692000,0,,Aggregated,0.000000,0.000000,0,0,0
1774692001,10,GET,/pay,2.000000,0.000000,300,900,2
1774692001,10,,Aggregated,9.000000,0.000000,60,120,9
"""


def _azure(name, unit, group="rg", **figures):
    machine = (
        f"/subscriptions/0/resourceGroups/{group}/providers/Microsoft.Compute/virtualMachines/vm"
    )
    data = [{"timeStamp": f"2026-03-28T1{hour}:00:00Z", **figures} for hour in (0, 1)]
    return {
        "id": f"{machine}/providers/Microsoft.Insights/metrics/{name}",
        "name": {"value": name},
        "unit": unit,
        "timeseries": [{"metadatavalues": [], "data": [*data, {"timeStamp": "2026-03-28T12:00Z"}]}],
    }


AZURE = json.dumps(
    {
        "value": [
            _azure("Percentage CPU", "Percent", average=20, maximum=50, total=None),
            _azure("Available Memory Bytes", "Bytes", average=2**31),
            _azure("Available Memory Percentage", "Percent", average=25),
        ]
    }
)
AZURE_NAMESAKE = json.dumps({"value": [_azure("Percentage CPU", "Percent", "test", average=1)]})


def _google(kind, value, metric_kind="GAUGE", **labels):
    interval = {"startTime": "2026-03-28T10:00:00Z", "endTime": "2026-03-28T10:01:00Z"}
    return {
        "metric": {"type": kind, "labels": labels},
        "resource": {"type": "gce_instance", "labels": {"instance_id": "42", "zone": "a"}},
        "metricKind": metric_kind,
        "points": [{"interval": interval, "value": value}],
    }


_INSTANCE, _DISK = "compute.googleapis.com/instance/", "agent.googleapis.com/disk/bytes_used"
GOOGLE = json.dumps(
    {
        "timeSeries": [
            _google(_INSTANCE + "cpu/utilization", {"doubleValue": 0.5}, instance_name="db-1"),
            _google(_INSTANCE + "cpu/reserved_cores", {"doubleValue": 4}),
            _google(_INSTANCE + "network/sent_bytes_count", {"int64Value": "600"}, "DELTA"),
            _google(_DISK, {"doubleValue": 2**30}, state="used", device="/dev/sda1"),
            _google(_DISK, {"doubleValue": 2**30}, state="free", device="/dev/sda1"),
        ]
    }
)


def _datadog(metric, value, *tags):
    tags = ["host:db-1", *tags]
    points = [[1774692000000.0, value], [1774692060000.0, None]]
    scope = ",".join(["env:prod", *tags])
    return {"metric": metric, "scope": scope, "tag_set": tags, "pointlist": points, "unit": None}


DATADOG = json.dumps(
    {
        "status": "ok",
        "series": [
            _datadog("system.cpu.idle", 60),
            _datadog("system.cpu.iowait", 10),
            _datadog("system.mem.pct_usable", 0.25),
            _datadog("system.disk.in_use", 0.5, "device:/dev/sda1"),
        ],
    }
)
