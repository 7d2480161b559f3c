"""Finding secrets in text: known ones however they are escaped, and others by where they stand."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain

from watchtui._core.kinds.connection_string import passwords_in
from watchtui._core.text.lazy_regex import lazy_regex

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
_LETTERS = lazy_regex("[A-Za-z0-9]+")
_BACKSLASHES = r"(?:\\|%(?:25)?5[Cc]){0,32}"
_OTHER_SPELLINGS = {
    "&": "&amp;",
    "<": "&lt;",
    ">": "&gt;",
    '"': "&quot;",
    "'": "&apos;",
    " ": r"\+|%2b",
    "\n": "n",
    "\r": "r",
    "\t": "t",
}
_FRAGMENT_LENGTH = 4
# With more fragments than this, it is quicker to take the text apart than to search it for each.
_FEW_FRAGMENTS = 200


def credentials_in(text: str) -> Iterator[Span]:
    """The passwords of URLs and connection strings, and what follows `Authorization:`."""
    found: list[re.Match[str] | None] = []
    if "@" in text:
        found += [*_IN_URL.finditer(text), _IN_WHOLE_URL.match(text)]
    if "uthorization" in text or "UTHORIZATION" in text:
        found += _IN_AUTHORIZATION.finditer(text)
    return chain((match.span(match.lastindex or 0) for match in found if match), passwords_in(text))


def replace_spans(text: str, spans: Iterable[Span], change: Callable[[str], str], upto: int) -> str:
    """The text before `upto`, with each span changed whole. Spans that overlap count as one."""
    merged: list[list[int]] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], end)
        elif start < upto:
            merged.append([start, end])
    pieces, done = [], 0
    for start, end in merged:
        pieces += [text[done:start], change(text[start:end])]
        done = end
    return "".join([*pieces, text[done:upto]])


class SecretSearch:
    """Known secrets. A search costs about the same whether there are ten or ten thousand."""

    def __init__(self) -> None:
        self.longest = 0
        self._known: set[str] = set()
        # A fragment is a few of a secret's letters and digits, which no escaping changes.
        self._by_fragment: dict[str, list[_Secret]] = {}

    def __contains__(self, value: str) -> bool:
        return value in self._known

    def add(self, value: str) -> None:
        if value not in self._known:
            rarest = min(
                _fragments(value[-200:]), key=lambda fragment: len(self._by_fragment.get(fragment, ())), default=""
            )
            self._by_fragment.setdefault(rarest, []).append(_Secret(value))
            self._known.add(value)
            self.longest = max(self.longest, len(value))

    def spans(self, text: str) -> Iterator[Span]:
        fragments: Iterable[str]
        if len(self._by_fragment) <= _FEW_FRAGMENTS:
            fragments = [
                fragment for fragment in list(self._by_fragment) if fragment in text
            ]  # a copy, as another thread may add one
        else:
            fragments = {fragment for fragment in chain([""], _fragments(text)) if fragment in self._by_fragment}
        for secret in (secret for fragment in fragments for secret in self._by_fragment[fragment]):
            yield from secret.spans(text)


def _fragments(text: str) -> Iterator[str]:
    runs = dict.fromkeys(_LETTERS.findall(text))
    return (run[start : start + _FRAGMENT_LENGTH] for run in runs for start in range(len(run) - _FRAGMENT_LENGTH + 1))


class _Secret:
    """One known secret, with a regex for its escaped spellings that is compiled when first needed."""

    def __init__(self, value: str) -> None:
        self._value = value
        self._letters = max(_LETTERS.findall(value), key=len, default="")

    def spans(self, text: str) -> Iterable[Span]:
        return (match.span() for match in self._pattern.finditer(text)) if self._letters in text else ()

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        escaped = re.sub("[^A-Za-z0-9]", lambda found: _any_spelling(found[0]), self._value)
        return re.compile(f"{escaped}|{re.escape(self._value)}")


def _any_spelling(character: str) -> str:
    """A regex for the character: as it is, or as JSON, a shell, a URL or HTML has it, or several of them in turn."""
    if character == "\\":  # it takes all the backslashes in a row, which is why the escapes below need none
        return rf"{_BACKSLASHES}+(?i:u005c)?"
    code = ord(character)
    escapes = [
        _BACKSLASHES.join(f"u{unit}" for unit in re.findall("....", character.encode("utf-16-be", "replace").hex())),
        "".join(f"%(?:25)?{octet:02x}" for octet in character.encode(errors="replace")),
        f"&#0?{code};|&#x0?{code:x};|x{code:02x}",
    ]
    escapes += [_OTHER_SPELLINGS[character]] if character in _OTHER_SPELLINGS else []
    return rf"{_BACKSLASHES}(?:(?i:{'|'.join(escapes)})|{re.escape(character)})"
