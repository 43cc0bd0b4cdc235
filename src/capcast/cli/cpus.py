"""`capcast cpus`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from capcast.cli.console import announcing_compilation, results, say
from capcast.cli.inputs import Inputs, takes_inputs
from capcast.cli.model_options import ModelName
from capcast.cli.option_groups import in_panel

_partitioning = in_panel("Partitions")


@takes_inputs
def command(
    inputs: Inputs,
    horizon: Annotated[str, Option(metavar="DURATION", help="How far ahead.")] = "30d",
    risk: Annotated[
        str, Option(metavar="FRACTION", help="Accepted chance of saturation.")
    ] = "0.05",
    limit: Annotated[str, Option(metavar="SHARE", help="Use at which a CPU is saturated.")] = "90%",
    split: Annotated[str | None, _partitioning("CPUS", "The CPUs to share out, as 2-15.")] = None,
    hosts: Annotated[Path | None, _partitioning("FILE", "host, cpu_cores.")] = None,
    current: Annotated[Path | None, _partitioning("FILE", "workload, host.")] = None,
    workloads: Annotated[Path | None, _partitioning("FILE", "Sizes, as for place.")] = None,
    model: ModelName = "default",
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write .json, .csv or .parquet.")
    ] = None,
) -> None:
    """Show uneven or saturating CPUs, and split a host's CPUs among its workloads.

    Example: capcast cpus usage.csv --host 'web-*' --split 2-15
    """
    from capcast.api.cpus import cpus
    from capcast.report.export.files import check_format
    from capcast.report.export.outputs import write_result
    from capcast.report.terminal.cpus import render
    from capcast.runtime.atomic import refuse_overwriting

    check_format(out)
    refuse_overwriting(out, [*(inputs.sources or ()), hosts, current, workloads])
    with announcing_compilation():
        history = inputs.read()
        refuse_overwriting(out, history.sources)
        result = cpus(
            history,
            horizon=horizon,
            risk=risk,
            limit=limit,
            split=split,
            hosts=hosts,
            current=current,
            workloads=workloads,
            model=model,
        )
    for note in result.notes:
        say(note)
    if out:
        write_result(result, out)
    else:
        results.print(render(result, results.width), soft_wrap=True)
