"""`capcast forecast`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from capcast.cli.console import announcing_compilation, results, say
from capcast.cli.inputs import Cluster, Inputs, takes_inputs
from capcast.cli.model_options import Length, ModelFlags, ModelName, Step, takes_model_flags
from capcast.cli.progress import progress
from capcast.core.durations import parse_duration
from capcast.core.errors import CapcastError

_MOST_LEVELS = 99


@takes_inputs
@takes_model_flags
def command(
    inputs: Inputs,
    flags: ModelFlags,
    horizon: Length = "7d",
    step: Step = None,
    quantiles: Annotated[
        str, Option(metavar="LEVELS", help="Fractions between 0 and 1.")
    ] = "0.1,0.5,0.9",
    model: ModelName = "default",
    every: Annotated[bool, Option("--all", help="List every series.")] = False,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write every step to .csv, .parquet or .json.")
    ] = None,
    cluster: Cluster = None,
) -> None:
    """Forecast each series' peak use in every step, as quantiles.

    Example: capcast forecast usage.csv --horizon 30d --model linear --window 14d
    """
    from capcast.api.forecasting import forecast_fleet
    from capcast.forecasting.classical import model_named
    from capcast.report.export.files import check_format, write_table
    from capcast.report.terminal.forecast import failure_notes, render
    from capcast.runtime.atomic import refuse_overwriting

    levels, chosen = _levels(quantiles), model_named(model, flags.options())
    parse_duration(horizon)
    check_format(out)
    refuse_overwriting(out, inputs.sources or ())
    with announcing_compilation():
        fleet = inputs.fleet(cluster)
        refuse_overwriting(out, fleet.sources)
        forecast = forecast_fleet(fleet, horizon, step, chosen)
        with progress("Forecasting") as advance:
            table, details = forecast.tables(levels, advance)
    notes = failure_notes(details, every=every)
    if not details["failure"].has_nulls():
        raise CapcastError(" ".join(notes))
    for note in notes:
        say(note)
    if out:
        write_table(table, out)
    else:
        page = render(table, details, forecast.horizon, chosen.name, results.width, every=every)
        results.print(page, soft_wrap=True)


def _levels(text: str) -> list[float]:
    try:
        levels = sorted({float(level) for level in text.split(",")})
    except ValueError:
        levels = []
    if not (0 < len(levels) <= _MOST_LEVELS and all(0 < level < 1 for level in levels)):
        raise CapcastError(
            f"--quantiles takes up to {_MOST_LEVELS} fractions between 0 and 1, "
            f"such as 0.1,0.5,0.9, not {text!r}"
        )
    return levels
