"""The formats that are recognised by their content, in the order in which they are tried."""

from capcast.sources.clouds.azure import AZURE
from capcast.sources.clouds.cloudwatch import CLOUDWATCH
from capcast.sources.clouds.datadog import DATADOG
from capcast.sources.clouds.google import GOOGLE
from capcast.sources.tools.collectl import COLLECTL
from capcast.sources.tools.dashboards import BITBRAINS, GRAFANA
from capcast.sources.tools.dstat import DSTAT
from capcast.sources.tools.nmon import NMON
from capcast.sources.tools.perfmon import PERFMON
from capcast.sources.tools.prometheus import PROMETHEUS
from capcast.sources.tools.sysstat import SYSSTAT
from capcast.sources.tools.sysstat.iostat import IOSTAT
from capcast.sources.tools.sysstat.pidstat import PIDSTAT
from capcast.sources.tools.vmstat import VMSTAT

FORMATS = (
    *(IOSTAT, PIDSTAT, SYSSTAT, NMON, PERFMON, VMSTAT, DSTAT, COLLECTL),
    *(CLOUDWATCH, AZURE, GOOGLE, DATADOG, PROMETHEUS, GRAFANA, BITBRAINS),
)
