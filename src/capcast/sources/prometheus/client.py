"""One range query over HTTP, with retries, and with errors that say what to do."""

import re
import time
from typing import Any

import httpx

from capcast.core.errors import CapcastError
from capcast.core.time.durations import SECOND
from capcast.sources.prometheus.access import WHOLE_AND_EXACT, Access
from capcast.sources.prometheus.address import Address
from capcast.sources.prometheus.matrix import Reply, parse_reply

PAUSES = (0.5, 1.0, 2.0, 4.0)  # seconds before each retry
_LONGEST_PAUSE = 30.0
_MOST_REDIRECTS = 5
_TIMEOUT = httpx.Timeout(150, connect=10)  # a server gives up on a query after two minutes
_TOO_LARGE = re.compile(  # as Prometheus, Thanos, Mimir and VictoriaMetrics say it
    r"too many (samples|points)|cannot (select|process) more|exceed(ed|s) (the )?(max|limit)"
    r"|limit \S+ violated|not enough memory|time ?series exceeds|more than \d+ time ?series"
    r"|timed out|(timeout|deadline) exceeded|exceeded the timeout|cannot complete .* in \d"
)
_LONGEST_ERROR = 400  # characters
_CURES = {
    401: "give a token (CAPCAST_TOKEN), a user and password (CAPCAST_USER, CAPCAST_PASSWORD) or a "
    "tenant (--header 'X-Scope-OrgID: NAME')",
    403: "check that these credentials may query it",
    404: "check the address and its path prefix, such as /prometheus for Mimir",
}


class QueryTooLarge(CapcastError):
    """The server may answer if it is asked for less at a time."""


class _TransientError(CapcastError):
    """A failure that may be over after a pause."""

    def __init__(self, message: str, retry_after: str = "") -> None:
        super().__init__(message)
        self.pause = min(float(retry_after), _LONGEST_PAUSE) if retry_after.isdecimal() else 0.0


