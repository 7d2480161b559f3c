"""Builds a poll's first request from its spec, and parses URLs."""

import base64
import re
from collections.abc import Callable

import httpx

from watchtui import __version__
from watchtui._core.kinds.http import HttpSpec
from watchtui._core.reading import Cause
from watchtui._targets.failures import Unreadable

_DEFAULT_HEADERS = {"User-Agent": f"watchtui/{__version__}", "Accept": "*/*", "Accept-Encoding": "gzip"}
_HEADER_NAME = re.compile(r"[-!#$%&'*+.^_`|~0-9a-zA-Z]+")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


def first_request(spec: HttpSpec, hide: Callable[[str], None]) -> httpx.Request:
    url = parse_url(spec.url.strip())
    if url is None or url.scheme not in ("http", "https"):
        # Neither the URL nor the parser's complaint is quoted: either may hold a piece of a secret.
        raise Unreadable(Cause.UNPREPARED, "the URL is not a valid http:// or https:// URL once it is filled in")
    headers = httpx.Headers(_DEFAULT_HEADERS, encoding="utf-8")
    if url.userinfo:
        headers["Authorization"] = basic_auth(url, hide)
        url = url.copy_with(userinfo=b"")
    content = _content(spec.body)
    if content is not None and not isinstance(spec.body, str):
        headers["Content-Type"] = "application/json"
    headers.update([_header(name, value) for name, value in spec.headers.items()])
    if credentials := headers.get("Authorization"):
        hide(credentials)
        hide(credentials.rpartition(" ")[2])
    return httpx.Request(spec.method, url, headers=headers, content=content)


def display_url(url: httpx.URL) -> str:
    """The URL without its login and query, which may hold tokens."""
    return str(url.copy_with(userinfo=b"", query=None, fragment=None))


def port_of(url: httpx.URL) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


def parse_url(text: str, relative_to: httpx.URL | None = None) -> httpx.URL | None:
    try:
        url = relative_to.join(text) if relative_to else httpx.URL(text)
        return url if url.host and 0 <= (url.port or 0) < 2**16 else None
    except (httpx.InvalidURL, ValueError):
        return None


def basic_auth(url: httpx.URL, hide: Callable[[str], None]) -> str:
    token = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
    hide(token)
    hide(url.password or url.username)  # a user name with no password is usually a token
    return f"Basic {token}"


def _header(name: str, value: str) -> tuple[bytes, bytes]:
    value = value.strip()
    if not _HEADER_NAME.fullmatch(name):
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
