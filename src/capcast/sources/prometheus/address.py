"""A server's URL, taken apart so that its secrets stay out of what is shown."""

import re
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import parse_qsl, unquote, urlsplit

from capcast.core.errors import CapcastError

_API_PATH = re.compile(r"/api/v1(/query(_range)?)?$")
_LOOPBACK = re.compile(r"localhost|127(\.\d+){1,3}|::1")
_PAGE_PATH = re.compile(r"/(graph|query|vmui)$")
_RANGE_PARAMETERS = ("query", "start", "end", "step", "time")


@dataclass(frozen=True)
class Address:
    base: str  # scheme, host, port and path prefix
    user: str = field(repr=False)
    password: str = field(repr=False)
    parameters: dict[str, str] = field(repr=False)

    @property
    def origin(self) -> tuple[str, str | None, int]:
        parts = urlsplit(self.base)
        return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)

    @property
    def is_loopback(self) -> bool:
        return bool(_LOOPBACK.fullmatch(self.origin[1] or ""))

    @classmethod
    def of(cls, url: str) -> Self:
        """Read the address of a server, of its API, or of the page that a browser shows."""
        try:
            parts = urlsplit(url.strip())
            # An `@` further on ends a password whose `/`, `?` or `#` cut the host short.
            readable = (
                parts.hostname and parts.port != 0 and url.count("@") == parts.netloc.count("@")
            )
        except ValueError:
            readable = False
        if not readable:
            raise CapcastError(
                "the server's address cannot be read; write it as http://HOST:9090, and give any "
                "password through CAPCAST_PASSWORD"
            )
        path, is_page = _PAGE_PATH.subn("", _API_PATH.sub("", parts.path.rstrip("/")))
        base = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"
        parameters = {} if is_page else dict(parse_qsl(parts.query))
        if any(name in parameters for name in _RANGE_PARAMETERS):
            raise CapcastError(
                f"{base}: give just this address, and the query as --query NAME=PROMQL"
            )
        return cls(base, unquote(parts.username or ""), unquote(parts.password or ""), parameters)
