"""A template, its data, its styles and its scripts, put together in one file."""

import gzip
import json
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from capcast.core.wording import counted
from capcast.report.export.files import Document, to_json
from capcast.report.figures.panel import Panel
from capcast.report.text import clauses, full_date, listed, opening, percent, printable, quantity
from capcast.report.words import resource_name

_STYLES = ("base", "layout", "tables", "actions", "charts", "print")
_SCRIPTS = ("data", "legend", "charts", "details", "listing", "sliders", "main")


@dataclass(frozen=True, eq=False)
class Page:
    template: str
    context: Mapping[str, Any]
    panels: Mapping[str, Panel]
    data: Mapping[str, Any] = field(default_factory=dict)  # what the scripts ask for by name

    def render(self, document: Document, command: str | None) -> str:
        document = json.loads(to_json(document))
        figures = {f"figure-{name}": panel.spec() for name, panel in self.panels.items()}
        blocks = {"document": document, **self.data, **figures}
        script = _joined("scripts/{}.js", _SCRIPTS)
        plotly = files("plotly").joinpath("package_data/plotly.min.js").read_text("utf-8")
        template = _templates().get_template(self.template)
        return template.render(
            **self.context,
            document=document,
            command=command,
            panels=self.panels,
            blocks={name: _packed(block) for name, block in blocks.items()},
            styles=Markup(_joined("styles/{}.css", _STYLES)),
            script=Markup(script),
            plotly=Markup(plotly),
            allowed_scripts=Markup(f"{_fingerprint(script)} {_fingerprint(plotly)}"),
        )


def _packed(block: Any) -> Markup:
    """Gzip keeps a large fleet small, and in base64 no name can close a tag."""
    text = json.dumps(block, allow_nan=False, separators=(",", ":"))
    return Markup(b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode())


def _fingerprint(script: str) -> str:
    """The page's policy runs only scripts with these hashes, and forbids every request."""
    return f"'sha256-{b64encode(sha256(script.encode()).digest()).decode()}'"


def _joined(pattern: str, names: tuple[str, ...]) -> str:
    return "\n".join(
        files(__package__).joinpath(pattern.format(n)).read_text("utf-8") for n in names
    )


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    templates.filters |= {
        "counted": counted,
        "date": full_date,
        "listed": listed,
        "moment": lambda text: f"{full_date(at := datetime.fromisoformat(text))}, {at:%H:%M %Z}",
        "number": "{:,}".format,
        "opening": opening,
        "over_numbers": ">{}".format,
        "percent": percent,
        "quantity": quantity,
        "resource": resource_name,
    }
    templates.globals["clauses"] = clauses
    return templates
