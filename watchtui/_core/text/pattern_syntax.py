"""What the spelling of a user's regex says about what they meant by it."""

import re

from watchtui._core.text.lazy_regex import lazy_regex
from watchtui._core.text.patterns import PIECE, search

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
_WORDS_IN_BRACKETS = lazy_regex(r"\[([A-Za-z_ .:!*]+(?:(?<=[A-Za-z]{3})-[A-Za-z]{3,})*)\]")


def with_line_anchors(pattern: str) -> str:
    """The regex with `^` and `$` matching at each line.

    One that has a lookaround or can match the empty text is left alone: `^(?!ok)` would be true of any second line.
    """
    anchored = ("^" in pattern or "$" in pattern) and any(piece[0] in "^$" for piece in PIECE.finditer(pattern))
    if not anchored or _LOOKAROUND.search(pattern) or search(pattern, ""):
        return pattern
    return "(?m)" + PIECE.sub(lambda piece: r"\r?$" if piece[0] == "$" else piece[0], pattern)


def status_in_brackets(pattern: str) -> str | None:
    """A character class that spells a log level or a status, such as `[ERROR]` or `[ OK ]`."""
    for found, words, alone in _classes(pattern):
        if any(word in _STATUS_WORDS and (alone or len(word) > 2) for word in words):
            return found
    return None


def word_in_brackets(pattern: str) -> str | None:
    """A character class that reads as a word, such as `[main]`, rather than as a choice of letters."""
    return next((found for found, words, alone in _classes(pattern) if alone and any(map(_is_word, words))), None)


def _classes(pattern: str) -> list[tuple[str, list[str], bool]]:
    """Each class that holds only words: its text, its words, and whether it stands apart from letters and repeats."""
    found = []
    for piece in PIECE.finditer(pattern):
        if inside := _WORDS_IN_BRACKETS.fullmatch(piece[0]):
            joined = re.match(r"[\w+*?{]", pattern[piece.end() :]) or re.search(
                r"(?<!\\)\w\Z", pattern[: piece.start()]
            )
            case_pairs = all(letter.swapcase() in inside[1] for letter in inside[1])
            words = [] if case_pairs else re.findall("[a-z]+", inside[1].lower())
            found.append((piece[0], words, not joined))
    return found


def _is_word(letters: str) -> bool:
    """A choice of letters repeats none, and is often in the order of the alphabet or has no vowel."""
    if len(letters) < 3:
        return False
    pronounceable = bool(re.search("[aeiou]", letters) and re.search("[^aeiou]", letters))
    return len(set(letters)) < len(letters) or (pronounceable and list(letters) != sorted(letters))


def may_be_plain_text(pattern: str) -> bool:
    """It has signs that are special in a regex, but none of the idioms of someone who knows that."""
    return bool(re.search(r"[()\[+?*^$]", pattern)) and not re.search(r"\\|\.[*+]|\(\?|\[\w-\w|^\^|\$\Z|\|", pattern)


def may_be_regex(text: str) -> bool:
    return bool(re.search(r"\w\|\w|\.[*+]|\\[dsw\[(.]|^\^|\w\$\Z|^\(\?i\)", text))


def seeks_non_ascii(pattern: str) -> bool:
    return not pattern.isascii() or bool(re.search(r"\\(?:[uUNp]|x[89a-fA-F])", pattern))
