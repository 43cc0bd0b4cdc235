"""sysstat in all its forms. They are one format because /var/log/sa holds the same days in two."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath

from capcast.core.history import History
from capcast.settings.reading import ReadOptions
from capcast.sources.files import File, Format
from capcast.sources.tools.cells import with_plain_spaces
from capcast.sources.tools.documents import is_json_with
from capcast.sources.tools.pieces import assemble
from capcast.sources.tools.sysstat import sadf
from capcast.sources.tools.sysstat.banners import BANNER
from capcast.sources.tools.sysstat.binary import Recording, read_recording, utc_offset
from capcast.sources.tools.sysstat.sadf_json import read_json
from capcast.sources.tools.sysstat.sections import Activity, series_in
lazy from capcast.sources.tools.sysstat.sar import read_reports  # loads Numba

_MAGIC = (b"\x96\xd5", b"\xd5\x96")
_SAR_HEADER = re.compile(r"^\d\d:\d\d:\d\d(?: [AP]M)? +(?:CPU +%us|kbmemfree )", re.MULTILINE)


def _form(file: File) -> str | None:
    if file.data.startswith(_MAGIC):
        return "binary"
    start = with_plain_spaces(file.utf8[:8192]).decode(errors="ignore")
    if BANNER.search(start) or _SAR_HEADER.search(start):
        return "sar"
    if sadf.HEADER.search(start):
        return "database"
    return "json" if is_json_with(file, r'"sysstat"\s*:\s*\{') else None


def _read(files: Sequence[File], options: ReadOptions) -> History:
    notes: list[str] = []
    series, dropped = series_in(_sections(files, options, notes))
    return assemble(series, files, options, notes + dropped)


def _sections(files: Sequence[File], options: ReadOptions, notes: list[str]) -> Iterator[Activity]:
    by_form = defaultdict(list)
    for file in files:
        by_form[_form(file)].append(file)
    recordings = [read_recording(file) for file in by_form["binary"]]
    for recording in recordings:
        notes += recording.notes
        yield from recording.sections
    for file in by_form["database"]:
        sections, damage = sadf.read_database(file.name, file.utf8)
        notes += damage
        yield from sections
    for file in by_form["json"]:
        yield from read_json(file)
    if reports := _not_recorded(by_form["sar"], recordings):
        sections, damage = read_reports(reports, options.date_order)
        notes += damage
        yield from sections if options.timezone else _in_utc(sections, recordings)


def _not_recorded(reports: list[File], recordings: list[Recording]) -> list[File]:
    """The sarDD files whose saDD, which says the same and more, was not read in full."""
    read = {_day(r.file, "sa") for r in recordings if r.sections and not r.notes}
    return [file for file in reports if _day(file, "sar") not in read]


def _day(file: File, prefix: str) -> PurePath:
    path = PurePath(file.name)
    return path.parent / ("day" + path.name.partition(".")[0].removeprefix(prefix))


def _in_utc(sections: list[Activity], recordings: list[Recording]) -> list[Activity]:
    """Put a host's text reports on the clock of its binary files, by the oldest of those."""
    newest_first = sorted(
        (recording for recording in recordings if recording.sections),
        key=lambda recording: -min(s.times.min(initial=2**62) for s in recording.sections),
    )
    oldest = {recording.sections[0].host: recording for recording in newest_first}
    offsets = {host: utc_offset(recording) for host, recording in oldest.items()}
    return [
        replace(s, times=s.times - offsets[s.host], zone="UTC") if s.host in offsets else s
        for s in sections
    ]


SYSSTAT = Format("sysstat", lambda file: _form(file) is not None, _read)
