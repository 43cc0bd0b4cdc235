"""A Prometheus server as shards of instances or namespaces, which workers fetch themselves."""

from dataclasses import replace

from capcast.core.errors import CapcastError
from capcast.core.history import History
from capcast.runtime.fleet import Fleet
from capcast.runtime.runner import Runner, Task
from capcast.settings.reading import ReadOptions
from capcast.sources.prometheus.promql import chunks
from capcast.sources.prometheus.reading import Target, list_shards, read_server

_MOST_TARGETS = 100  # in a shard


def read_prometheus(url: str, options: ReadOptions, runner: Runner) -> Fleet:
    pinned, targets = list_shards(url, replace(options, progress=None))
    if not targets:
        raise CapcastError("only a preset's series can be divided")
    size = min(runner.batch_size(len(targets), 1), _MOST_TARGETS)

    def read(shard: list[Target]) -> History:  # a partial would show the password in Dask's logs
        return read_server(url, pinned, shard=shard)

    tasks = [Task(read, shard) for shard in chunks(targets, size)]
    fleet = Fleet.read(tasks, runner, options.progress)
    if fleet.series.select("host", "metric").is_duplicated().any():
        raise CapcastError("some instances are of one host")
    return fleet
