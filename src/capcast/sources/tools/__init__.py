"""The files that monitoring tools write, each recognised by its content."""

from capcast.sources.tools.cloudwatch import CLOUDWATCH
from capcast.sources.tools.exports import BITBRAINS, GRAFANA
from capcast.sources.tools.nmon import NMON
from capcast.sources.tools.perfmon import PERFMON
from capcast.sources.tools.prometheus import PROMETHEUS
from capcast.sources.tools.sysstat import SYSSTAT
from capcast.sources.tools.vmstat import VMSTAT

FORMATS = (SYSSTAT, NMON, PERFMON, VMSTAT, CLOUDWATCH, PROMETHEUS, GRAFANA, BITBRAINS)
