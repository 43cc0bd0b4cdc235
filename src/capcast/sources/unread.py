"""Files that are recognised but not read, and what to export instead."""

import re

from capcast.sources.files import File

_KINDS = {
    rb"\ARRD\0": ("an RRDtool database", "export it with `rrdtool graph --imgformat CSV`"),
    rb"\ASQLite format 3": ("an SQLite database", "export its samples as CSV"),
    rb"\A%PDF": ("a PDF document", "export the figures behind it as CSV"),
    rb"\A\xef\xbe\xed\xfe": ("an atop log", "record with sysstat, or `capcast collect`"),
    rb"\A.{4}P\x05&[\x02\x03]": ("a PCP archive", "export it with `pmrep -o csv`"),
    rb"(?i)WORKLOAD REPOSITORY.{0,40}report": (
        "an Oracle AWR report, which sums up one period",
        "export dba_hist_sysmetric_summary as CSV",
    ),
    rb"<testResults\b": (
        "JMeter's XML",
        "run JMeter with -Jjmeter.save.saveservice.output_format=csv",
    ),
    rb"\A\W*Label\W+Samples\W+Average\W": ("JMeter's summary", "pass the .jtl file of results"),
    rb"(?m)^[^,\n]+,\d+,\S+ (CPU|Memory)\b[^,\n]*,,,": (
        "a log of JMeter's PerfMon plugin, whose `elapsed` is no time",
        "export its chart as CSV, with `JMeterPluginsCMD --generate-csv`",
    ),
    rb"\A\W*Type\W+Name\W+Request Count\W": (
        "Locust's summary",
        "pass the file that ends in _stats_history.csv",
    ),
    rb"(?m)^>>> \d{10}\.\d+ <<<": ("a raw collectl file", "convert it with `collectl -p FILE -P`"),
    rb"(?m)^#(Date\WTime|UTC)\WPID\W": (
        "collectl's processes",
        "record them with `pidstat -h -ur`",
    ),
    rb"(?m)\A\S+\t-?\d+\t[^\t\n]+\t\S+\t%user\t|^[\d:]{8}( \w+)?; CPU; -1; ": (
        "sadf's output with a line for each figure, or its raw counters",
        "export it with `sadf -d FILE -- -A`",
    ),
    rb'"timestamp": "[^"]+",\s*"cpu-load"': ("mpstat's JSON", "save the text of `mpstat`"),
    rb'"avg-cpu"\s*:|"disk_device"\s*:': ("iostat's JSON", "save the text of `iostat -xt`"),
    rb'"type"\s*:\s*"timeseries_response"': (
        "a reply of Datadog's v2 API, which does not name its metrics",
        "save the reply of /api/v1/query",
    ),
    rb'"timeSeriesDescriptor"\s*:': (
        "a reply to a Cloud Monitoring query",
        "save the reply of timeSeries.list",
    ),
    rb'\A\s*\{\s*"results"\s*:\s*\[\s*\{\s*"statement_id"': (
        "InfluxDB's JSON",
        "ask for CSV, with `influx query --raw` or `influx -format csv`",
    ),
    rb"(?m)^\w+,\w+=\S+ \w+=\S+ \d{10,19}\r?$": (
        "InfluxDB's line protocol",
        "export it with `influx query --raw`",
    ),
    rb"(?m)^# TYPE \w+ (gauge|counter|summary|histogram)\r?$": (
        "one scrape of Prometheus metrics, with no history",
        "pass the URL of the Prometheus server that keeps them",
    ),
    rb"(?m)^top - \d\d:\d\d:\d\d up": (
        "the output of top",
        "record with `sar` or `pidstat -h -ur`",
    ),
    rb"(?i)\A\W*(!doctype html|html)\b": ("a web page", "save the figures behind it as CSV"),
    rb"\A\W*\?xml ": ("XML", "export the figures as CSV"),
}


def kind_unread(file: File) -> str | None:
    """What the file is and the cure, as an error words them."""
    start = file.data[:8192]
    found = (kind for pattern, kind in _KINDS.items() if re.search(pattern, start))
    return next((f"is {name}; {cure}" for name, cure in found), None)
