"""CPU, memory and volumes from windows_exporter, under its present and its earlier names."""

from capcast.core.units import BYTES
from capcast.sources.prometheus.discovery import Exporter, Scope
from capcast.sources.prometheus.naming import NamedSeries
from capcast.sources.prometheus.presets.machines import WINDOWS_MEMORY, cpu_use, of_machine

_CPU = ("windows_cpu_time_seconds_total", "windows_cpu_time_total")
_AVAILABLE = (
    "windows_memory_available_bytes",
    "windows_memory_physical_free_bytes",
    "windows_os_physical_memory_free_bytes",
)
_SIZE, _FREE = "windows_logical_disk_size_bytes", "windows_logical_disk_free_bytes"
_BUSY = 'mode=~"user|privileged"'  # the latter includes the modes dpc and interrupt
_MOUNTED = 'volume!~"HarddiskVolume.*|_Total"'  # boot and recovery partitions have no letter


def _read(scope: Scope) -> list[NamedSeries]:
    idle = scope.any_of("count", _CPU, 'mode="idle"')
    busy = " or ".join(scope.cadence.rate(scope.select(metric, _BUSY)) for metric in _CPU)
    cpus, cores = f"count without(core, mode)({idle})", f"sum without(core, mode)({busy})"
    named = list(cpu_use(scope, cpus, cores))

    used = f"{scope.any_of('min', WINDOWS_MEMORY)} - {scope.any_of('min', _AVAILABLE)}"
    for series, total in scope.with_capacity("memory", used, scope.any_of("last", WINDOWS_MEMORY)):
        named.append(of_machine(series, "memory", BYTES, total))

    used = f"{scope.any_of('min', [_SIZE], _MOUNTED)} - {scope.any_of('min', [_FREE], _MOUNTED)}"
    for series, size in scope.with_capacity("disks", used, scope.any_of("last", [_SIZE], _MOUNTED)):
        named.append(of_machine(series, f"disk:{series.labels.get('volume', '')}", BYTES, size))
    return named


WINDOWS = Exporter(
    name="windows_exporter",
    target="instance",
    indicators=[
        *((metric,) for metric in WINDOWS_MEMORY),
        *((metric, 'mode="idle"', 'core=~"0|0,0"') for metric in _CPU),
        (_SIZE, _MOUNTED),
    ],
    read=_read,
)
