"""The host of each row: named by a column, or else by the file."""

import re
from pathlib import PurePath

import polars as pl

from capcast.sources.files import stem
from capcast.sources.layout.roles import Roles
from capcast.sources.tables import names
from capcast.sources.tables.table import SHEET, Table

_DATE_AT_END = r"(^|[-_. ]+)20\d\d([-_.][01]\d([-_.][0-3]\d)?|[01]\d[0-3]\d)([-_T ][-_\d ]+)?$"


def hosts_of(table: Table, roles: Roles) -> pl.Series:
    """Files that differ only in a date, a folder or a sheet are of one host, unless they clash."""
    if roles.host:
        return names.tidy(table.frame[roles.host]).alias("host")
    files = table.origins["file"]
    listed = files.unique().to_list()
    for naming in NAMINGS:
        hosts = {file: naming(file) for file in listed}
        named = files.replace_strict(hosts, return_dtype=pl.String).alias("host")
        if len(set(hosts.values())) == len(hosts) or not _clash(table, roles, named):
            break
    return named


def undated(file: str) -> str:
    path = file.partition(SHEET)[0]
    return re.sub(_DATE_AT_END, "", stem(path)) or PurePath(path).parent.name or "host"


def _sheet_or_stem(file: str) -> str:
    return file.partition(SHEET)[2] or stem(file)


def _with_folder(file: str) -> str:
    return f"{PurePath(file).parent.name}/{undated(file)}".lstrip("/")


NAMINGS = (undated, _sheet_or_stem, _with_folder, str)
"""Ways to name a host after its file, each telling more files apart than the last."""


def _clash(table: Table, roles: Roles, hosts: pl.Series) -> bool:
    """Whether different files often give one series different values at one time."""
    rows = table.frame.with_columns(hosts.alias("\0host"), table.origins["file"].alias("\0file"))
    moment = ["\0host", *roles.keys, *roles.when]
    told = min(rows.n_unique([*moment, *roles.measures]), rows.n_unique([*moment, "\0file"]))
    return told > 1.2 * rows.n_unique(moment)
