"""Revise a plan's rows for containers, by what Kubernetes reserves and enforces."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import polars as pl

from capcast.core.history import KEY
from capcast.core.time.durations import WEEK
from capcast.core.unit_columns import bases
from capcast.core.units import base_of, format_quantity
from capcast.core.wording import some_of
from capcast.planning.plan import Plan
from capcast.planning.rightsizing.evidence import LABELS, UNITS, ContainerEvidence, gather_evidence
from capcast.planning.rightsizing.injected import Container, injected_containers
from capcast.planning.rightsizing.presence import deleted_series
from capcast.planning.rightsizing.results import PATCHABLE, ContainerSize, Rightsizing
from capcast.planning.rightsizing.sizes import Sizer
from capcast.planning.sizing.outcomes import DATES
from capcast.planning.sizing.sizes import PARTS
from capcast.planning.sizing.terms import LABEL
from capcast.runtime.fleet import Fleet
from capcast.settings.rightsizing import RightsizingSpec

_URGENT = ("over", "at_risk")
_RUN_MARGIN = 1.25  # over what a job's earlier runs took
_OUTGROWN = 1.5  # times its request, from which a container's use is an alarm
_REVISED = ("status", "reason", "demand", "breach_probability", "capacity", "size", "parts", *DATES)

type Row = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Rightsizer:
    evidence: Mapping[tuple[str, str], ContainerEvidence]
    deleted: pl.DataFrame
    spec: RightsizingSpec

    @classmethod
    def of(cls, fleet: Fleet, spec: RightsizingSpec) -> Self:
        return cls(gather_evidence(fleet), deleted_series(fleet), spec)

    def with_requests(self, terms: pl.DataFrame) -> pl.DataFrame:
        """A container without a limit is at risk once its request is too low to be kept."""
        requests = [
            (*key, seen.request) for key, seen in self.evidence.items() if not seen.hpa_target
        ]
        if not requests:
            return terms
        table = pl.DataFrame(
            requests, dict.fromkeys(KEY, pl.String) | {"request": pl.Float64}, orient="row"
        )
        request = (
            (1 + self.spec.min_change) * pl.col("request") / bases(pl.col("unit"), terms["unit"])[1]
        )
        joined = terms.join(table, KEY, "left", maintain_order="left")
        return joined.with_columns(
            limit=pl.coalesce("limit", request * pl.col("target")),
            capacity=pl.coalesce("capacity", request),
        ).drop("request")

    def revised(self, plan: Plan) -> Plan:
        """The plan and its scenarios, without what was deleted and with its containers' sizes."""
        living = plan.outcomes.join(self.deleted, KEY, "anti", maintain_order="left")
        if living.height and (gone := plan.outcomes.join(self.deleted, KEY, "semi")).height:
            hosts = some_of(gone["host"].unique().sort())
            note = f"Left out, because they have been deleted or no longer run: {hosts}."
            plan = replace(plan, outcomes=living, notes=(*plan.notes, note))
        scenarios = {
            name: replace(self.revised(each), notes=each.notes)
            for name, each in plan.scenarios.items()
        }
        plan = replace(plan, scenarios=frozendict(scenarios))
        return self._with_sizes(plan) if self.evidence else plan

    def _with_sizes(self, plan: Plan) -> Plan:
        keys = pl.DataFrame(list(self.evidence), KEY, orient="row")
        chosen = plan.outcomes.join(keys, KEY, "semi", maintain_order="left")
        rows = chosen.select(pl.exclude("outline", "rising")).to_dicts()
        memory = {_container(row): self._peak_memory(row["host"]) for row in rows}
        injected = injected_containers(memory, self.spec.injected)
        start = plan.basis.horizon.start
        sizes = [self._size(row, start, injected.get(_container(row))) for row in rows]
        columns = [*KEY, *_REVISED, "shortfall", "surplus"]
        revisions = pl.DataFrame(
            [[row[name] for name in columns] for row in rows],
            chosen.select(columns).schema,
            orient="row",
        )
        outcomes = plan.outcomes.update(revisions, KEY, include_nulls=True)
        return replace(plan, outcomes=outcomes, rightsizing=Rightsizing(tuple(sizes)))

    def _peak_memory(self, host: str) -> float:
        return seen.peak if (seen := self.evidence.get((host, "memory"))) else 0

    def _size(self, row: Row, start: int, injected: str | None) -> ContainerSize:
        """Size one row's container, and rewrite the row to agree."""
        seen, scale = self.evidence[row["host"], row["metric"]], base_of(row["unit"])[1]
        is_memory = row["metric"] == "memory"
        _size_from_runs(row, seen, scale)
        sizer = Sizer(
            is_memory,
            seen,
            self.spec.smallest(row["metric"]),
            self.spec.min_change,
            row["target"],
            row["status"] in _URGENT,
        )
        request, limit = sizer.sizes(row["size"] and row["size"] * scale)
        alarms = list(_raise_alarms(row, seen, start, scale))
        _compare_with_request(row, seen.request, request, scale)
        row["reason"] = "; ".join(
            [*alarms, *_limit_alone(row, seen, request, limit), row["reason"]]
        )
        obstacle = _obstacle(row, seen, injected)
        return ContainerSize(
            host=row["host"],
            metric=row["metric"],
            cluster=row.get(LABEL + "cluster"),
            **{name: row[LABEL + name] for name in LABELS},
            section=row.get(LABEL + "section") or "containers",
            pods=seen.pods,
            request=seen.request,
            limit=seen.limit,
            new_request=request,
            new_limit=limit,
            patched=not obstacle,
            remark="; ".join(filter(None, [*alarms, _constraint(seen, request), obstacle])),
        )


