"""`capcast backtest`."""

lazy from dataclasses import replace

lazy from capcast.api.backtesting import backtest_fleet
lazy from capcast.cli.console import announcing_compilation, progress, results, say
lazy from capcast.cli.inputs import prepare, read_aloud
lazy from capcast.cli.reporting import write_report
lazy from capcast.report.export.files import write_table
lazy from capcast.report.terminal.backtest import notes, render
lazy from capcast.settings.forecast import BacktestSpec


def command(spec: BacktestSpec) -> None:
    """Compare models, and sizing rules, on what your own history went on to do.

    Example: capcast backtest usage.csv --horizon 7d --models default,linear,backprop
    """
    prepare(spec)
    if spec.out and not (spec.decisions_out or spec.report):
        spec = replace(spec, decisions=False)  # no output would show them
    with announcing_compilation():
        fleet = read_aloud(spec)
        with progress("Backtesting") as advance:
            result = backtest_fleet(fleet, spec, advance)
    say(*notes(result))
    if spec.decisions_out and result.decisions:
        write_table(result.decisions.to_frame(), spec.decisions_out)
    if spec.out:
        write_table(result.to_frame(), spec.out)
    results.print(render(result, results.width), soft_wrap=True)
    if spec.report:
        write_report(result, spec.report)
