"""The saved JSON reply to a Prometheus query."""

from collections.abc import Sequence
from dataclasses import replace

from capcast.core.history import History
from capcast.settings.reading import ReadOptions
from capcast.sources.files import File, Format
from capcast.sources.layout.hosts import undated
from capcast.sources.notes import no_samples
from capcast.sources.prometheus.matrix import TimeSeries, parse_reply
from capcast.sources.prometheus.naming import to_history
from capcast.sources.tools.documents import documents, is_json_with

_MARKS = r'"(?:resultType|errorType)"\s*:|"metric"\s*:\s*\{|"values"\s*:\s*\[\s*\[\s*\d{9}'


def _read(files: Sequence[File], options: ReadOptions) -> History:
    series, notes = [], []
    for file in files:
        for document in documents(file):
            is_series = isinstance(document, dict) and "metric" in document
            reply = parse_reply([document] if is_series else document, file.name)
            series += [_named(one, file) for one in reply.series]
            notes += [f"{file.name}: {warning}" for warning in reply.warnings]
    if not series:
        raise no_samples(files, [*notes, "the query matched nothing, or gave only NaN or infinity"])
    return replace(to_history(series), sources=tuple(f.name for f in files), notes=tuple(notes))


def _named(series: TimeSeries, file: File) -> TimeSeries:
    """An expression's result has lost its metric's name, so it takes the file's."""
    return replace(series, labels={"__name__": undated(file.name), **series.labels})


PROMETHEUS = Format("Prometheus JSON", lambda file: is_json_with(file, _MARKS), _read)
