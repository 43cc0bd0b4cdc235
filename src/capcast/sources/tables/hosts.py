"""The host of each row: named by a column, or else by the file."""

import re
from collections import Counter
from pathlib import PurePath

import polars as pl

from capcast.sources.files import stem
from capcast.sources.tables import names
from capcast.sources.tables.roles import Roles
from capcast.sources.tables.table import Table

_DATE_AT_END = r"(^|[-_. ]+)(19|20)\d\d([-_.]?\d\d){1,2}([-_T ][-_\d ]+)?$"


def hosts_of(table: Table, roles: Roles) -> pl.Series:
    if roles.host:
        return names.tidy(table.frame[roles.host]).alias("host")
    files = table.origins["file"].cast(pl.String)
    hosts = _named_by(files.unique().to_list())
    if len(set(hosts.values())) < len(hosts) and _disagree(table, roles, files.replace(hosts)):
        hosts = {file: f"{PurePath(file).parent.name}/{stem(file)}".lstrip("/") for file in hosts}
    return files.replace(hosts).alias("host")


def _named_by(files: list[str]) -> dict[str, str]:
    """Files that differ only in a date, such as `web-2026-03-04.csv`, are of one host."""
    stems = {file: file.partition(", sheet ")[2] or stem(file) for file in files}
    undated = {
        file: re.sub(_DATE_AT_END, "", name) or PurePath(file).parent.name or "host"
        for file, name in stems.items()
    }
    shared = Counter(undated.values())
    return {file: undated[file] if shared[undated[file]] > 1 else stems[file] for file in files}


def _disagree(table: Table, roles: Roles, hosts: pl.Series) -> bool:
    """Whether files of one name, in different folders, tell of different values at one time."""
    rows = table.frame.with_columns(hosts.alias("\0host"))
    when = [column for column in ("\0host", *roles.keys, roles.time, roles.time_of_day) if column]
    return rows.n_unique([*when, *roles.measures]) > 1.2 * rows.n_unique(when)
