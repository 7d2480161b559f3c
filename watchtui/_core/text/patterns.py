"""Users' regexes. They run on `regex`, which lets go of the GIL and takes a time limit; `re` does neither."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from watchtui._core.errors import Ambiguous, Refusal
from watchtui._core.text.lazy_regex import lazy_regex

if TYPE_CHECKING:
    from regex import Match, Pattern

TIME_LIMIT = 2.0
MAX_LENGTH = 10_000
MAX_UNROLLED = 100_000

# An escape, a character class, a comment, a counted repeat, or any other single character.
PIECE = lazy_regex(
    r"\\.|\[\^?\]?(?:\\.|\[:\w+:\]|[^\]\\])*+\]|\(\?\#[^)]*\)|\{(?P<least>[0-9\s]*+)(?:,[0-9\s]*+)?\}|\S", re.DOTALL
)


class Overrun(Ambiguous):
    """A search ran out of time."""

    def __init__(self) -> None:
        super().__init__("a regex overran its time limit; simplify it, and avoid nested repeats and a leading .*")


@lru_cache(maxsize=1024)
def compile_pattern(source: str) -> "Pattern[str]":
    import regex

    if len(source) > MAX_LENGTH:
        raise Refusal(f"the regex is longer than {MAX_LENGTH:,} characters; shorten it")
    if _unrolled_size(source) > MAX_UNROLLED:
        raise Refusal("the regex's repeats are too large or too deeply nested; use smaller counts, or * in their place")
    try:
        return regex.compile(source, cache_pattern=False)
    except regex.error as error:
        hint = "a regex is not a glob: write .* for any text" if source.startswith("*") else None
        hint = hint or r"to match one of ( ) [ ] { } * + ? \ itself, put a backslash before it"
        raise Refusal(f"bad regex: {error}; {hint}") from None
    except Exception:  # Its parser also fails with RecursionError, KeyError, ValueError and more.
        raise Refusal("bad regex: it can't be compiled; check its flags and how deeply it is nested") from None


def is_valid(source: str) -> bool:
    try:
        compile_pattern(source)
    except Refusal:
        return False
    return True


def _unrolled_size(source: str) -> int:
    """Compiling copies a repeat's body once for each repetition that it requires, and has no time limit."""
    groups = [0]
    last = 0
    for piece in PIECE.finditer(source):
        if piece[0] == "(":
            groups.append(0)
            last = 0
        elif piece[0] == ")" and len(groups) > 1:
            last = groups.pop()
            groups[-1] += last
        elif piece[0] == "+" or piece["least"] is not None:
            digits = "1" if piece[0] == "+" else "".join(piece["least"].split()).lstrip("0")
            copies = last * int(digits[:12] or 0)
            groups[-1] += copies
            last += copies
        else:
            last = 1
            groups[-1] += 1
    return sum(groups)


def search(source: str, text: str, time_limit: float = TIME_LIMIT) -> "Match[str] | None":
    """The first match in `text`. Raises `Overrun`, which is `Ambiguous`, when the time limit is reached."""
    try:
        return compile_pattern(source).search(text, concurrent=True, timeout=time_limit)
    except (TimeoutError, MemoryError):
        raise Overrun from None
