"""What the spelling of a user's regex says about what they meant by it."""

import re
from functools import lru_cache
from string import ascii_lowercase
from typing import TYPE_CHECKING

from watchtui._core.errors import Ambiguous
from watchtui._core.text.lazy_regex import lazy_regex
from watchtui._core.text.patterns import PIECE, TIME_LIMIT, search

if TYPE_CHECKING:
    from regex import Match

_LOOKAROUND = lazy_regex(r"\(\?<?[=!]")
_STATUS_WORDS = frozenset(
    re.findall(
        r"\w+",
        """trace debug dbg info inf notice note warn warning wrn err error errors severe crit critical alert emerg
        emergency fatal panic ok okay ready done fail failed failure pass passed success successful succeeded complete
        completed finished started running stopped aborted cancelled canceled skip skipped timeout healthy unhealthy
        up down exception""",
    )
)
_WORDS_IN_BRACKETS = lazy_regex(r"\[([\w .:!*]+(?:(?<=[A-Za-z]{3})-[A-Za-z]{3,})*)\]")
_EMPTY_ALTERNATIVE = lazy_regex(r"\A\||\|\Z|\|\||\|\)|[(:)]\|")


def search_lines(pattern: str, text: str, time_limit: float = TIME_LIMIT) -> "Match[str] | None":
    """Search with a user's regex, in which `^` and `$` match at each line. Raises as `search` does."""
    if ("\n" in text or "\r" in text) and (anchored := _with_line_anchors(pattern)):
        if "\r" in text and "\\r" not in pattern and "\r" not in pattern:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        pattern = anchored
    return search(pattern, text, time_limit)


@lru_cache(maxsize=1024)
def _with_line_anchors(pattern: str) -> str | None:
    """None if it has no anchors, or has a lookaround or can match the empty text: `^(?!ok)` is true of any second line.

    Blanks at the end of a line don't count, as they don't in a log.
    """
    anchored = ("^" in pattern or "$" in pattern) and any(piece[0] in "^$" for piece in PIECE.finditer(pattern))
    if not anchored or _LOOKAROUND.search(pattern) or search(pattern, ""):
        return None
    return "(?m)" + PIECE.sub(lambda piece: r"(?=[\x20\t\r]*+$)" if piece[0] == "$" else piece[0], pattern)


def has_empty_alternative(pattern: str) -> bool:
    """As `Started|` has, which any text matches. `(re|)start` and `^(ok|)$` still ask for something."""
    try:
        return bool(_EMPTY_ALTERNATIVE.search(pattern) and search(pattern, "") and search(pattern, "\0"))
    except Ambiguous:
        return False


def word_in_brackets(pattern: str) -> str | None:
    """A character class that reads as a word, such as `[ERROR]` or `[main]`, rather than as a choice of letters."""
    for piece in PIECE.finditer(pattern):
        if not (inside := _WORDS_IN_BRACKETS.fullmatch(piece[0])):
            continue
        before, after = pattern[: piece.start()], pattern[piece.end() :]
        in_both_cases = inside[1].swapcase() != inside[1] and set(inside[1].swapcase()) == set(inside[1])
        if in_both_cases or after.startswith("{1}"):
            continue
        alone = not (re.match(r"[\w+*?{]", after) or re.search(r"(?<!\\)\w\Z", before))
        # A choice of one letter, with nothing to hold it in place, asks for next to nothing.
        is_tag = not before.removeprefix("(?i)") and after[:1] in ("", " ", ":")
        for word in re.findall(r"[^\W\d_]+", inside[1].lower()):
            if word in _STATUS_WORDS and (alone or len(word) > 2):
                return piece[0]
            if alone and _is_word(word, is_tag=is_tag):
                return piece[0]
    return None


def _is_word(letters: str, *, is_tag: bool) -> bool:
    """A choice of letters repeats none, and is often a run of the alphabet, or has only vowels or none."""
    if len(set(letters)) < 2 or letters in ascii_lowercase or letters in ("yn", "ny") or set(letters) <= set("aeiouy"):
        return False
    if is_tag or len(set(letters)) < len(letters):
        return True
    # The letters that stand for log levels, as in `^[EWF]`, or for sizes.
    is_choice = set(letters) <= set("iwef") or set(letters) <= set("kmgtpe")
    return len(letters) > 2 and bool(re.search("[aeiou]", letters)) and not is_choice


def may_be_plain_text(pattern: str) -> bool:
    """It has signs that are special in a regex, but none of the idioms of someone who knows that."""
    return bool(re.search(r"[()\[+?*^$]", pattern)) and not re.search(r"\\|\.[*+]|\(\?|\[\w-\w|^\^|\$\Z|\|", pattern)


def may_be_regex(text: str) -> bool:
    return bool(re.search(r"\w ?\| ?\w|\.[*+]|\\[bdsSw\[(.]|^\^|\w\$\Z|^\(\?i\)|\[\w-\w|\[[A-Z][a-z]\]\w|\ws\?", text))


def seeks_non_ascii(pattern: str) -> bool:
    return not pattern.isascii() or bool(re.search(r"\\(?:[uUNp]|x[89a-fA-F])", pattern))
