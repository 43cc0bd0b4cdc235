"""Check a command's files, and read its history aloud."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from capcast.api.reading import read_fleet
from capcast.cli.console import heed_ctrl_c, progress, say
from capcast.core.time.durations import SECOND
from capcast.report.export.files import PAGE_FORMATS, TABLE_FORMATS, check_format
from capcast.report.terminal.history import staleness, summary
from capcast.runtime.atomic import refuse_overwriting
from capcast.runtime.fleet import Fleet
from capcast.settings.reading import HistorySpec
from capcast.sources.locations import refuse_within_store

MOST_NOTES = 20


def prepare(spec: HistorySpec, formats: tuple[str, ...] = TABLE_FORMATS) -> None:
    """Refuse a faulty output before the work, and let Ctrl-C end the work wherever it waits."""
    heed_ctrl_c()
    for name, path in spec.outputs.items():
        check_format(path, PAGE_FORMATS if name == "report" else formats)
    protect(spec, spec.inputs)


def protect(spec: HistorySpec, inputs: Sequence[str | Path]) -> None:
    for path in spec.outputs.values():
        refuse_overwriting(path, inputs)
        refuse_within_store(path)


def read_aloud(spec: HistorySpec) -> Fleet:
    """Read the sources, and say what was understood."""
    with progress("Reading") as advance:
        fleet = read_fleet(replace(spec, read=replace(spec.read, progress=advance)))
    say(summary(fleet), *fleet.notes[:MOST_NOTES])
    if len(fleet.notes) > MOST_NOTES:
        say(f"... and {len(fleet.notes) - MOST_NOTES:,} more notes like these.")
    if warning := staleness(fleet, now=int(time.time()) * SECOND):
        say(warning)
    protect(spec, fleet.sources)
    return fleet
