"""Small files as monitoring tools write them, and ways to look at what was read."""

from datetime import datetime, timedelta

import pytest

import capcast

GIB = 2**30

SAR = """\
Linux 6.1.0 (web-1) \t2026-03-28 \t_x86_64_\t(2 CPU)

23:30:01        CPU     %user     %nice   %system   %iowait    %steal     %idle
23:40:01        all     10.00      1.00      4.00      5.00      2.00     78.00
23:40:01          0     20.00      2.00      8.00     10.00      4.00     56.00
23:40:01          1      0.00      0.00      0.00      0.00      0.00    100.00
23:50:01        all     20.00      0.00      5.00      0.00      0.00     75.00
23:50:01          0     20.00      0.00      5.00      0.00      0.00     75.00
23:50:01          1     20.00      0.00      5.00      0.00      0.00     75.00
00:00:01        all     40.00      0.00     10.00      0.00      0.00     50.00
00:00:01          0     40.00      0.00     10.00      0.00      0.00     50.00
00:00:01          1     40.00      0.00     10.00      0.00      0.00     50.00
Average:        all     23.33      0.33      6.33      1.67      0.67     67.67

23:30:01    kbmemfree   kbavail kbmemused  %memused kbbuffers  kbcached
23:40:01      1048576   6291456   2097152     25.00     65536   5242880
23:50:01      1048576   5242880   3145728     37.50     65536   4194304
00:00:01      1048576   4194304   4194304     50.00     65536   3145728
Average:      1048576   5242880   3145728     37.50     65536   4194304

23:30:01        IFACE   rxpck/s    rxkB/s
23:40:01         eth0     12.50      3.25
23:50:01         eth0     13.50      4.25
00:00:01         eth0     14.50      5.25
Average:         eth0     13.50      4.25

23:30:01     MBfsfree  MBfsused   %fsused  %ufsused MOUNTPOINT
23:40:01         7168      3072     30.00     40.00 /data
23:50:01         6144      4096     40.00     50.00 /data
00:00:01         5120      5120     50.00     60.00 /data
Summary:         5120      5120     50.00     60.00 /data
"""

SADF = """\
# hostname;interval;timestamp;CPU;%user;%nice;%system;%iowait;%steal;%idle
web-1;600;2026-03-28 23:40:01 UTC;-1;10.00;1.00;4.00;5.00;2.00;78.00
web-1;600;2026-03-28 23:40:01 UTC;0;20.00;2.00;8.00;10.00;4.00;56.00
web-1;600;2026-03-28 23:40:01 UTC;1;0.00;0.00;0.00;0.00;0.00;100.00
web-1;-1;2026-03-28 23:41:00 UTC;COM before the resize
web-1;-1;2026-03-28 23:45:00 UTC;LINUX-RESTART\t(4 CPU)
# hostname;interval;timestamp;CPU;%user;%nice;%system;%iowait;%steal;%idle
web-1;600;2026-03-29 00:00:01 UTC;-1;40.00;0.00;10.00;0.00;0.00;50.00
# hostname;interval;timestamp;IFACE;rxpck/s;rxkB/s
web-1;600;2026-03-29 00:00:01 UTC;eth0;14.50;5.25
"""

SADF_JSON = """\
{"sysstat": {"hosts": [{"nodename": "web-1", "number-of-cpus": 2,
 "statistics": [
  {"timestamp": {"date": "2026-03-28", "time": "23:40:01", "utc": 1, "interval": 600},
   "cpu-load": [{"cpu": "all", "user": 15.00, "iowait": 5.00, "steal": 2.00, "idle": 78.00}]},
  {},
  {"timestamp": {"date": "2026-03-29", "time": "00:00:01", "tz": "UTC", "interval": 600},
   "cpu-load": [{"cpu": "all", "user": 50.00, "iowait": 0.00, "steal": 0.00, "idle": 50.00}],
   "network": {"net-dev": [{"iface": "eth0", "rxpck": 14.50, "rxkB": 5.25}]}}],
 "restarts": [{"boot": {"date": "2026-03-28", "time": "23:45:00", "utc": 1, "cpu_count": 4}}]}]}}
"""

NMON_LINUX = """\
AAA,progname,nmon
AAA,host,web-1
AAA,cpus,4
CPU001,CPU 1 web-1,User%,Sys%,Wait%,Idle%,Steal%
CPU_ALL,CPU Total web-1,User%,Sys%,Wait%,Idle%,Steal%,Busy,CPUs
MEM,Memory MB web-1,memtotal,memfree,memshared,cached,bigfree,buffers
JFSFILE,JFS Filespace %Used web-1,/dev,/,/boot
TOP,+PID,Time,%CPU,Command
BBBP,001,/bin/df-m,"Filesystem 1M-blocks Used Available Use% Mounted on"
BBBP,002,/bin/df-m,"/dev/sda1      10240 2048      7168  23% /"
ZZZZ,T0001,23:55:00,28-MAR-2026
CPU001,T0001,80.0,5.0,0.0,15.0,0.0
CPU_ALL,T0001,20.0,5.0,10.0,63.0,2.0,,4
MEM,T0001,8192.0,1024.0,-0.0,4096.0,-1.0,1024.0
JFSFILE,T0001,0.0,20.0,50.0
TOP,0000952,T0001,0.13,sshd
ZZZZ,T0002,00:00:00,29-MAR-2026
CPU001,T0002,90.0,5.0,0.0,5.0,0.0
CPU_ALL,T0002,40.0,10.0,0.0,50.0,0.0,,4
MEM,T0002,8192.0,1024.0,1024.0,4096.0,-1.0,1024.0
JFSFILE,T0002,0.0,30.0,50.0
ZZZZ,T0003,00:05:00,29-MAR-2026
"""

