"""Reading a `curl` command, as a manual gives it or a browser copies it, into the keys of an `http` target."""

import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import quote_plus

from watchtui._core.errors import Refusal
from watchtui._core.kinds import KINDS
from watchtui._ui.form.shell_words import shell_words

_CURL = re.compile(r"\s*curl(\.exe)?\s")
_LONGEST = 200_000

_SHORT = {
    "X": "request",
    "H": "header",
    "d": "data",
    "b": "cookie",
    "u": "user",
    "A": "user-agent",
    "e": "referer",
    "E": "cert",
    "m": "max-time",
    "o": "output",
    "w": "write-out",
    "k": "insecure",
    "I": "head",
    "G": "get",
    "s": "silent",
    "S": "show-error",
    "f": "fail",
    "L": "location",
    "v": "verbose",
    "i": "include",
    "g": "globoff",
    "N": "no-buffer",
    "#": "progress-bar",
}
_AS_KEY = {"request": "method", "cacert": "verify", "unix-socket": "socket", "max-time": "poll_timeout"}
_AS_HEADER = {"user-agent": "User-Agent", "referer": "Referer"}
_SWITCHES = {
    "insecure": ("verify", "false"),
    "head": ("method", "HEAD"),
    "http2": ("http2", "true"),
    "http2-prior-knowledge": ("http2", "true"),
}
_DATA = ("data", "data-ascii", "data-binary", "data-raw", "data-urlencode", "json")
# These say how curl prints or retries, which is the watch's own business.
_IGNORED_WITH_VALUE = ("output", "write-out", "connect-timeout", "retry", "retry-delay", "retry-max-time")
_IGNORED = (
    *("silent", "show-error", "fail", "fail-with-body", "location", "verbose", "include", "globoff", "no-buffer"),
    *("progress-bar", "no-progress-meter", "compressed", "http1.1", "basic", "retry-connrefused", "retry-all-errors"),
)
_WITH_VALUE = (
    *(*_AS_KEY, *_AS_HEADER, *_DATA, *_IGNORED_WITH_VALUE),
    *("url", "header", "cookie", "user", "oauth2-bearer", "cert", "key"),
)
# The first four are about one connection. With the last two, every poll would get an empty 304.
_DROPPED_HEADERS = ("accept-encoding", "connection", "content-length", "te", "if-none-match", "if-modified-since")


@dataclass(slots=True)
class CurlRequest:
    """What a curl command would send."""

    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    # By the key of each further field, its texts.
    texts: dict[str, list[str]] = field(default_factory=dict)

    def header_named(self, name: str) -> str:
        """The name as it is spelled among the headers, if it is there."""
        return next((own for own in self.headers if own.lower() == name.lower()), name)


def is_curl(text: str) -> bool:
    return bool(_CURL.match(text))


def read_curl(command: str) -> CurlRequest:
    """Raises Refusal if an `http` target would not send the same request. No refusal quotes a value."""
    if len(command) > _LONGEST:
        raise Refusal(f"it is longer than the limit of {_LONGEST:,} characters")
    given = list(_options(shell_words(command)[1:]))
    urls = [value for name, value in given if name == "url"]
    if len(urls) != 1:
        raise Refusal("it has several URLs" if urls else "it has no URL")
    has_scheme = "://" in urls[0] or urls[0].startswith("{env.")
    request = CurlRequest(KINDS["http"].normalise(urls[0] if has_scheme else f"http://{urls[0]}"))
    for name, value in given:
        _apply(request, name, value)
    if files := [value for wanted in ("cert", "key") for name, value in given if name == wanted]:
        request.texts["cert"] = files
    _add_data(request, given)
    return request


def _options(words: list[str]) -> Iterator[tuple[str, str]]:
    """Each option's long name and its value. A bare word is a `url`."""
    rest = iter(words)

    def value_of(flag: str) -> str:
        if (value := next(rest, None)) is None:
            raise Refusal(f"{flag} has no value")
        return value

    for word in rest:
        if word.startswith("--"):
            if (name := word[2:]) not in (*_WITH_VALUE, *_SWITCHES, *_IGNORED, "get"):
                raise Refusal(f"an http target has nothing like {word.partition('=')[0][:40]}")
            yield name, value_of(word) if name in _WITH_VALUE else ""
        elif word.startswith("-"):
            for end, letter in enumerate(word[1:], 2):
                if letter not in _SHORT:
                    raise Refusal(f"an http target has nothing like -{letter}")
                if _SHORT[letter] in _WITH_VALUE:
                    yield _SHORT[letter], word[end:] or value_of(f"-{letter}")
                    break
                yield _SHORT[letter], ""
        else:
            yield "url", word


def _apply(request: CurlRequest, name: str, value: str) -> None:
    if name in _AS_KEY:
        request.texts[_AS_KEY[name]] = [value]
    elif name in _SWITCHES:
        key, text = _SWITCHES[name]
        request.texts[key] = [text]
    elif name in _AS_HEADER:
        _add_header(request, _AS_HEADER[name], value)
    elif name == "header":
        if value.startswith("@"):
            raise Refusal("it reads its headers from a file")
        header, colon, text = value.partition(":")
        if text.strip() or not colon:  # "Name:" takes a header away, and "Name;" sends an empty one
            _add_header(request, header.strip().removesuffix(";"), text.strip())
    elif name == "cookie":
        if "=" not in value:
            raise Refusal("it reads its cookies from a file")
        _add_header(request, "Cookie", value)
    elif name == "oauth2-bearer":
        _add_header(request, "Authorization", f"Bearer {value}")
    elif name == "user":
        if ":" not in value or "{env." in value:
            raise Refusal("its login is not written out as USER:PASSWORD")
        _add_header(request, "Authorization", "Basic " + base64.b64encode(value.encode(errors="replace")).decode())


def _add_header(request: CurlRequest, name: str, value: str) -> None:
    if name.lower() in _DROPPED_HEADERS:
        return
    if (name := request.header_named(name)) in request.headers:
        value = request.headers[name] + ("; " if name.lower() == "cookie" else ", ") + value
    request.headers[name] = value


def _add_data(request: CurlRequest, given: list[tuple[str, str]]) -> None:
    if not (parts := [_data(name, value) for name, value in given if name in _DATA]):
        return
    names = {name for name, _ in given}
    if "get" in names:
        request.url += ("&" if "?" in request.url else "?") + "&".join(parts)
        return
    request.texts.setdefault("method", ["POST"])
    request.texts["body"] = [("" if "json" in names else "&").join(parts)]
    content_type = "application/json" if "json" in names else "application/x-www-form-urlencoded"
    request.headers.setdefault(request.header_named("Content-Type"), content_type)
    if "json" in names:
        request.headers.setdefault(request.header_named("Accept"), content_type)


def _data(option: str, value: str) -> str:
    name, equals, content = value.partition("=")
    encodes = option == "data-urlencode"
    if option != "data-raw" and ("@" in name if encodes else value.startswith("@")):
        raise Refusal("it reads its body from a file")
    if not encodes:
        return value
    if "{env." in value:
        raise Refusal("it URL-encodes a variable")
    encoded = quote_plus(content if equals else name, errors="replace")
    return f"{name}={encoded}" if equals and name else encoded
