"""The `http` kind of target: a URL."""

import re
from collections.abc import Mapping
from contextlib import suppress
from types import MappingProxyType
from typing import NamedTuple
from urllib.parse import urlsplit

from watchtui._core.errors import Refusal
from watchtui._core.kinds.kind import Kind
from watchtui._core.kinds.shared import OK_CODES, VERIFY, code_list, literal, socket_path, verification
from watchtui._core.parsing.fields import Fields, data, listed, named, refuse_curly_quotes, switch, text, whole, word
from watchtui._core.parsing.option import Option, Shape
from watchtui._core.text.lazy_regex import lazy_regex
from watchtui._core.text.templates import TOKEN

# Shared by all watches: a copy for each would be a third of its memory.
SUCCESS_CODES = frozenset(range(200, 300))
HEADERS = Option("headers", "'NAME: VALUE'", "An HTTP header.", Shape.PAIRS, singular="header")

_HTTP_TOKEN = lazy_regex(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_URL = lazy_regex(r"[a-z][a-z0-9+.-]*://|https?:/?(?![0-9])|\{(env|secret|hidden)\.", re.IGNORECASE)
_NEARBY_URL = lazy_regex(r"((\[[^\s\]]+\]|[\w.-]+):[0-9]+|localhost|[0-9]+(\.[0-9]+){3})/\S*")
# Any name with a dot could be a folder too, so only the commonest endings make it a host.
_PUBLIC_URL = lazy_regex(r"([\w-]+\.)+(com|org|net|io|dev)/\S*", re.IGNORECASE)


class HttpSpec(NamedTuple):
    """A request, and the statuses that count as an answer."""

    url: str
    method: str = "GET"
    headers: Mapping[str, str] = MappingProxyType({})
    # Text is sent as it is; a mapping or a list is sent as JSON.
    body: object = None
    ok_codes: frozenset[int] = SUCCESS_CODES
    # True, False or the path of a CA file.
    verify: bool | str = True
    # A client certificate: one file that holds the key too, or the certificate's file and the key's.
    cert: tuple[str, ...] = ()
    # The path of a Unix socket to connect to, in place of the URL's host.
    socket: str | None = None
    http2: bool = False


def _parse(fields: Fields) -> HttpSpec:
    return HttpSpec(
        url=fields.need("url", url_of),
        method=fields.get("method", _method, "GET"),
        headers=fields.get("headers", header_fields, {}),
        body=fields.get("body", lambda node: data(node) if isinstance(node, Mapping | list) else text(node)),
        ok_codes=fields.get("ok_codes", _statuses, SUCCESS_CODES),
        verify=fields.get("verify", verification, True),
        cert=fields.get("cert", _cert, ()),
        socket=fields.get("socket", socket_path),
        http2=fields.get("http2", switch, False),
    )


def url_of(node: object, scheme: str = "http") -> str:
    """A URL with this scheme, or with its secure form."""
    url = literal(node)
    if url.startswith(("{env.", "{secret.")):
        return url
    try:
        parts = urlsplit(TOKEN.sub("1", url))
        host, _ = parts.hostname, parts.port
    except ValueError:
        hint = "; in a password, write / ? # [ ] as %2F %3F %23 %5B %5D" if "@" in url else ""
        raise Refusal(f"the URL's host or port is not valid{hint}") from None
    if parts.scheme not in (scheme, f"{scheme}s"):
        raise Refusal(f"a URL must start with {scheme}:// or {scheme}s://")
    if not host or re.search(r"\s", host) or not url.isprintable():
        raise Refusal("the URL's host or port is not valid")
    return url


def _method(node: object) -> str:
    if not _HTTP_TOKEN.fullmatch(method := word(node).upper()):
        raise Refusal(f'"{method}" is not an HTTP method')
    return method


def _header(node: object) -> str:
    refuse_curly_quotes(node)
    return text(node)


def header_fields(node: object) -> dict[str, str]:
    headers = {name.strip(): value.strip() for name, value in named(_header)(node).items()}
    for name, value in headers.items():
        if not _HTTP_TOKEN.fullmatch(name):
            raise Refusal("a header's name may hold only letters, digits and dashes")
        if re.search(r"[\r\n]", value):
            raise Refusal(f"the value of {name} has a line break")
    return headers


def _cert(node: object) -> tuple[str, ...]:
    if len(paths := listed(word)(node)) not in (1, 2):
        raise Refusal("give one file that holds the certificate and its key, or a list of the two files")
    return paths


def _statuses(node: object) -> frozenset[int]:
    statuses: set[int] = set()
    for code in code_list(node):
        first = whole(code.replace("xx", "00"), 100, 599)
        statuses.update(range(first, first + (100 if code.endswith("xx") else 1)))
    return frozenset(statuses)


def describe_url(url: str) -> str:
    return re.sub(r"^(http|ws)s?://([^/?#]*@)?", "", url, flags=re.IGNORECASE).partition("?")[0].rstrip("/")


def host_of(url: str) -> str:
    with suppress(ValueError):  # it may be a URL only once its secrets are filled in
        return urlsplit(url).hostname or ""
    return ""


def _with_scheme(typed: str) -> str:
    if "://" in typed or _URL.match(typed) or TOKEN.match(typed):
        return typed
    return ("http://" if _NEARBY_URL.fullmatch(typed + "/") else "https://") + typed


KIND = Kind(
    name="http",
    noun="a URL",
    metavar="URL",
    help="Watch a URL.",
    example="https://app.example.com/health",
    spec=HttpSpec,
    parse=_parse,
    describe=lambda spec: describe_url(spec.url),
    reader="watchtui._targets.http.target:HttpTarget",
    host=lambda spec: "localhost" if spec.socket else host_of(spec.url),
    main_key="url",
    options=(
        Option("method", "METHOD", "The HTTP method (default GET).", placeholder="GET"),
        HEADERS,
        Option("body", "TEXT", "The HTTP request's body."),
        OK_CODES._replace(placeholder="200, 3xx"),
        VERIFY,
        Option("cert", "FILE", "A client certificate; again for its key.", Shape.MANY),
        Option("socket", "PATH", "Send the HTTP request over this Unix socket."),
        Option("http2", "true|false", "Speak HTTP/2, also without TLS.", placeholder="false"),
    ),
    facts=("status", "headers", "elapsed", "cert_days"),
    until="ready()",
    every=5,
    recognises=lambda typed: _URL.match(typed) or _NEARBY_URL.fullmatch(typed) or _PUBLIC_URL.fullmatch(typed),
    normalise=_with_scheme,
    side_effect=lambda spec: None if spec.method in ("GET", "HEAD") else f"A {spec.method} may change something",
)
