"""`capcast cpus`."""

lazy from capcast.api.cpus import plan_cpus
lazy from capcast.cli.console import announcing_compilation, results, say
lazy from capcast.cli.inputs import prepare, read_aloud
lazy from capcast.report.export.outputs import write_result
lazy from capcast.report.terminal.cpus import render
lazy from capcast.settings.place import CpusSpec


def command(spec: CpusSpec) -> None:
    """Show uneven or saturating CPUs, and split a host's CPUs among its workloads.

    Example: capcast cpus usage.csv --host 'web-*' --split 2-15
    """
    prepare(spec)
    with announcing_compilation():
        result = plan_cpus(read_aloud(spec).whole(), spec)
    say(*result.notes)
    if spec.out:
        write_result(result, spec.out)
    results.print(render(result, results.width), soft_wrap=True)
