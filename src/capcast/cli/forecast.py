"""`capcast forecast`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from capcast.cli.console import announcing_compilation, results
from capcast.cli.inputs import Inputs, takes_inputs


@takes_inputs
def command(
    inputs: Inputs,
    horizon: Annotated[str, Option(help="How far ahead.")] = "7d",
    step: Annotated[str | None, Option(help="Length of a step.")] = None,
    quantiles: Annotated[str, Option(help="Levels to give.")] = "0.1,0.5,0.9",
    model: Annotated[str, Option(help="The model.")] = "default",
    out: Annotated[Path | None, Option(help="Write .csv, .parquet or .json.")] = None,
) -> None:
    """Forecast each series as quantiles per step."""
    from capcast.api.forecasting import forecast
    from capcast.report.files import write_table

    with announcing_compilation():
        result = forecast(inputs.read(), horizon=horizon, step=step, model=model)
        table = result.to_frame([float(level) for level in quantiles.split(",")])
    write_table(table, out) if out else results.print(table)
