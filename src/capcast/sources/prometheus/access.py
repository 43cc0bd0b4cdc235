"""What a server needs to let us in: credentials, headers, parameters and certificates."""

import os
import re
import ssl
from base64 import b64encode
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import quote_plus

from capcast.core.errors import CapcastError, unreadable
from capcast.settings.reading import ReadOptions
from capcast.sources.locations import is_url
from capcast.sources.prometheus.address import Address

# Thanos and VictoriaMetrics would otherwise answer in part, and the latter at shifted times.
WHOLE_AND_EXACT = {"partial_response": "false", "deny_partial_response": "1", "nocache": "1"}
_VARIABLES = ("CAPCAST_TOKEN", "CAPCAST_USER", "CAPCAST_PASSWORD")
_HEADER = re.compile(r"\s*([\w!#$%&'*+.^`|~-]+)\s*:[ \t]*([ -~]*?)[ \t]*", re.ASCII)


@dataclass(frozen=True, repr=False)
class Access:
    headers: dict[str, str]
    parameters: dict[str, str]
    tls: ssl.SSLContext
    secrets: tuple[str, ...]
    withheld: str  # why credentials in the environment were not used, if they were not

    @classmethod
    def of(cls, address: Address, options: ReadOptions) -> Self:
        headers = dict(_headers(options.header))
        given = {**address.parameters, **dict(map(_parameter, options.param))}
        secrets = [*headers.values(), *given.values(), *map(quote_plus, given.values())]
        variables = {name: os.environ[name] for name in _VARIABLES if os.environ.get(name)}
        if withheld := _reason_to_withhold(address, options) if variables else "":
            variables = {}
        if "authorization" not in headers and (
            login := _login(address, options, variables, withheld)
        ):
            headers["authorization"], secret = login
            secrets.append(secret)
        secrets.append(headers.get("authorization", "").rpartition(" ")[2])
        longest_first = sorted(filter(None, secrets), key=len, reverse=True)
        parameters = {name: value for name, value in (WHOLE_AND_EXACT | given).items() if value}
        return cls(headers, parameters, _tls(address, options), (*longest_first,), withheld)

    def redact(self, text: str) -> str:
        """A server's words without the secrets that it may have echoed."""
        for secret in self.secrets:
            # Blanking a `1` or a `5m` inside other words would only garble the message.
            edge = r"\b" if len(secret) < 4 and secret.isalnum() else ""
            text = re.sub(edge + re.escape(secret) + edge, "***", text)
        return text


def _parameter(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (equals and name.strip()):
        raise CapcastError("--param: write it as NAME=VALUE")
    return name.strip(), value


def _reason_to_withhold(address: Address, options: ReadOptions) -> str:
    """The environment's credentials are for one server, which the user must have chosen."""
    if chosen := os.environ.get("CAPCAST_SERVER"):
        if not is_url(chosen):
            raise CapcastError("CAPCAST_SERVER: write it as https://HOST")
        if Address.of(chosen).origin == address.origin:
            return ""
        cause = "CAPCAST_SERVER names another server"
    elif options.withhold_credentials:
        cause = "this is not the only server, or a capcast.toml that was found named it"
    elif address.origin[0] == "http" and not address.is_loopback:
        cause = "plain http would expose them"
    else:
        return ""
    return (
        f"the credentials in the environment were not sent, because {cause}; to send them here, "
        f"set CAPCAST_SERVER={address.base}"
    )


def _login(
    address: Address, options: ReadOptions, variables: dict[str, str], withheld: str
) -> tuple[str, str] | None:
    """The Authorization header and the secret in it. Options win over the environment."""
    user = options.user or address.user
    basic = user or options.password_file or address.password
    if basic and options.token_file:
        raise CapcastError("give either --token-file or a user and password, not both")
    if not basic and (token := _secret(options.token_file) or variables.get("CAPCAST_TOKEN")):
        token = token.strip().removeprefix("Bearer ")
        if not re.fullmatch("[!-~]+", token):
            where = options.token_file or "CAPCAST_TOKEN"
            raise CapcastError(f"{where}: must hold the token alone, on one line")
        return f"Bearer {token}", token

    user = user or variables.get("CAPCAST_USER", "")
    password = (
        address.password or _secret(options.password_file) or variables.get("CAPCAST_PASSWORD")
    )
    if not (user or password):
        return None
    if not (user and password):
        raise CapcastError(
            withheld
            or "basic auth needs a user (--user or CAPCAST_USER) and a password "
            "(--password-file or CAPCAST_PASSWORD)"
        )
    return f"Basic {b64encode(os.fsencode(f'{user}:{password}')).decode()}", password


def _secret(file: str | Path | None) -> str:
    if file is None:
        return ""
    if secret := _text_of(file).rstrip("\r\n"):
        return secret
    raise CapcastError(f"{file}: is empty")


def _text_of(file: str | Path) -> str:
    try:
        return Path(file).read_text(encoding="utf-8-sig", errors="surrogateescape")
    except OSError as error:
        raise unreadable(file, error) from None


def _headers(texts: Iterable[str]) -> Iterator[tuple[str, str]]:
    for text in texts:
        from_file = text.startswith("@")
        for line in _text_of(text[1:]).splitlines() if from_file else [text]:
            if header := _HEADER.fullmatch(line):
                yield header[1].lower(), header[2]
            elif line.strip():
                where = text[1:] if from_file else "--header"
                raise CapcastError(
                    f"{where}: write each header as 'Name: value' on one line, in ASCII"
                )


def _tls(address: Address, options: ReadOptions) -> ssl.SSLContext:
    if address.base.startswith("http:"):
        if options.ca_file or options.client_cert:
            raise CapcastError(f"{address.base}: a certificate needs an https:// address")
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # unused, and quick to make
    try:
        context = ssl.create_default_context(cafile=options.ca_file)
    except OSError as error:
        cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise CapcastError(f"{options.ca_file}: cannot be used as a CA: {cause}") from None
    try:
        if options.client_cert:
            context.load_cert_chain(options.client_cert, password="")  # never prompt
    except OSError:
        raise CapcastError(
            f"{options.client_cert}: must be a readable PEM file with a certificate and its "
            "unencrypted key"
        ) from None
    return context