def _obstacle(row: Row, seen: ContainerEvidence, injected: str | None) -> str:
    """Why no patch can set it."""
    kind = row[LABEL + "kind"]
    if kind == "StaticPod":
        return "not patched: a static pod's manifest lies on its node"
    if kind not in PATCHABLE:
        return f"not patched: capcast does not know where a {kind} sets resources"
    if injected:
        return f"not patched: {injected}"
    if seen.init_containers > 1:
        return "not patched: kustomize would move it ahead of the other init containers"
    return ""


def _container(row: Row) -> Container:
    return tuple(row.get(LABEL + name) for name in ("cluster", *LABELS))


def _size_from_runs(row: Row, seen: ContainerEvidence, scale: float) -> None:
    """What runs only now and then has no forecast worth having, but its runs are on record."""
    is_job = row[LABEL + "kind"] == "CronJob"
    if seen.runs < 2 or not (is_job or (row["status"] == "unknown" and seen.pods < 0.5)):
        return
    busy, limit = seen.busy / scale, row["limit"]
    row |= dict.fromkeys(("breach_probability", *DATES)) | {
        "status": "no_limit" if limit is None else "at_risk" if busy >= limit else "ok",
        "reason": f"sized from {seen.runs:,} runs, which took up to {_shown(row, seen.busy)}",
        "demand": busy,
        "size": max(_RUN_MARGIN * busy / row["target"], 1e-9),
    }


def _raise_alarms(row: Row, seen: ContainerEvidence, start: int, scale: float) -> Iterator[str]:
    """Worsen the row's status for what its use hides, or what its limit lets pass, and say why."""
    status, starvation = row["status"], seen.starvation
    if starvation and seen.is_starved:
        at = _shown(row, starvation.limit)
        if row["metric"] == "memory":
            status = "over" if starvation.last > start - WEEK else "at_risk"
            times = "once" if starvation.extent == 1 else f"{starvation.extent:,.0f} times"
            yield f"OOM-killed {times} at {at}"
        else:
            status = "at_risk"
            yield f"throttled {starvation.extent:.0%} of the time at its limit of {at}"
    elif seen.request and not seen.hpa_target and row["demand"] is not None:
        use = min(seen.busy, row["recent_peak"] * scale)
        if use > _OUTGROWN * seen.request:
            status = "at_risk"
            yield f"uses {_shown(row, use)} on a request of {_shown(row, seen.request)}"
    if row["status"] != "over" and row["limit"] is not None:
        row["status"] = status


def _compare_with_request(row: Row, today: float | None, new: float | None, scale: float) -> None:
    """What a container takes from a cluster is its request, and not its limit."""
    if today is not None:
        row["capacity"] = today / scale
    if new is not None and (row["size"] is not None or new != today):
        row["size"], row["parts"] = new / scale, _parts(row, new / scale)
    change = (new - today) / scale if new and today else 0
    row["shortfall"] = change if change > 0 and row["status"] in _URGENT else None
    row["surplus"] = -change if change < 0 and row["status"] == "ok" else None


def _parts(row: Row, size: float) -> dict[str, float]:
    """The plan's parts as far as the new size has room for them. The rest is allowance."""
    known, parts = row["parts"] or {"recent_peak": row["recent_peak"]}, dict.fromkeys(PARTS, 0.0)
    for name in ("recent_peak", "growth", "season"):
        parts[name] = min(known.get(name) or 0, size - sum(parts.values()))
    return parts | {"allowance": size - sum(parts.values())}


def _limit_alone(
    row: Row, seen: ContainerEvidence, request: float | None, limit: float | None
) -> list[str]:
    """The row's size is the request, so it does not show a cure that lies in the limit."""
    if request == seen.request and limit and limit > (seen.limit or limit):
        return [f"raise the limit to {_shown(row, limit)}"]
    return []


def _constraint(seen: ContainerEvidence, request: float | None) -> str:
    if seen.hpa_target:
        effect = "so it is kept" if request == seen.request else "and will now add pods later"
        return f"an autoscaler holds use at {seen.hpa_target:g}% of the request, {effect}"
    return ""


def _shown(row: Row, amount: float) -> str:
    return format_quantity(amount, UNITS[row["metric"]])
