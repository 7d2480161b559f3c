"""Finding known secrets in text, however they are escaped."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain

from watchtui._core.secrets.places import Span
from watchtui._core.text.lazy_regex import lazy_regex

# A secret that is shorter is found only as a whole word, since it is a part of too many others.
SHORT = 6

# What may stand before a word: no letter, or one that ends an escape, a colour code or an option such as -p.
_WORD_START = lazy_regex(
    r"(?<!\w)|(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2})|(?<=\\u[0-9A-Fa-f]{4})|(?<=[\s'\"]-[A-Za-z])"
    r"|(?<=\x1b\[[mK])|(?<=[\[;][0-9]m)|(?<=[\[;][0-9]{2}m)"
)
_LETTERS = lazy_regex("[A-Za-z0-9]+")
_BACKSLASHES = r"(?:\\|%(?:25)?5[Cc]){0,32}"
_OTHER_SPELLINGS = {
    "&": "&amp;",
    "<": "&lt;",
    ">": "&gt;",
    '"': "&quot;",
    "'": r"""&apos;|'\\?"'\\?"'|'\\+''""",
    " ": r"\+|%2b",
    "\n": "n",
    "\r": "r",
    "\t": "t",
}
_FRAGMENT_LENGTH = 4
# With more fragments than this, it is quicker to take the text apart than to search it for each.
_FEW_FRAGMENTS = 200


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
            whole = value if _LETTERS.fullmatch(value) else ""
            rarest = min(_fragments(value[-200:]), key=lambda each: len(self._by_fragment.get(each, ())), default=whole)
            self._by_fragment.setdefault(rarest, []).append(_Secret(value))
            self._known.add(value)
            self.longest = max(self.longest, len(value))

    def spans(self, text: str) -> Iterator[Span]:
        fragments: Iterable[str]
        if len(self._by_fragment) <= _FEW_FRAGMENTS:
            # A copy, as another thread may add one.
            fragments = [fragment for fragment in list(self._by_fragment) if fragment in text]
        else:
            endings = (run[-length:] for run in set(_LETTERS.findall(text)) for length in range(1, _FRAGMENT_LENGTH))
            fragments = {each for each in chain([""], _fragments(text), endings) if each in self._by_fragment}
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
        if self._letters not in text:
            return ()
        spans = (match.span() for match in self._pattern.finditer(text))
        if len(self._value) >= SHORT or not self._value[0].isalnum():
            return spans
        return (span for span in spans if _WORD_START.match(text, span[0]))

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        escaped = re.sub("[^A-Za-z0-9]", lambda found: _any_spelling(found[0]), self._value)
        word_end = r"(?!\w)" if len(self._value) < SHORT and self._value[-1].isalnum() else ""
        return re.compile(f"(?:{escaped}|{re.escape(self._value)}){word_end}")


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