NMON_AIX = """\
AAA,progname,topas_nmon
AAA,host,lpar-1
BBBL,06,smt threads,4
BBBP,010,df -m,"/dev/hd4  2048.00  1024.00  50%  12000  4% /"
CPU_ALL,CPU Total lpar-1,User%,Sys%,Wait%,Idle%,Busy,PhysicalCPUs
PCPU01,PCPU 1 lpar-1,User ,Sys ,Wait ,Idle
MEM,Memory lpar-1,Real Free %,Real free(MB),Real total(MB)
MEMNEW,Memory New lpar-1,Process%,FScache%
JFSFILE,JFS Filespace %Used lpar-1,/
LPAR,Logical Partition lpar-1,PhysicalCPU,virtualCPUs,poolCPUs,entitled,SharedCPU,Capped
ZZZZ,T0001,10:00:00,28-MAR-2026
CPU_ALL,T0001,30.0,20.0,0.0,50.0,,16
PCPU01,T0001,0.10,0.10,0.0,0.10
MEM,T0001,12.5,1024.0,8192.0
MEMNEW,T0001,20.0,50.0
JFSFILE,T0001,50.0
LPAR,T0001,1.250,4,16,1.50,1,0
"""

PERFMON = r"""
"(PDH-CSV 4.0) (W. Europe Standard Time)(-60)",
"\\APP-1\Processor(_Total)\% Processor Time","\\APP-1\Processor(0)\% Processor Time",
"\\APP-1\Processor(1)\% Processor Time","\\APP-1\Process(_Total)\% Processor Time",
"\\APP-1\Memory\Committed Bytes","\\APP-1\Memory\Commit Limit",
"\\APP-1\LogicalDisk(C:)\% Free Space","\\APP-1\LogicalDisk(C:)\Free Megabytes",
"\\APP-2\LogicalDisk(D:)\% Free Space"
"03/02/2026 10:00:00.000"," "," "," "," ","1073741824","4294967296","50","5120","10"
"03/02/2026 10:01:00.000","30","50","10","200","2147483648","4294967296","25","2560"," "
"03/02/2026 10:02:00.000","40","60","20","200","2147483648","4294967296","0","0","5"
""".lstrip().replace(",\n", ",")

VMSTAT = """\
procs -----------memory---------- ---swap-- -----io---- -system-- ------cpu----- ---timestamp---
 r  b   swpd   free   buff  cache   si   so    bi    bo   in   cs us sy id wa st          CET
 1  0      0 900000  20000 300000    0    0     1     3   29   57  1  1 98  0  0 2026-03-28 23:59:50
 2  0      0 800000  20000 300000    0    0     0     0  410  840 20 10 60  5  5 2026-03-28 23:59:55
 2  0      0 700000  20000 300000    0    0     0     0  410  840 40 10 50  0  0 2026-03-29 00:00:00
"""

CLOUDWATCH = """\
{"Label": "CPUUtilization", "Datapoints": [
 {"Timestamp": "2026-03-28T10:05:00+00:00", "Average": 20.0, "Maximum": 60.0, "Unit": "Percent"},
 {"Timestamp": "2026-03-28T10:00:00+00:00", "Average": 10.0, "Maximum": 30.0, "Unit": "Percent"}]}
"""

PROMETHEUS = """\
{"status": "success", "data": {"resultType": "matrix", "result": [
 {"metric": {"instance": "web-1:9100"},
  "values": [[1774692000, "0.25"], [1774692060, "NaN"], [1774692120, "0.5"]]}]}}
"""

GRAFANA = """\
\ufeff"Time","RAM Total","RAM Used","RAM Cache + Buffer"\r
2026-03-28 10:00:00,8 GiB,512 MiB,7 GiB\r
2026-03-28 10:01:00,16 GiB,1.50 GiB,14 GiB\r
2026-03-28 10:02:00,16 GiB,2 GiB,13 GiB"""

BITBRAINS = """\
Timestamp [ms];CPU cores;CPU capacity provisioned [MHZ];CPU usage [MHZ];CPU usage [%];\
Memory capacity provisioned [KB];Memory usage [KB];Disk read throughput [KB/s]
1774692000;2;5200.0;1300.0;25.0;4194304.0;1048576.0;3.5
1774692300;4;10400.0;5200.0;50.0;8388608.0;2097152.0;4.5
1774692600;4;10400.0;11440.0;110.0;8388608.0;2097152.0;4.5
""".replace(";", ";\t")


def read(folder, text, name="recording.txt", **options):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return capcast.read(folder / name, **options)


def row_of(history, metric, host=None):
    keys = history.series.select("host", "metric").rows()
    (row,) = [i for i, key in enumerate(keys) if key[1] == metric and host in (None, key[0])]
    return row


def facts(history, metric, host=None):
    return history.series.row(row_of(history, metric, host), named=True)


def values(history, metric, host=None):
    return pytest.approx(history.take([row_of(history, metric, host)]).values.tolist())


def times(history, metric):
    """As the file shows them if it has no zone, and otherwise in UTC."""
    micros = history.take([row_of(history, metric)]).times.tolist()
    return [str(datetime(1970, 1, 1) + timedelta(microseconds=time)) for time in micros]


def planned(history):
    return history.series.filter("planned")["metric"].to_list()
