"""`capcast plan`."""

from typer import Exit

lazy from capcast.api.planning import plan_fleet
lazy from capcast.api.reporting import plan_report
lazy from capcast.cli.console import announcing_compilation, progress, results, say
lazy from capcast.cli.inputs import prepare, read_aloud
lazy from capcast.cli.reporting import write_report
lazy from capcast.core.errors import CapcastError
lazy from capcast.planning.plan import Plan
lazy from capcast.report.export.kubernetes import write_patches
lazy from capcast.report.export.outputs import PLAN_FORMATS, write_result
lazy from capcast.report.terminal.plan import render
lazy from capcast.settings.plan import PlanSpec
lazy from capcast.sources.inputs.snapshots import read_snapshot

FAILED = 3


def command(spec: PlanSpec) -> None:
    """Say what runs out, when, and what size would be enough.

    Example: capcast plan usage.csv --horizon 90d --limit memory=64GiB --target 80%
    """
    prepare(spec, PLAN_FORMATS)
    earlier = read_snapshot(spec.previous) if spec.previous else None
    with announcing_compilation(), progress("Planning") as advance:
        plan = plan_fleet(read_aloud(spec), spec, advance)
        data = plan_report(plan, earlier, page=bool(spec.report))
    say(*(note for each in (plan, *plan.scenarios.values()) for note in each.notes))
    if data.changes is not None:
        say(*data.changes.notes)
    if spec.out:
        write_result(data, spec.out)
    results.print(render(data, results.options, every=spec.list_all), soft_wrap=True)
    if spec.report:
        write_report(data, spec.report)
    if folder := spec.rightsizing.patches:
        say(f"Wrote {write_patches(plan.rightsizing, folder):,} patches to {folder}.")
    if (most := spec.rightsizing.max_waste) is not None:
        _check_waste(plan, most)
    # What is at its limit already is at risk too.
    failing = {*spec.fail_on, *(["over"] if "at_risk" in spec.fail_on else [])}
    if plan.having(*failing) or any(cluster.status in failing for cluster in plan.clusters):
        raise Exit(FAILED)


def _check_waste(plan: Plan, most: float) -> None:
    if not (waste := plan.rightsizing.waste):
        raise CapcastError("--max-waste: the plan has no container with a request")
    if excess := [f"{share:.0%} of {metric}" for metric, share in waste.items() if share > most]:
        say(f"Requests waste more than {most:.0%}: {' and '.join(excess)} can be freed.")
        raise Exit(FAILED)
