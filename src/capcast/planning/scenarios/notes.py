"""What to tell a planner whose scenario may not do what was meant."""

from collections.abc import Collection, Iterator
from datetime import datetime

import polars as pl

from capcast.core.errors import CapcastError
from capcast.core.selectors import fitting
from capcast.planning.scenarios.changes import AddHosts, AddWorkloads, LoadChange, RetireHosts
from capcast.planning.scenarios.scenario import Scenario


def check_projects(scenario: Scenario, terms: pl.DataFrame) -> None:
    """Without clusters of hosts, new workloads need a pool to join."""
    members = terms["members"].explode().drop_nulls().unique().sort()
    for change in scenario.changes:
        if isinstance(change, AddHosts | RetireHosts):
            raise CapcastError(f"{change.text!r} needs the hosts; pass --hosts FILE")
        if isinstance(change, AddWorkloads):
            if not (alike := fitting(members, change.like)):
                raise CapcastError(
                    f"{change.text!r}: new workloads join the pool or cluster of {change.like},"
                    " and it is in none; pass --pool-by LABEL or --hosts FILE"
                )
            if len(alike) > 1:
                raise CapcastError(f"{change.text!r}: name one workload, such as {alike[0]}")


def scenario_notes(
    scenario: Scenario,
    outcomes: pl.DataFrame,
    now: datetime,
    end: datetime,
    on_hosts: Collection[str],
) -> Iterator[str]:
    """The metrics `on_hosts` are limited by their clusters."""
    loads = []
    for change in scenario.changes:
        dates, words = change.period.on(now), change.describe(now)
        if dates.start >= end:
            yield f"{words} is after the horizon; lengthen --horizon to see it."
            continue
        if dates.end and dates.end <= now:
            yield f"{words} is over, and changes nothing."
            continue
        if isinstance(change, LoadChange):
            loads.append(change)
        if dates.start.date() < now.date():
            yield f"{words} has begun; it is added to what the history already shows."
    is_limited = pl.col("limit").is_not_null() | pl.col("metric").is_in(on_hosts)
    if loads and outcomes.filter("changed", is_limited).is_empty():
        driver = loads[0].series.metric
        yield f"Nothing with a limit follows {driver}; add --relationship RESOURCE={driver}."
