"""Read the history that a live server holds."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import datetime

from capcast.clock import (
    MINUTE,
    SECOND,
    format_duration,
    from_datetime,
    parse_duration,
    to_datetime,
)
from capcast.errors import CapcastError, unknown_name
from capcast.history import History
from capcast.sources.options import ReadOptions
from capcast.sources.prometheus.access import Access, pairs
from capcast.sources.prometheus.address import Address
from capcast.sources.prometheus.census import Census
from capcast.sources.prometheus.client import Client
from capcast.sources.prometheus.kubernetes import KUBERNETES
from capcast.sources.prometheus.naming import Named, assemble
from capcast.sources.prometheus.nodes import NODES
from capcast.sources.prometheus.preset import Preset
from capcast.sources.prometheus.promql import Steps, equals, one_of
from capcast.sources.prometheus.queries import parse_queries, read_query
from capcast.sources.prometheus.server import Server, show_time

PRESETS = {"node": NODES, "kubernetes": KUBERNETES}
MOST_STEPS = 1_000_000
_MOST_WARNINGS = 10


def read_server(url: str, options: ReadOptions, *, shard: Sequence[str] | None = None) -> History:
    """The peak of each step. `shard` keeps a preset to some of the targets of `list_shards`."""
    steps, preset, queries = _steps(options), _preset(options), parse_queries(options.query)
    matchers = _matchers(options, preset, shard)
    with _connected(url, options) as server:
        named: list[Named] = []
        for query in queries:
            if not (found := read_query(server, query, steps)):
                raise _nothing(server, f"matches {query.name}={query.promql}", steps, "the query")
            named += found
        if preset:
            named += _read_preset(Census(server, preset, matchers, steps))
    history = assemble(named, options.timezone or "UTC")
    warnings = [f"{server.name}: warning: {warning}" for warning in _warnings(server)]
    notes = (_summary(server, history, steps), *warnings)
    return replace(history, sources=(server.name,), notes=notes)


def list_shards(url: str, options: ReadOptions) -> tuple[ReadOptions, list[str]]:
    """Options that end at one fixed time, and the instances or namespaces that can be read apart.

    A user's own query cannot be divided, so there are none if one is given.
    """
    steps, preset = _steps(options), _preset(options)
    pinned = replace(options, until=to_datetime(steps.last, "UTC"))
    if not preset or options.query:
        return pinned, []
    with _connected(url, options) as server:
        return pinned, sorted(
            Census(server, preset, _matchers(options, preset, None), steps).count()
        )


@contextmanager
def _connected(url: str, options: ReadOptions) -> Iterator[Server]:
    address = Address.of(url)
    with closing(Client(address.base, Access.of(address, options))) as client:
        yield Server(client, options.progress)


def _read_preset(census: Census) -> list[Named]:
    server, preset = census.server, census.preset
    counts = census.count()
    if named := counts and server.each(preset.read, census.scopes(counts)):
        return named
    cure = "--match" if census.matchers else "--preset, or give a --query NAME=PROMQL"
    raise _nothing(server, f"comes from {preset.exporter}", census.steps, cure)


def _preset(options: ReadOptions) -> Preset | None:
    if options.preset is None:
        return None if options.query else NODES
    if options.preset.lower() not in PRESETS:
        raise unknown_name("preset", options.preset, PRESETS)
    return PRESETS[options.preset.lower()]


def _matchers(
    options: ReadOptions, preset: Preset | None, shard: Sequence[str] | None
) -> tuple[str, ...]:
    if options.match and not preset:
        raise CapcastError("--match narrows a preset; in a --query, write the matcher yourself")
    values: dict[str, list[str]] = {}
    for label, value in pairs(options.match, "--match", "LABEL=VALUE"):
        if not re.fullmatch(r"[a-zA-Z_]\w*", label, re.ASCII):
            raise CapcastError(f"--match: {label!r} is not a label's name; write LABEL=VALUE")
        values.setdefault(label, []).append(value)
    if preset and shard is not None:
        values[preset.target] = list(shard)
    return tuple(
        equals(label, any_of[0]) if len(any_of) == 1 else one_of(label, any_of)
        for label, any_of in values.items()
    )


def _steps(options: ReadOptions) -> Steps:
    step, span = parse_duration(options.resolution or "5m"), parse_duration(options.span or "90d")
    if step % SECOND:
        raise CapcastError("--resolution must be whole seconds, such as 15s or 5m")
    if not step <= span <= MOST_STEPS * step:
        raise CapcastError(
            f"a --span of {format_duration(span)} must hold from 1 to {MOST_STEPS:,} steps of the "
            f"--resolution, {format_duration(step)}; change one of them"
        )
    # The newest samples can arrive late, and a step once appended to a store is final.
    end = time.time_ns() // 1000 - min(step, MINUTE)
    if options.until is not None:
        end = min(end, _instant(options.until, options.timezone or "UTC"))
    end -= end % step
    return Steps.within(max(end - span, 0), end, step)


def _instant(until: str | datetime, zone: str) -> int:
    try:
        instant = from_datetime(datetime.fromisoformat(str(until)), zone)
    except ValueError:
        instant = 0
    if instant < from_datetime(datetime(2000, 1, 1), zone):
        raise CapcastError(f"--until {until}: write a time since 2000, such as '2026-03-01 12:00'")
    return instant


def _nothing(server: Server, wanted: str, steps: Steps, cure: str) -> CapcastError:
    return CapcastError(
        f"{server.name}: no history {wanted} from {show_time(steps.first)} to "
        f"{show_time(steps.last)}; check --span, --until and {cure}"
        + "".join(f"; warning: {warning}" for warning in _warnings(server))
    )


def _warnings(server: Server) -> list[str]:
    warnings = sorted(server.warnings)
    more = len(warnings) - _MOST_WARNINGS
    return warnings[:_MOST_WARNINGS] + [f"and {more:,} more"] * (more > 0)


def _summary(server: Server, history: History, asked: Steps) -> str:
    """What really came back, which retention often makes less than was asked for."""
    first, last = int(history.firsts.min()), int(history.lasts.max())
    zone = history.series["zone"][0]
    got, wanted = (
        format_duration(last - first + asked.step),
        format_duration(len(asked) * asked.step),
    )
    return (
        f"{server.name}: got {got}{'' if got == wanted else f' of the {wanted} asked for'}, from "
        f"{show_time(first, zone)} to {show_time(last, zone)}, as peaks per "
        f"{format_duration(asked.step)}"
    )