class Client:
    """Threads may share one."""

    def __init__(self, address: Address, access: Access) -> None:
        self.base = base = address.base
        self._access, self._parameters = access, access.parameters
        self._method = "POST"
        self._has_answered = False
        try:
            self._endpoint = httpx.URL(f"{base}/api/v1/query_range")
            self._http = httpx.Client(
                headers=access.headers,
                verify=access.tls,
                timeout=_TIMEOUT,
                trust_env=not address.is_loopback,  # which no proxy can reach
            )
        except httpx.InvalidURL, ImportError, ValueError:
            raise CapcastError(
                f"{base}: cannot be used; check it, and that any proxy in the environment "
                "(HTTPS_PROXY, ALL_PROXY) is an http:// or https:// address"
            ) from None

    def close(self) -> None:
        self._http.close()

    def query_range(self, query: str, steps: range, subject: str) -> Reply:
        """`subject` names the query in messages."""
        seconds = {"start": steps[0], "end": steps[-1], "step": steps.step}
        form = {"query": query} | {name: str(at // SECOND) for name, at in seconds.items()}
        pauses = iter(PAUSES)
        while True:
            try:
                return self._reply(self._send(form), subject, len(steps))
            except _TransientError as failure:
                if (pause := next(pauses, None)) is None:
                    raise CapcastError(f"{failure} (tried {len(PAUSES) + 1} times)") from None
                time.sleep(max(pause, failure.pause))

    def _send(self, form: dict[str, str]) -> httpx.Response:
        url = self._endpoint
        for _ in range(_MOST_REDIRECTS):
            response = self._request(url, (sent := self._parameters) | form)
            if refused := _refused_parameters(response, sent):
                self._parameters = {name: sent[name] for name in sent.keys() - refused}
                return self._send(form)
            if response.next_request is None:
                return response
            url = response.next_request.url.copy_with(query=None, fragment=None, userinfo=b"")
            if (url.scheme, url.netloc) != (self._endpoint.scheme, self._endpoint.netloc):
                raise CapcastError(
                    f"{self.base}: redirects to {self._access.redact(str(url))}, which is not "
                    "followed; if that is the server, give its address, and if it is a login "
                    "page, give a token"
                )
        raise CapcastError(f"{self.base}: redirects in a circle; check the address")

    def _request(self, url: httpx.URL, form: dict[str, str]) -> httpx.Response:
        try:
            if self._method == "POST":
                response = self._http.post(url, data=form)
                if response.status_code != httpx.codes.METHOD_NOT_ALLOWED:
                    return response
                self._method = "GET"  # all that some proxies let through
            return self._http.get(url, params=form)
        except (httpx.RequestError, UnicodeError) as error:
            raise self._unreachable(error) from None

    def _unreachable(self, error: Exception) -> CapcastError:
        cause = self._access.redact(str(error) or type(error).__name__)
        message = f"{self.base}: gave no answer: {cause}"
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            return CapcastError(
                f"{message}; if a private CA signed its certificate, pass --ca-file"
            )
        if isinstance(error, httpx.ReadTimeout) and self._has_answered:
            return QueryTooLarge(message)
        broke_off = isinstance(error, httpx.ReadError | httpx.RemoteProtocolError)
        if self._has_answered or (broke_off and "SSL" not in cause):
            return _TransientError(message)
        return CapcastError(f"{message}; check the address, and whether it takes http or https")

    def _reply(self, response: httpx.Response, subject: str, steps: int) -> Reply:
        self._has_answered = True
        document = _json_object(response)
        if response.is_success and document.get("status") == "success":
            reply = parse_reply(document, self.base)
            return Reply(reply.series, tuple(map(self._access.redact, reply.warnings)))

        status = response.status_code
        if response.is_success and "error" not in document:
            raise CapcastError(
                f"{self.base}: answered with something other than Prometheus's JSON, perhaps a "
                "login page; check the address, its path prefix and your credentials"
            )
        words = self._words(response, document)
        message = f"{self.base}: {subject} failed with HTTP {status}: {_shortened(words)}"
        if (status == httpx.codes.GATEWAY_TIMEOUT and steps > 1) or (
            status != httpx.codes.TOO_MANY_REQUESTS and _TOO_LARGE.search(words)
        ):
            raise QueryTooLarge(message)
        if status in (401, 403) and self._access.withheld:
            raise CapcastError(f"{message}; {self._access.withheld}")
        if status == httpx.codes.TOO_MANY_REQUESTS or response.is_server_error:
            raise _TransientError(message, response.headers.get("retry-after", ""))
        raise CapcastError(f"{message}; {_CURES[status]}" if status in _CURES else message)

    def _words(self, response: httpx.Response, document: dict[str, Any]) -> str:
        """The server's own account of a failure, unless that is a whole web page."""
        text = str(document.get("error") or response.text).strip()
        if not text or text.startswith("<"):
            text = httpx.codes.get_reason_phrase(response.status_code)
        return " ".join(self._access.redact(text).split())


def _shortened(words: str) -> str:
    """VictoriaMetrics repeats the whole query first, and gives the cause last."""
    if len(words) <= _LONGEST_ERROR:
        return words
    return f"{words[: _LONGEST_ERROR // 4]} ... {words[-_LONGEST_ERROR * 3 // 4 :]}"


def _refused_parameters(response: httpx.Response, sent: dict[str, str]) -> set[str]:
    """Those of capcast's own that Google's managed service complains of."""
    if response.status_code != httpx.codes.BAD_REQUEST or "Unknown name" not in response.text:
        return set()
    return sent.keys() & WHOLE_AND_EXACT.keys()


def _json_object(response: httpx.Response) -> dict[str, Any]:
    try:
        document = response.json()
    except RecursionError, ValueError:
        return {}
    return document if isinstance(document, dict) else {}
