"""`--report`, as every command that has it takes it."""

import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from capcast.cli.console import say

if TYPE_CHECKING:
    from capcast.report.data import ReportData

ReportFile = Annotated[
    Path | None, Option("--report", metavar="FILE.html", help="Also write a page to send on.")
]

_SECRETS = ("--header", "--param", "--user")
_URL_SECRETS = re.compile(r"(?<=://).*@|\?.*", re.S)  # the user and password, and the parameters
_OUTPUTS = ("--report", "--out", "--decisions-out")


def check_report(path: Path | None, *inputs: str | Path | None) -> None:
    from capcast.report.export.files import PAGE_FORMATS, check_format
    from capcast.runtime.atomic import refuse_overwriting

    check_format(path, PAGE_FORMATS)
    refuse_overwriting(path, inputs)


def write_report(data: ReportData, path: Path) -> None:
    from capcast.report.html import write_page

    write_page(data, path, command=shlex.join(["capcast", *shareable(sys.argv[1:])]))
    say(f"Report: {path}")


def shareable(arguments: list[str]) -> Iterator[str]:
    """The arguments without the names of the outputs, and without what may be a credential."""
    remaining = iter(arguments)
    for word in remaining:
        option, has_value, _ = word.partition("=")
        if option in (*_SECRETS, *_OUTPUTS):
            if not has_value:
                next(remaining, None)
            yield from (option, "HIDDEN") if option in _SECRETS else ()
        else:
            yield _URL_SECRETS.sub("", word) if "://" in word else word
