"""`capcast.read`."""

from dataclasses import replace

from capcast.api.verbs import verb
from capcast.core.errors import located
from capcast.core.history import History
from capcast.runtime.fleet import Fleet
from capcast.settings.reading import HistorySpec, ReadSpec
from capcast.settings.values import one_or_more
from capcast.sources.dispatch import read_sources
from capcast.sources.tables.zones import zone_named
lazy from capcast.runtime.cluster import DaskRunner


@verb(ReadSpec, "source")
def read(spec: ReadSpec) -> History:
    """Read one or more sources into one history. `History.notes` says what was skipped, and why.

    A source is a path, folder, pattern or URL; a Polars or pandas frame; or a History.
    """
    return read_fleet(spec).whole()


def read_fleet(spec: HistorySpec) -> Fleet:
    """As `read`, but large Parquet and a cluster's sources never lie in memory all at once."""
    options, cluster = spec.read, getattr(spec, "cluster", None)
    if options.timezone is not None:
        with located("--timezone"):
            options = replace(options, timezone=zone_named(options.timezone))
    if hasattr(spec, "rightsizing"):
        options = replace(options, keep_context=True)
    sources = [source for given in spec.sources for source in one_or_more(given)]
    return read_sources(sources, options, None if cluster is None else DaskRunner.of(cluster))
