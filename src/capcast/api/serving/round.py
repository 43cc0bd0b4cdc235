"""One round: fetch what is new, plan, and write what is served.

Each is a process of its own, so that the server outlives any failure and never grows.
"""

import hashlib
import pickle
import sys
import time
from dataclasses import replace
from pathlib import Path

from capcast.api.planning import plan_fleet
from capcast.api.reading import read_fleet
from capcast.api.reporting import plan_report
from capcast.api.serving.state import ServeState
from capcast.core.errors import CapcastError
from capcast.core.time.clock import to_datetime
from capcast.core.time.durations import DAY, HOUR, parse_duration
from capcast.planning.bands import bands_of
from capcast.planning.plan import Plan
from capcast.report.export.prometheus import write_served_metrics
from capcast.report.html import write_page
from capcast.settings.reading import ReadOptions
from capcast.settings.serve import ServeSpec
from capcast.sources.locations import is_url
from capcast.sources.prometheus.address import Address
from capcast.sources.store.layout import Store
from capcast.sources.store.sealing import seal
from capcast.sources.store.writing import append

FEW_SERIES = 1_000
_OVERLAP = 3 * HOUR  # fetched again, for late samples and to see how often targets are scraped


def run_round(spec: ServeSpec) -> list[str]:
    """Says what went wrong. A server that is down does not keep the others from being planned."""
    state, store = ServeState(Path(spec.store)), Store.open(spec.store)
    servers = [source for source in spec.sources if is_url(source)]
    problems = []
    for url in servers:
        try:
            _fetch(url, spec, state, is_alone=len(servers) == 1)
        except CapcastError as error:
            problems.append(str(error))
    if problems and len(problems) == len(spec.sources) and (state.planned_at or not store.days()):
        return problems

    if spec.keep:
        now = time.time_ns() // 1000
        seal(store, [], keep=range((now - parse_duration(spec.keep)) // DAY, now // DAY))
    plan = _plan(spec)
    if with_page := len(plan.series) <= FEW_SERIES or not state.page.exists():
        write_page(plan_report(plan, None, page=True), state.page)
    name = Path(spec.config or "capcast").stem
    write_served_metrics(plan, bands_of(plan, spec.bands), name, state.metrics)
    if with_page:
        state.page.touch()  # a page counts as current if it is no older than the metrics
    return problems


def make_page(spec: ServeSpec) -> list[str]:
    """A large fleet's page costs more than its plan, so it waits until someone asks for it."""
    write_page(plan_report(_plan(spec), None, page=True), ServeState(Path(spec.store)).page)
    return []


def _plan(spec: ServeSpec) -> Plan:
    others = [source for source in spec.sources if not is_url(source)]
    is_filled = len(others) < len(spec.sources) and Store.open(spec.store).days()
    sources = (spec.store, *others) if is_filled or not others else tuple(others)
    planning = replace(spec, sources=sources, read=spec.read.suiting(sources, None))
    return plan_fleet(read_fleet(planning), planning)


def _fetch(url: str, spec: ServeSpec, state: ServeState, *, is_alone: bool) -> None:
    """The store gets all that the queries give; the other read options apply to the plan."""
    read = replace(spec.read, metric=(), exclude=(), inventory=None)
    read = replace(read, withhold_credentials=read.withhold_credentials or not is_alone)
    source = _identity(url, read)
    if fetched := state.fetched().get(source):
        since = min(fetched, time.time_ns() // 1000) - _OVERLAP
        read = replace(read, span=None, since=to_datetime(since, "UTC"))
    history = read_fleet(replace(spec, sources=(url,), read=read)).whole()
    for note in history.notes:
        print(note, file=sys.stderr)
    append(history, spec.store)
    state.note_fetched(source, int(history.lasts.max()))


def _identity(url: str, read: ReadOptions) -> str:
    """Another question to the same server starts from the beginning."""
    asked = repr(read.picked("preset", "query", "match", "host", "span", "resolution"))
    return f"{Address.of(url).base} {hashlib.sha256(asked.encode()).hexdigest()[:12]}"


if __name__ == "__main__":
    try:
        faults = {"round": run_round, "page": make_page}[sys.argv[1]](pickle.load(sys.stdin.buffer))
    except CapcastError as error:
        faults = [str(error)]
    print("; ".join(faults), end="")
