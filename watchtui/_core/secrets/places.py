"""Finding secrets that nobody has named, by where they stand in a text."""

import re
from collections.abc import Iterator
from itertools import chain

from watchtui._core.kinds.connection_string import passwords_in
from watchtui._core.text.lazy_regex import lazy_regex
from watchtui._core.text.secret_names import holds_secret, is_switch, names_secret

Span = tuple[int, int]

# In each of these, the group that matched is the secret.
_IN_URL = lazy_regex(
    r"""://(?: [^/\s:"\\]{0,256}+ : (?![0-9]+[?\#]) ([^/\s"\\]+) @
             | ([\w-]{20,}+) :? @ )  # a long name on its own is a token""",
    re.VERBOSE,
)
# Where the URL is the whole text, its password may hold spaces and quotes too.
_IN_WHOLE_URL = lazy_regex(r"\s*https?://[^/\s:]*:(?![0-9]+(?:[?#]|\s))([^/\r\n]+)@[^/\s\"]*(?:/\S*)?\s*\Z", re.I)
_IN_AUTHORIZATION = lazy_regex(
    r"""authorization [\\"']{0,4} [ ]?[:=][ ]{0,4} [\\"'\[]{0,4}
        (?: (?:bearer|basic|token) [ ]++ ([^\s"'\\]+)
          | (?:[a-z-]{1,20} [ ])? (?=[^\s"'\\]{0,64}[0-9]) ([^\s"'\\]{8,}) )  # with no digit, it is likely prose""",
    re.VERBOSE | re.IGNORECASE,
)
# As `set -x`, `ps` and `env` print them. A word in capitals is the placeholder of a usage text.
_ECHOED_NAMES = ("-password=", "-token=", "PASSWORD=", "_TOKEN=", "_SECRET=", "API_KEY=", "SECRET_ACCESS_KEY=")
_ECHOED = lazy_regex(rf"""(?:{"|".join(_ECHOED_NAMES)})(?![A-Z_]+\b)([A-Za-z0-9][^\s"'\\]*+)""")
_IN_QUERY = lazy_regex(r"""[?&]([\w.-]{1,64}+)=(?![(\[\\.])([^&#\s"']++)""")
_SIGNATURE = lazy_regex(r"(?:.*[-_])?(?:sig|signature|jwt)|auth|pwd", re.IGNORECASE)
# Under the names `key` and `code`, a shorter value is more likely the name of a thing.
_SHORTEST_BARE_KEY = 20
_FORM_NAME = lazy_regex(r"(?:\A|(?<=[&;,=]))([\w.-]{1,64}+)=")
_FORM_VALUE = lazy_regex(r".{1,4096}?(?=[&;,][\w.-]{1,64}=|[&;]?$)", re.MULTILINE)
_IN_JSON = lazy_regex(r'"([\w.-]{1,64}+)"\s*+:\s*+"((?:[^"\\]|\\.)++)"')
_SECRET_HEADER = lazy_regex(r"authorization|\bauth\b|cookie|token|secret|password|(api|[-_])key", re.IGNORECASE)
_SHORTEST_IN_ANY_HEADER = 6


def credentials_in(text: str) -> Iterator[Span]:
    """What is a secret in any text, a target's too, such as a URL's password and what follows `Authorization:`."""
    found: list[re.Match[str] | None] = []
    if "@" in text:
        found += [*_IN_URL.finditer(text), _IN_WHOLE_URL.match(text)]
    if "uthorization" in text or "UTHORIZATION" in text:
        found += _IN_AUTHORIZATION.finditer(text)
    return chain((match.span(match.lastindex or 0) for match in found if match), passwords_in(text))


def echoed_in(text: str) -> Iterator[Span]:
    """The secrets of a command line or an environment that a target has printed."""
    if "=" in text and any(name in text for name in _ECHOED_NAMES):
        yield from (found.span(1) for found in _ECHOED.finditer(text) if not is_switch(found[1].rstrip(";,.)")))


def in_query(text: str) -> Iterator[Span]:
    """Such as `?token=X`. This is for typed text only: a reply's signed link may be just what the user waits for."""
    for found in _IN_QUERY.finditer(text) if "?" in text else ():
        name, value = found.groups()
        unnamed = name in ("key", "code") and len(value) >= _SHORTEST_BARE_KEY
        if holds_secret(name, value) or unnamed or (_SIGNATURE.fullmatch(name) and not is_switch(value)):
            yield found.span(2)


def in_fields(text: str) -> Iterator[Span]:
    """The secret fields of JSON, of a form, and of lists such as `user=me,password=X`."""
    yield from (found.span(2) for found in _IN_JSON.finditer(text) if holds_secret(found[1], found[2]))
    end = 0
    for name in _FORM_NAME.finditer(text):
        value = name.start() >= end and names_secret(name[1]) and _FORM_VALUE.match(text, name.end())
        if value and holds_secret(name[1], value[0]):
            yield value.span()
            end = value.end()


def is_secret_header(name: str, value: str) -> bool:
    if name.lower().endswith(("authorization", "cookie")) or names_secret(name):
        return not is_switch(value)
    return len(value) >= _SHORTEST_IN_ANY_HEADER and bool(_SECRET_HEADER.search(name))
