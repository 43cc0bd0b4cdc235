"""A Prometheus server as shards of instances or namespaces, which workers fetch themselves."""

from dataclasses import dataclass, field, replace

from capcast.core.errors import CapcastError
from capcast.core.history import History
from capcast.runtime.fleet import Fleet
from capcast.runtime.runner import Runner, Task
from capcast.sources.options import ReadOptions
from capcast.sources.prometheus.promql import chunks
from capcast.sources.prometheus.reading import list_shards, read_server

_MOST_TARGETS = 100  # in a shard


@dataclass(frozen=True)
class _Shard:
    url: str = field(repr=False)  # it may hold a password
    options: ReadOptions = field(repr=False)
    targets: list[str]

    def read(self) -> History:
        return read_server(self.url, self.options, shard=self.targets)


def read_prometheus(url: str, options: ReadOptions, runner: Runner) -> Fleet:
    pinned, targets = list_shards(url, replace(options, progress=None))
    if not targets:
        raise CapcastError("only a preset's series can be divided")
    size = min(runner.batch_size(len(targets), 1), _MOST_TARGETS)
    shards = [_Shard(url, pinned, batch) for batch in chunks(targets, size)]
    fleet = Fleet.read([Task(_Shard.read, shard) for shard in shards], runner, options.progress)
    if fleet.series.select("host", "metric").is_duplicated().any():
        raise CapcastError("some instances are of one host")
    return fleet
