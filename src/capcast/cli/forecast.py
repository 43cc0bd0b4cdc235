"""`capcast forecast`."""

lazy from capcast.api.forecasting import forecast_fleet
lazy from capcast.cli.console import announcing_compilation, progress, results, say
lazy from capcast.cli.inputs import prepare, read_aloud
lazy from capcast.core.errors import CapcastError
lazy from capcast.report.export.files import write_table
lazy from capcast.report.terminal.forecast import failure_notes, render
lazy from capcast.settings.forecast import ForecastSpec


def command(spec: ForecastSpec) -> None:
    """Forecast each series' peak use in every step, as quantiles.

    Example: capcast forecast usage.csv --horizon 30d --model linear --window 14d
    """
    prepare(spec)
    with announcing_compilation():
        forecast = forecast_fleet(read_aloud(spec), spec)
        with progress("Forecasting") as advance:
            table, details = forecast.tables(spec.quantiles, advance)
    notes = failure_notes(details, every=spec.list_all)
    if not details["failure"].has_nulls():
        raise CapcastError(" ".join(notes))
    say(*notes)
    if spec.out:
        write_table(table, spec.out)
    horizon, model = forecast.horizon, forecast.model.name
    page = render(table, details, horizon, model, results.width, every=spec.list_all)
    results.print(page, soft_wrap=True)
