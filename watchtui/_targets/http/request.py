"""URLs, requests and replies, and a poll's first request.

They are not httpx's, because importing httpx takes a sixth of a `wait`, and its objects a good part of each poll.
"""

import base64
import re
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

from watchtui import __version__
from watchtui._core.kinds.http import HttpSpec
from watchtui._core.reading import Cause
from watchtui._targets.failures import Unreadable

INVALID_REQUEST = "the method, headers and body don't make a valid HTTP request"

_DEFAULT_HEADERS = {
    "User-Agent": f"watchtui/{__version__}",
    "Accept-Encoding": "gzip",
    "Cache-Control": "no-cache",
}
_USUAL_PORTS = {"http": 80, "https": 443}
_TOKEN = re.compile(r"[-!#$%&'*+.^_`|~0-9a-zA-Z]+")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
# A URL in which there is nothing to encode, resolve or check: most are such.
_PLAIN_URL = re.compile(
    r"(https?)://((?!.*xn--)[a-z][a-z0-9.-]*|127\.0\.0\.[1-9])(?::([1-9][0-9]{0,4}))?"
    r"((?:/(?!\.)[\w.~:@,=+-]*)*)(\?[\w.~=&+,:/-]+)?",
    re.ASCII,
)


class Url(NamedTuple):
    """A URL's parts, as they are sent."""

    scheme: str
    # In ASCII, and without the brackets of an IPv6 address.
    host: str
    # None for the scheme's usual one.
    port: int | None
    path: str
    # With its "?".
    query: str = ""
    # The user and the password, decoded.
    login: tuple[str, str] | None = None

    @property
    def netloc(self) -> str:
        return (f"[{self.host}]" if ":" in self.host else self.host) + (
            f":{self.port}" if self.port is not None else ""
        )

    @property
    def port_number(self) -> int:
        return _USUAL_PORTS[self.scheme] if self.port is None else self.port

    @property
    def shown(self) -> str:
        """Without the login and the query, which may hold tokens."""
        return f"{self.scheme}://{self.netloc}{self.path}"

    @property
    def text(self) -> str:
        """Without the login."""
        return self.shown + self.query


HeaderFields = Sequence[tuple[bytes, bytes]]


class HttpRequest(NamedTuple):
    """A request with all of its headers, which are known to be valid."""

    method: str
    url: Url
    fields: HeaderFields
    content: bytes = b""

    def header(self, name: bytes) -> str | None:
        """`name` is in lower case."""
        return next((value.decode() for key, value in self.fields if key.lower() == name), None)


class ReplyBody(Protocol):
    """A reply's body as it was sent, in pieces. Reading it raises Unreadable."""

    def __aiter__(self) -> AsyncIterator[bytes]: ...

    def has_arrived(self) -> bool:
        """Whether all of it is known to be here, so that reading it can't hang."""

    async def aclose(self) -> None: ...


class HttpResponse(NamedTuple):
    """A reply whose head has been read."""

    status: int
    fields: HeaderFields
    body: ReplyBody
    # A timestamp, or None without TLS.
    certificate_expiry: float | None


def headers_of(fields: HeaderFields) -> dict[str, str]:
    """By their names in lower case. The values of a repeated one are joined."""
    headers: dict[str, str] = {}
    for raw_name, raw_value in fields:
        name, value = raw_name.decode("latin-1").lower(), raw_value.decode(errors="replace").strip()
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return headers


def first_request(spec: HttpSpec, hide: Callable[[str], None], accept: str = "*/*") -> HttpRequest:
    url = parse_url(spec.url.strip())
    if url is None or url.scheme not in ("http", "https"):
        # Neither the URL nor the parser's complaint is quoted: either may hold a piece of a secret.
        raise Unreadable(Cause.UNPREPARED, "the URL is not a valid http:// or https:// URL once it is filled in")
    headers, content = {"Host": url.netloc, **_DEFAULT_HEADERS, "Accept": accept}, _content(spec.body)
    if content is not None and not isinstance(spec.body, str):
        headers["Content-Type"] = "application/json"
    if content or spec.method in ("POST", "PUT", "PATCH"):
        headers["Content-Length"] = str(len(content or b""))
    # The body is sent whole, with its length.
    typed = {name: value for name, value in spec.headers.items() if name.lower() != "transfer-encoding"}
    fields = with_own_headers(headers, typed, url, hide)
    request = HttpRequest(spec.method, url._replace(login=None), fields, content or b"")
    if not _TOKEN.fullmatch(spec.method) or request.header(b"content-length") not in (None, str(len(request.content))):
        raise Unreadable(Cause.UNPREPARED, INVALID_REQUEST)
    return request


def with_own_headers(
    defaults: Mapping[str, str], own: Mapping[str, str], url: Url, hide: Callable[[str], None]
) -> HeaderFields:
    """The defaults, the URL's login, and over them the watch's `own` headers. Credentials are masked from now on."""
    login = {"Authorization": basic_auth(url.login, hide)} if url.login else {}
    by_name = {name.lower(): _field(name, value) for name, value in (*defaults.items(), *login.items(), *own.items())}
    if "authorization" in by_name and (credentials := by_name["authorization"][1].decode()):
        hide(credentials)
        hide(credentials.rpartition(" ")[2])
    return list(by_name.values())


def parse_url(text: str, relative_to: Url | None = None) -> Url | None:
    if plain := _PLAIN_URL.fullmatch(text):
        scheme, host, digits, path, query = plain.groups("")
        port = int(digits) if digits and int(digits) != _USUAL_PORTS[scheme] else None
        return Url(scheme, host, port, path or "/", query) if (port or 0) < 2**16 else None
    return _parsed_by_httpx(text, relative_to)


def _parsed_by_httpx(text: str, relative_to: Url | None) -> Url | None:
    import httpx

    try:
        url = httpx.URL(relative_to.text).join(text) if relative_to else httpx.URL(text)
        if not (url.host and 0 <= (url.port or 0) < 2**16):
            return None
    except (httpx.InvalidURL, ValueError):
        return None
    path, mark, query = url.raw_path.decode().partition("?")
    login = (url.username, url.password) if url.userinfo else None
    return Url(url.scheme, url.raw_host.decode(), url.port, path, mark + query, login)


def basic_auth(login: tuple[str, str], hide: Callable[[str], None]) -> str:
    token = base64.b64encode(":".join(login).encode()).decode()
    hide(token)
    hide(login[1] or login[0])  # a user name with no password is usually a token
    return f"Basic {token}"


def _field(name: str, value: str) -> tuple[bytes, bytes]:
    value = value.strip()
    if not _TOKEN.fullmatch(name):
        raise Unreadable(Cause.UNPREPARED, f'"{name}" can\'t be the name of a header')
    if _CONTROL.search(value):
        raise Unreadable(Cause.UNPREPARED, f"the value of the header {name} holds a line break or a control character")
    return name.encode(), value.encode(errors="replace")


def _content(body: object) -> bytes | None:
    if body is None:
        return None
    if not isinstance(body, str):
        from watchtui._core.text.values import dump_json

        body = dump_json(body)
    return body.encode(errors="replace")
