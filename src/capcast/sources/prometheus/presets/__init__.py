"""What capcast fetches without being given a query."""

from capcast.sources.prometheus.presets.containers import CONTAINERS
from capcast.sources.prometheus.presets.linux import LINUX
from capcast.sources.prometheus.presets.machines import OUTAGES
from capcast.sources.prometheus.presets.nodes import NODES
from capcast.sources.prometheus.presets.volumes import VOLUMES
from capcast.sources.prometheus.presets.windows import WINDOWS

PRESETS = {"node": (LINUX, WINDOWS, OUTAGES), "kubernetes": (CONTAINERS, VOLUMES, NODES)}
