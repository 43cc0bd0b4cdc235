"""`capcast commit`."""

lazy from capcast.api.committing import commit_fleet
lazy from capcast.api.reporting import report_data
lazy from capcast.cli.console import announcing_compilation, progress, results, say
lazy from capcast.cli.inputs import prepare, read_aloud
lazy from capcast.cli.reporting import write_report
lazy from capcast.report.export.outputs import write_result
lazy from capcast.report.terminal.commitments import render
lazy from capcast.settings.prices import CommitSpec


def command(spec: CommitSpec) -> None:
    """Say how much cloud use to commit to, for a term at a discount.

    Example: capcast commit usage.csv --discount 40% --term 1y --held '200 until June'
    """
    prepare(spec)
    with announcing_compilation():
        fleet = read_aloud(spec)
        with progress("Forecasting") as advance:
            result = commit_fleet(fleet, spec, advance)
    say(*result.notes)
    if spec.out:
        write_result(result, spec.out)
    results.print(render(result, results.width), soft_wrap=True)
    if spec.report:
        write_report(report_data(result), spec.report)
