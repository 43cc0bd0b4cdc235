"""`--report`, as every command that has it takes it."""

import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from capcast.cli.console import say
lazy from capcast.report.data import ReportData
lazy from capcast.report.html import write_page

_SECRETS = ("--header", "--param", "--user")
_URL_SECRETS = re.compile(r"(?<=://).*@|\?.*", re.S)  # the user and password, and the parameters
_OUTPUTS = ("--report", "--out", "--decisions-out")


def write_report(data: ReportData, path: Path) -> None:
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
