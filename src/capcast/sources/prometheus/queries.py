"""The user's own queries: `--query NAME=PROMQL`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from capcast.core.errors import CapcastError
from capcast.core.time.durations import DAY, SECOND
from capcast.core.units import unit_named
from capcast.sources.prometheus.matrix import joined
from capcast.sources.prometheus.naming import NamedSeries, name_series
from capcast.sources.prometheus.promql import Cadence, chunks
from capcast.sources.prometheus.server import Server

_QUERY = re.compile(r"\s*([\w:/.-]+)\s*(?:\[([^\]=]+)\])?\s*=(?![=~])\s*(\S.*)", re.DOTALL)
_QUOTED = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`"""
_SELECTOR = re.compile(rf"""([a-zA-Z_:][\w:]*|(?={{))\s*(\{{([^{{}}"'`#]|{_QUOTED})*\}})?""")


@dataclass(frozen=True)
class Query:
    name: str
    unit: str | None
    promql: str


def parse_queries(texts: Iterable[str]) -> list[Query]:
    queries: dict[str, Query] = {}
    for text in texts:
        if not (match := _QUERY.fullmatch(text)):
            raise CapcastError(f"--query {text!r} needs a name; write it as NAME=PROMQL")
        name, unit, promql = match.groups()
        if name in queries:
            raise CapcastError(f"--query: two are named {name!r}; give each a name of its own")
        queries[name] = Query(name, unit and (unit_named(unit) or unit), promql.strip())
    return list(queries.values())


def read_query(server: Server, query: Query, steps: range) -> list[NamedSeries]:
    subject = f"the query {query.name}={query.promql}"
    # Asked once as it was written, a mistake is reported in the user's own terms.
    server.fetch(query.promql, steps[-1:], subject)

    cadence = Cadence(SECOND, steps.step)
    if selector := _SELECTOR.fullmatch(query.promql):
        peaks = cadence.over_step("max", query.promql)  # sees every sample, and fills no gap
        if selector[1].endswith("_total"):
            server.warnings.add(f"{selector[1]} looks like a counter; you may want its rate()")
    else:
        peaks = cadence.peak(f"{query.promql}\n")  # the new line ends any comment
    days = chunks(steps, max(DAY // steps.step, 1))
    found = server.each(lambda day: server.fetch(peaks, day, subject), days)
    return name_series(joined(found), query.name, query.unit)
