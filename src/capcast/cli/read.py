"""`capcast read`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from capcast.cli.console import results, say
from capcast.cli.inputs import Inputs, takes_inputs


@takes_inputs
def command(
    inputs: Inputs,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write every sample to .csv, .parquet or .json.")
    ] = None,
    append: Annotated[
        Path | None, Option(metavar="STORE", help="Add what is new to a store, or start one.")
    ] = None,
) -> None:
    """Show what capcast understands of your history, or convert it.

    Example: capcast read examples/fleet.csv --host 'db-*' --out db.parquet
    """
    from capcast.report.export.files import check_format, write_table
    from capcast.report.terminal.history import overview
    from capcast.runtime.atomic import refuse_overwriting
    from capcast.sources.store import layout, writing

    check_format(out)
    refuse_overwriting(out, inputs.sources or ())
    if append:
        layout.check_store(append)
    history = inputs.read()
    if out:
        refuse_overwriting(out, history.sources)
        write_table(history.to_frame(), out)
        if not append and (history.labels or history.series["capacity"].count()):
            say(f"{out} holds only the samples; --append STORE also keeps capacities and labels.")
    if append:
        say(f"Added {writing.append(history, append):,} new samples to {append}.")
    if not out and not append:
        for line in overview(history, results.width):
            results.print(line, soft_wrap=True)
