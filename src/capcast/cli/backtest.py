"""`capcast backtest`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from capcast.cli.console import announcing_compilation, results, say
from capcast.cli.inputs import Cluster, Inputs, takes_inputs
from capcast.cli.model_options import MODEL_NAMES, Length, ModelFlags, Step, takes_model_flags
from capcast.cli.option_groups import in_panel
from capcast.cli.progress import progress
from capcast.cli.reporting import ReportFile, check_report, write_report
from capcast.core.durations import parse_duration
from capcast.core.errors import CapcastError

_deciding = in_panel("Checking decisions")


@takes_inputs
@takes_model_flags
def command(
    inputs: Inputs,
    flags: ModelFlags,
    horizon: Length = "7d",
    step: Step = None,
    models: Annotated[
        str, Option("--models", "--model", metavar="A,B", help=f"Any of {MODEL_NAMES}.")
    ] = "default,linear,exponential,s-curve,backprop",
    origins: Annotated[int, Option(metavar="N", help="The most cut-offs to forecast from.")] = 8,
    every: Annotated[
        str | None, Option(metavar="DURATION", help="Between cut-offs (a horizon or more).")
    ] = None,
    level: Annotated[
        float, Option(metavar="FRACTION", help="Of the intervals whose coverage is counted.")
    ] = 0.8,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write scores per model and series: .csv, .parquet, .json."),
    ] = None,
    report: ReportFile = None,
    decisions: Annotated[bool, _deciding(None, "Also plan with the first model.")] = True,
    risk: Annotated[str, _deciding("FRACTION", "Accepted chance of running out.")] = "0.05",
    percentile: Annotated[
        float | None, _deciding("P", "Percentile of use to size for (100; 99 for CPU).")
    ] = None,
    limits: Annotated[Path | None, _deciding("FILE", "A table of host, metric, limit.")] = None,
    decisions_out: Annotated[Path | None, _deciding("FILE", "Write every past decision.")] = None,
    cluster: Cluster = None,
) -> None:
    """Compare models, and sizing rules, on what your own history went on to do.

    Example: capcast backtest usage.csv --horizon 7d --models default,linear,backprop
    """
    from capcast.api.backtesting import backtest, with_baseline
    from capcast.report.export.files import check_format, write_table
    from capcast.report.terminal.backtest import notes, render
    from capcast.runtime.atomic import refuse_overwriting

    chosen = with_baseline(models, flags.options())
    parse_duration(horizon)
    if decisions_out and (not decisions or (out and out.resolve() == decisions_out.resolve())):
        raise CapcastError("--decisions-out needs a file of its own, and not --no-decisions")
    for path in (out, decisions_out):
        check_format(path)
        refuse_overwriting(path, [*(inputs.sources or ()), limits])
    check_report(report, *(inputs.sources or ()), limits)
    with announcing_compilation():
        history = inputs.fleet(cluster)
        for path in (out, decisions_out):
            refuse_overwriting(path, history.sources)
        with progress("Backtesting") as advance:
            result = backtest(
                history,
                horizon=horizon,
                step=step,
                models=chosen,
                origins=origins,
                every=every,
                level=level,
                # Files hold decisions only on request, so without one the work would be lost.
                decisions=decisions and bool(decisions_out or report or not out),
                risk=risk,
                percentile=percentile,
                limits=limits,
                progress=advance,
            )
    for note in notes(result):
        say(note)
    if decisions_out and result.decisions:
        write_table(result.decisions.to_frame(), decisions_out)
    if out:
        write_table(result.to_frame(), out)
        say(str(result.verdict))
    else:
        results.print(render(result, results.width), soft_wrap=True)
    if report:
        write_report(result, report)
