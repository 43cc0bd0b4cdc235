"""Read the history that a live server holds."""

import re
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from difflib import get_close_matches

import numpy as np
import polars as pl

from capcast.core.errors import CapcastError, unknown_name
from capcast.core.history import KEY, History, with_facts
from capcast.core.selectors import matching
from capcast.core.time.clock import from_datetime, to_datetime
from capcast.core.time.durations import MINUTE, SECOND, format_duration, parse_duration
from capcast.settings.reading import ReadOptions
from capcast.sources.prometheus.discovery import Discovery, Exporter
from capcast.sources.prometheus.naming import NamedSeries, assemble
from capcast.sources.prometheus.presets.containers import CONTAINERS
from capcast.sources.prometheus.presets.linux import LINUX
from capcast.sources.prometheus.presets.machines import OUTAGES
from capcast.sources.prometheus.presets.nodes import NODES
from capcast.sources.prometheus.presets.volumes import VOLUMES
from capcast.sources.prometheus.presets.windows import WINDOWS
from capcast.sources.prometheus.promql import one_of, parse_matches, steps_within
from capcast.sources.prometheus.queries import parse_queries, read_query
from capcast.sources.prometheus.server import Server, show_time
from capcast.sources.selection import parse_moment, since

MOST_STEPS = 1_000_000
PRESETS = {"node": (LINUX, WINDOWS, OUTAGES), "kubernetes": (CONTAINERS, VOLUMES, NODES)}

type Target = tuple[str, str]
"""A label and its value, such as an instance or a namespace."""


def read_server(
    url: str, options: ReadOptions, *, shard: Sequence[Target] | None = None
) -> History:
    """The peak of each step. `shard` keeps a preset to some of the targets of `list_shards`."""
    steps, queries = _steps(options), parse_queries(options.query)
    with closing(Server(url, options)) as server:
        searches = _searches(server, options, steps, shard)
        named: list[NamedSeries] = []
        for query in queries:
            if not (found := read_query(server, query, steps)):
                raise _nothing(server, f"matches {query.name}={query.promql}", steps, "the query")
            named += found
        found = [one for search in searches for one in _read_exporter(search, options.host)]
    if shard and not found:
        nothing = with_facts(pl.DataFrame(schema=dict.fromkeys(KEY, pl.String)))
        return History(nothing, np.zeros(1, np.int64), np.arange(0), np.zeros(0))
    if searches and not found:
        cure = "--match" if options.match else "--preset, or give a --query NAME=PROMQL"
        raise _nothing(server, f"comes from {searches[0].exporter.name}", steps, cure)
    if taken := {one.metric for one in named} & {one.metric for one in found}:
        raise CapcastError(f"--query: the preset has a {min(taken)}; choose another name")
    history = assemble(named + found, options.timezone or "UTC")
    warnings = [f"{server.name}: warning: {warning}" for warning in server.some_warnings()]
    notes = (_summary(server, history, steps), *warnings)
    return replace(history, sources=(server.name,), notes=notes)


def list_shards(url: str, options: ReadOptions) -> tuple[ReadOptions, list[Target]]:
    """Options that end at one fixed time, and the targets that can be read apart.

    A user's own query cannot be divided, so there are none if one is given.
    """
    steps = _steps(options)
    pinned = replace(options, until=to_datetime(steps[-1], "UTC"))
    if options.query:
        return pinned, []
    with closing(Server(url, options)) as server:
        searches = _searches(server, options, steps, None)
        found = {(each.exporter.target, name) for each in searches for name in each.count()}
    return pinned, sorted(found)


def _searches(
    server: Server, options: ReadOptions, steps: range, shard: Sequence[Target] | None
) -> list[Discovery]:
    preset, matchers = _preset(options), parse_matches(options.match)
    if options.match and not preset:
        raise CapcastError("--match narrows a preset; in a --query, write the matcher yourself")
    searches = []
    for exporter in preset:
        ours = [value for label, value in shard or () if label == exporter.target]
        if (shard is None or ours) and matchers.keys().isdisjoint(exporter.spoilt_by):
            in_shard = (one_of(exporter.target, ours),) if ours else ()
            searches.append(Discovery(server, exporter, (*matchers.values(), *in_shard), steps))
    return searches


def _read_exporter(search: Discovery, hosts: Sequence[str]) -> list[NamedSeries]:
    counts = search.count()
    if search.exporter is not OUTAGES:  # whose targets are jobs
        counts = {target: counts[target] for target in _worth_fetching(list(counts), hosts)}
    return search.server.each(search.exporter.read, search.scopes(counts)) if counts else []


def _worth_fetching(targets: list[str], hosts: Sequence[str]) -> list[str]:
    """A host's name starts with its target's, so `--host web-*` can rule out other targets."""
    patterns = [pattern.strip() for listed in hosts for pattern in listed.split(",")]
    if not (targets and patterns and all(re.fullmatch(r"[\w.:/-]+\*?", p) for p in patterns)):
        return targets
    starts = pl.Series([target.partition("/")[0] for target in targets])
    fitting = pl.Series(targets).filter(matching(starts, [p.partition("/")[0] for p in patterns]))
    # After a slip, the nearest name is all that it takes to suggest a correction.
    return fitting.to_list() or get_close_matches(patterns[0], targets, n=1, cutoff=0)


def _preset(options: ReadOptions) -> tuple[Exporter, ...]:
    if options.preset is None:
        return () if options.query else PRESETS["node"]
    if options.preset.lower() not in PRESETS:
        raise unknown_name("preset", options.preset, PRESETS)
    return PRESETS[options.preset.lower()]


def _steps(options: ReadOptions) -> range:
    step, zone = parse_duration(options.resolution or "5m"), options.timezone or "UTC"
    if step % SECOND:
        raise CapcastError("--resolution must be whole seconds, such as 15s or 5m")
    # The newest samples can arrive late, and a step once appended to a store is final.
    end = time.time_ns() // 1000 - min(step, MINUTE)
    if options.until is not None:
        until = parse_moment(options.until, "--until", options.date_order)
        end = min(end, from_datetime(until, zone))
    end -= end % step

    start = end - parse_duration(options.span or "90d")
    if options.since is not None and options.span is None:
        first = since(options, end)
        start = first if isinstance(first, int) else from_datetime(first, zone) - 1
    steps = steps_within(max(start, 0), end, step)
    if not 1 <= len(steps) <= MOST_STEPS:
        raise CapcastError(
            f"--span, --since and --until must leave from 1 to {MOST_STEPS:,} steps of the "
            f"--resolution, {format_duration(step)}, and they leave {len(steps):,}"
        )
    return steps


def _nothing(server: Server, wanted: str, steps: range, cure: str) -> CapcastError:
    return CapcastError(
        f"{server.name}: no history {wanted} from {show_time(steps[0])} to "
        f"{show_time(steps[-1])}; check --span, --until and {cure}"
        + "".join(f"; warning: {warning}" for warning in server.some_warnings())
    )


def _summary(server: Server, history: History, asked: range) -> str:
    """What really came back, which retention often makes less than was asked for."""
    first, last = int(history.firsts.min()), int(history.lasts.max())
    zone = history.series["zone"][0]
    step = max(asked.step, int(history.steps.min()))  # longer where scrapes are rare
    got = format_duration(last - first + asked.step)
    wanted = format_duration(len(asked) * asked.step)
    return (
        f"{server.name}: got {got}{'' if got == wanted else f' of the {wanted} asked for'}, from "
        f"{show_time(first, zone)} to {show_time(last, zone)}, as peaks per "
        f"{format_duration(step)}"
    )
