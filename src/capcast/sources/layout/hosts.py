"""Hosts for the files that name none, from the files' own names."""

import re
from collections.abc import Collection, Sequence
from pathlib import PurePath

import polars as pl

from capcast.core.history import History
from capcast.sources.files import stem
from capcast.sources.tables.table import SHEET

_DATE_AT_END = r"(^|[-_. ]+)20\d\d([-_.][01]\d([-_.][0-3]\d)?|[01]\d[0-3]\d)([-_T ][-_\d ]+)?$"
_TELLING_SHARE = 0.15  # of a series' samples


def hosts_of(files: Collection[str], samples: pl.LazyFrame) -> dict[str, str]:
    """Files that differ only in a date, a folder or a sheet are of one host, unless they clash.

    `samples` has `file`, `series`, `time` and `value`, and is read only if two names are alike.
    """
    for naming in (undated, _sheet_or_stem, _with_folder, _with_path, str):
        hosts = {file: naming(file) for file in files}
        if len(set(hosts.values())) == len(hosts) or not _clash(hosts, samples):
            break
    return hosts


def kept_apart(parts: Sequence[History]) -> list[History]:
    """As `hosts_of`, for tables with different columns, whose hosts were named one by one."""
    firsts = []
    for part in parts:
        own = set(part.series["host"].unique())
        firsts.append({undated(file): file for file in part.sources[::-1] if undated(file) in own})
    names = [name for named in firsts for name in named]
    if len(set(names)) == len(names):
        return list(parts)
    samples = pl.concat(
        part.to_frame()
        .lazy()
        .filter(pl.col("host").is_in(list(named)))
        .select(
            "value",
            file=pl.col("host").replace(named),
            series="metric",
            time=pl.col("time").dt.epoch("us"),
        )
        for part, named in zip(parts, firsts, strict=True)
    )
    hosts = hosts_of([file for named in firsts for file in named.values()], samples)
    return [
        part.renamed(pl.col("host").replace({name: hosts[file] for name, file in named.items()}))
        for part, named in zip(parts, firsts, strict=True)
    ]


def undated(file: str) -> str:
    path = file.partition(SHEET)[0]
    return re.sub(_DATE_AT_END, "", stem(path)) or PurePath(path).parent.name or "host"


def _sheet_or_stem(file: str) -> str:
    return file.partition(SHEET)[2] or stem(file)


def _with_folder(file: str) -> str:
    return f"{PurePath(file).parent.name}/{undated(file)}".lstrip("/")


def _with_path(file: str) -> str:
    return str(PurePath(file.partition(SHEET)[0]).parent / undated(file))


def _clash(hosts: dict[str, str], samples: pl.LazyFrame) -> bool:
    """Whether a host's files disagree about the same times, or take turns over one period.

    Exports that differ only in the date of their name may overlap at other times, and be one host.
    """
    numbers = {name: number for number, name in enumerate(hosts.values())}
    places = {file: _with_path(file) + file.partition(SHEET)[2] for file in hosts}
    file, place, series = pl.col("file"), pl.col("place"), ["host", "series"]
    rows = samples.with_columns(
        host=file.replace_strict({name: numbers[host] for name, host in hosts.items()}),
        place=file.replace_strict(places, return_dtype=pl.Categorical),
    )
    rows = rows.drop_nulls("time").unique([*series, "time", "value"]).sort(*series, "time", "file")
    follows = pl.all_horizontal(pl.col(series) == pl.col(series).shift())
    rows = rows.with_columns(
        disagrees=follows & (file != file.shift()) & (pl.col("time").diff() == 0),
        returns=follows & (place != place.shift()) & ~pl.struct(*series, place).is_first_distinct(),
    )
    shares = rows.group_by(series).agg(share=(pl.col("disagrees") | pl.col("returns")).mean())
    return shares.select((pl.col("share") > _TELLING_SHARE).any()).collect().item()
