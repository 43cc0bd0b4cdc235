"""`capcast place`."""

lazy from capcast.api.placing import place_history
lazy from capcast.api.reporting import report_data
lazy from capcast.cli.console import announcing_compilation, results, say
lazy from capcast.cli.inputs import prepare, read_aloud
lazy from capcast.cli.reporting import write_report
lazy from capcast.report.export.outputs import write_result
lazy from capcast.report.terminal.placement import render
lazy from capcast.settings.place import PlaceSpec


def command(spec: PlaceSpec) -> None:
    """Put workloads on the cheapest hosts that keep the risk, or say what to move.

    Example: capcast place usage.csv --hosts hosts.csv --current current.csv --target 80%
    """
    prepare(spec)
    with announcing_compilation():
        result = place_history(read_aloud(spec).whole(), spec)
    say(*result.notes)
    if spec.out:
        write_result(result, spec.out)
    results.print(render(result, results.width), soft_wrap=True)
    if spec.report:
        write_report(report_data(result), spec.report)
