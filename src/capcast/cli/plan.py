"""`capcast plan`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from capcast.cli.console import announcing_compilation, results, say
from capcast.cli.inputs import Cluster, Inputs, Text, Texts, takes_inputs
from capcast.cli.model_options import MODEL_NAMES, ModelFlags, takes_model_flags
from capcast.cli.progress import progress
from capcast.cli.reporting import ReportFile, check_report, write_report

if TYPE_CHECKING:
    from capcast.api.config import Config
    from capcast.report.data import PlanReport

FAILED = 3
CONFIG = Path("capcast.toml")


def _option(metavar: str | None, text: str, *names: str, panel: str | None = None) -> Any:
    return Option(*names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


def _further(metavar: str, text: str) -> Any:
    return _option(metavar, text, panel="Pools, scenarios and orders")


@takes_inputs
@takes_model_flags
def command(
    inputs: Inputs,
    flags: ModelFlags,
    horizon: Annotated[Text, _option("DURATION", "How far ahead (90d).")] = None,
    risk: Annotated[Text, _option("FRACTION", "Accepted chance of running out (0.05).")] = None,
    percentile: Annotated[
        float | None, _option("P", "Percentile of use to size for (100, the peak; 99 for CPU).")
    ] = None,
    limits: Annotated[Path | None, _option("FILE", "A table of host, metric, limit.")] = None,
    limit: Annotated[
        Texts, _option("METRIC=SIZE", "Such as memory=64GiB or disk:*@db-1=90%. Repeatable.")
    ] = None,
    target: Annotated[Text, _option("SHARE", "Plan for a share of each limit, as 80%.")] = None,
    model: Annotated[Text, _option("NAME", f"One of {MODEL_NAMES}.")] = None,
    config: Annotated[Path | None, _option("FILE", f"Settings (./{CONFIG}, if there).")] = None,
    pool_by: Annotated[Text, _further("LABEL", "Plan hosts that share a label as one.")] = None,
    spare: Annotated[int | None, _further("N", "Hosts that each pool keeps in reserve.")] = None,
    scenario: Annotated[
        Texts, _further("CHANGE", "Such as 'users=+40% from March'. Repeatable.")
    ] = None,
    relationship: Annotated[
        Texts, _further("METRIC=DRIVERS", "What rises with what, as cpu_cores=users. Repeatable.")
    ] = None,
    price: Annotated[
        Texts, _further("METRIC=SIZE,PRICE,WAIT", "Such as disk:*=500GiB,120,6w. Repeatable.")
    ] = None,
    every: Annotated[bool, _option(None, "List every series.", "--all")] = False,
    fail_on: Annotated[
        Text, _option("STATUSES", f"Exit {FAILED} if a series has one, as at_risk,unknown.")
    ] = None,
    out: Annotated[
        Path | None,
        _option("FILE", "Write .json, .csv, .xlsx, .parquet, .md, .prom or Kubernetes .yaml."),
    ] = None,
    report: ReportFile = None,
    previous: Annotated[
        Path | None, _option("FILE.json", "An earlier plan, to say what has changed.")
    ] = None,
    cluster: Cluster = None,
) -> None:
    """Say what runs out, when, and what size would be enough.

    Example: capcast plan usage.csv --horizon 90d --limit memory=64GiB --target 80%
    """
    from capcast.api.planning import plan
    from capcast.api.reporting import changes, plan_report
    from capcast.api.snapshots import read_snapshot
    from capcast.planning.plan import known_statuses
    from capcast.report.data import PlanReport
    from capcast.report.export.files import check_format
    from capcast.report.export.outputs import PLAN_FORMATS
    from capcast.runtime.atomic import refuse_overwriting

    failing = known_statuses(fail_on.split(",")) if fail_on else []
    check_format(out, PLAN_FORMATS)
    inputs, kept = _configured(inputs, config)
    given = [*(inputs.sources or ()), limits, kept.limits, kept.name, previous]
    refuse_overwriting(out, given)
    check_report(report, *given)
    earlier = previous and read_snapshot(previous)
    with announcing_compilation(), progress("Planning") as advance:
        history = inputs.fleet(cluster)
        refuse_overwriting(out, history.sources)
        result = plan(
            history,
            horizon=horizon,
            risk=risk,
            percentile=percentile,
            target=target,
            limits=limits,
            limit=limit or (),
            model=model,
            options=flags.options(),
            pool_by=pool_by,
            spare=spare,
            scenarios=scenario or (),
            relationships=relationship or (),
            prices=price or (),
            config=kept,
            progress=advance,
        )
        since = changes(result, earlier) if earlier else None
        data = plan_report(result, since) if report else PlanReport(result, since)
    _tell(data, out, every=every)
    if report:
        write_report(data, report)
    # What is at its limit already is at risk too.
    if result.having(*failing, *(["over"] if "at_risk" in failing else [])):
        raise Exit(FAILED)


def _tell(data: PlanReport, out: Path | None, *, every: bool) -> None:
    from capcast.report.export.outputs import write_result
    from capcast.report.terminal.plan import render
    from capcast.report.words import changes_summary, plan_summary

    plan, since = data.plan, data.changes
    notes = [note for each in (plan, *plan.scenarios.values()) for note in each.notes]
    for note in (*notes, *(() if since is None else since.notes)):
        say(note)
    if not out:
        results.print(render(plan, results.options, every=every, changes=since), soft_wrap=True)
        return
    write_result(data, out)
    if since is not None:
        say(changes_summary(since))
    say(plan_summary(plan))


def _configured(inputs: Inputs, path: Path | None) -> tuple[Inputs, Config]:
    """The inputs, filled in from the settings file, and that file."""
    from capcast.api.config import Config, load_config

    sources = inputs.sources or []
    if path is None and len(sources) == 1 and sources[0].endswith(".toml"):
        path, sources = Path(sources[0]), []
    if path is None and not CONFIG.is_file():
        return inputs, Config()
    config = load_config(path or CONFIG)
    if path is None:
        say(f"Using {CONFIG}.")
    unset: dict[str, Any] = {k: v for k, v in config.reading.items() if not getattr(inputs, k)}
    elsewhere = sources and (config.sources or path is None)
    lenient = bool(elsewhere or inputs.host or inputs.metric)
    inputs = replace(inputs, sources=sources or list(config.sources), **unset)
    return inputs, replace(config, reading={}, lenient=lenient)
