"""`capcast place`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from capcast.cli.console import announcing_compilation, results, say
from capcast.cli.inputs import Inputs, takes_inputs
from capcast.cli.model_options import ModelName
from capcast.cli.option_groups import in_panel
from capcast.cli.reporting import ReportFile, check_report, write_report

_rule = in_panel("Rules")


@takes_inputs
def command(
    inputs: Inputs,
    hosts: Annotated[
        Path, Option(metavar="FILE", help="host, a capacity per metric; maybe cost, count, target.")
    ],
    horizon: Annotated[str, Option(metavar="DURATION", help="How far ahead.")] = "7d",
    risk: Annotated[
        str, Option(metavar="FRACTION", help="Accepted share of time that a host is overloaded.")
    ] = "0.001",
    current: Annotated[
        Path | None, Option(metavar="FILE", help="workload, host as they are now; gives moves.")
    ] = None,
    workloads: Annotated[
        Path | None, _rule("FILE", "workload; maybe sizes, like, times, pin, apart, together.")
    ] = None,
    target: Annotated[
        list[str] | None, _rule("SHARE", "Fill hosts to 80%, or memory=90%. Repeatable.")
    ] = None,
    survive_host_loss: Annotated[
        bool, _rule(None, "Keep room to lose any one host.", "--survive-host-loss")
    ] = False,
    guideline: Annotated[
        list[str] | None, _rule("RULE", "Such as 'paging(users,io_rate)<20'. Repeatable.")
    ] = None,
    measurements: Annotated[
        Path | None, _rule("FILE", "Learn guidelines from this, not from the history.")
    ] = None,
    level: Annotated[float, _rule("FRACTION", "Level of a guideline's interval.")] = 0.9,
    model: ModelName = "default",
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write .json, .csv, .xlsx, .md or .parquet.")
    ] = None,
    report: ReportFile = None,
) -> None:
    """Put workloads on the cheapest hosts that keep the risk, or say what to move.

    Example: capcast place usage.csv --hosts hosts.csv --current current.csv --target 80%
    """
    from capcast.api.placing import place
    from capcast.report.export.files import check_format
    from capcast.report.export.outputs import write_result
    from capcast.report.terminal.placement import render, summary
    from capcast.runtime.atomic import refuse_overwriting

    check_format(out)
    given = [*(inputs.sources or ()), hosts, current, workloads, measurements]
    refuse_overwriting(out, given)
    check_report(report, *given)
    with announcing_compilation():
        history = inputs.read()
        refuse_overwriting(out, history.sources)
        result = place(
            history,
            hosts=hosts,
            horizon=horizon,
            risk=risk,
            current=current,
            workloads=workloads,
            target=target or (),
            survive_host_loss=survive_host_loss,
            guidelines=guideline or (),
            measurements=measurements,
            level=level,
            model=model,
        )
    for note in result.notes:
        say(note)
    if out:
        write_result(result, out)
        say(summary(result))
    else:
        results.print(render(result, results.width), soft_wrap=True)
    if report:
        from capcast.api.reporting import report_data

        write_report(report_data(result), report)
