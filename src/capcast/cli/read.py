"""`capcast read`."""

lazy from capcast.cli.console import results, say
lazy from capcast.cli.inputs import prepare, read_aloud
lazy from capcast.report.export.files import write_table
lazy from capcast.report.terminal.history import overview
lazy from capcast.settings.reading import ReadSpec
lazy from capcast.sources.store.layout import check_store
lazy from capcast.sources.store.writing import append


def command(spec: ReadSpec) -> None:
    """Show what capcast understands of your history, or convert it.

    Example: capcast read examples/fleet.csv --host 'db-*' --out db.parquet
    """
    prepare(spec)
    out, store = spec.out, spec.append
    if store:
        check_store(store)
    history = read_aloud(spec).whole()
    if out:
        write_table(history.to_frame(facts=True), out)
    if store:
        say(f"Added {append(history, store):,} new samples to {store}.")
    if not out and not store:
        for line in overview(history, results.width):
            results.print(line, soft_wrap=True)
