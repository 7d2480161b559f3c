r"""A user's regex, rewritten as a prefilter: a simpler regex that searches a whole block of undecoded lines.

A prefilter matches in every line that the regex matches, and maybe in others. It is made of byte values, sets of them,
groups, `|` and repeats, which mean the same to every engine. Which characters a set or a letter in either case stands
for is asked of `regex` itself. What can't be said in those terms, such as `\b` or a look-behind, is left out.

A match lies within one line. It may begin with the newline or carriage return before it, and end with the one after it.
"""

import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import groupby
from re import _parser  # type: ignore[attr-defined]  # only ever parses; nothing is run through `re`
from typing import Any, NamedTuple

import regex

# What `regex` reads differently from `re`, or `re` warns of: braces that are no count (fuzzy matching), sets that hold
# brackets or doubled signs, verbose mode and comments. Escapes are blanked out before this is searched.
_DIALECT = re.compile(r"\{(?![0-9]+\}|[0-9]*,[0-9]*\})|\[\^?\]?[^\]]*(?:\[|--|&&|~~|\|\|)|\(\?(?:[a-zA-Z-]*x|#)")
_ESCAPE = re.compile(r"\\.", re.DOTALL)
_CATEGORIES = {"DIGIT": r"\d", "NOT_DIGIT": r"\D", "SPACE": r"\s", "NOT_SPACE": r"\S", "WORD": r"\w", "NOT_WORD": r"\W"}
_ASCII = "".join(map(chr, range(128)))
_HIGH_BYTES = frozenset(range(128, 256))
# Turkish i's, of which `regex` pairs some in one direction only.
_DOTTED_AND_DOTLESS = frozenset("iI\u0130\u0131")
# No letter beyond this has a case.
_CASED_CODE_POINTS = 0x20000
# Compiling has no time limit, and takes longer with each position that a counted repeat is unrolled to.
_MOST_REPEATS = 16
_MOST_REPEATED_SIZE = 64
# A character of one to four bytes takes far longer to compile than four positions.
_WIDE_CHARACTER_SIZE = 16

# An operator and its argument, from `re`'s parser.
_Item = tuple[Any, Any]


class Prefilter(NamedTuple):
    """A prefilter, or a part of one."""

    source: str
    # How many positions it has with its repeats unrolled, which says how long it may take to compile.
    size: int
    # Every match of it holds some of a line's text.
    needs_text: bool
    # The source of each alternative, if it is nothing but a choice of them.
    branches: tuple[str, ...] = ()


_NOTHING = Prefilter("", 0, needs_text=False)
_ANY_TEXT = Prefilter(r"[^\n]*", 1, needs_text=False)
# What may be stripped from a line before it is judged: white space, also beyond ASCII, and a byte-order mark.
_MARGIN = r"[\t\x0b-\r\x1c-\x20\x80-\xff]*"
_LINE_START = Prefilter(rf"[\n\r]{_MARGIN}", 2, needs_text=False)
_LINE_END = Prefilter(rf"{_MARGIN}[\n\r]", 2, needs_text=False)


class _Place(NamedTuple):
    """Where a part stands in its regex."""

    any_case: bool
    # Nothing comes before it, or after it.
    first: bool = False
    last: bool = False


@lru_cache(maxsize=1024)
def prefilter(pattern: str) -> Prefilter | None:
    """None if the regex's syntax is not known to be read as `regex` reads it, or if no line could be ruled out."""
    if _DIALECT.search(_ESCAPE.sub("_", pattern)):
        return None
    try:
        parsed = _parser.parse(pattern)
    except Exception:  # syntax that only `regex` has
        return None
    place = _Place(bool(parsed.state.flags & re.IGNORECASE), first=True, last=True)
    lookarounds = [argument[1] for operator, argument in parsed if operator.name == "ASSERT"]
    try:
        choices = [_sequence(items, place) for items in (parsed, *lookarounds)]
    except (RecursionError, LookupError):  # nested too deeply, or an operator that a later Python has added
        return None
    return next((each for each in choices if each.needs_text), None)


def _sequence(items: Sequence[_Item], place: _Place) -> Prefilter:
    end = len(items) - 1
    parts = [
        _item(operator.name, argument, _Place(place.any_case, place.first and at == 0, place.last and at == end))
        for at, (operator, argument) in enumerate(items)
    ]
    if len(parts := [part for part in parts if part.source]) == 1:
        return parts[0]
    source = "".join(part.source for part in parts)
    return Prefilter(source, sum(part.size for part in parts), any(part.needs_text for part in parts))


def _item(operator: str, argument: Any, place: _Place) -> Prefilter:
    match operator:
        case "LITERAL":
            return _literal(chr(argument), place.any_case)
        case "ANY" | "IN" | "NOT_LITERAL":
            return _one_of(_first_bytes(operator, argument, place.any_case))
        case "SUBPATTERN":
            _, added_flags, _, items = argument
            return _sequence(items, place._replace(any_case=place.any_case or bool(added_flags & re.IGNORECASE)))
        case "ATOMIC_GROUP":
            return _sequence(argument, place)
        case "BRANCH":
            return _either([_sequence(branch, place) for branch in argument[1]])
        case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
            return _repeat(argument[0], argument[1], argument[2], place)
        case "AT" if place.first and argument.name in ("AT_BEGINNING", "AT_BEGINNING_STRING"):
            return _LINE_START
        case "AT" if place.last and argument.name in ("AT_END", "AT_END_STRING"):
            return _LINE_END
        case "AT" | "ASSERT" | "ASSERT_NOT" | "FAILURE":
            return _NOTHING
        case "GROUPREF" | "GROUPREF_EXISTS":
            return _ANY_TEXT
    raise LookupError(operator)


def _either(parts: Sequence[Prefilter]) -> Prefilter:
    if len(parts) == 1:
        return parts[0]
    branches = tuple(part.source for part in parts)
    size, needs_text = sum(part.size for part in parts), all(part.needs_text for part in parts)
    return Prefilter(f"(?:{'|'.join(branches)})", size, needs_text, branches)


def _repeat(least: int, most: int, items: Sequence[_Item], place: _Place) -> Prefilter:
    # At either end of a regex, the optional repetitions rule out no line, and each would be reported as a match.
    at_edge = place.first or place.last
    if at_edge and not least:
        return _NOTHING
    if len(items) == 1 and items[0][0].name in ("ANY", "IN", "NOT_LITERAL"):
        members = _first_bytes(items[0][0].name, items[0][1], place.any_case)
        body = Prefilter(_byte_set(members), 1, needs_text=True)
        exact = not members & _HIGH_BYTES  # or else it counts bytes, of which a character may have several
    else:
        body, exact = _sequence(items, _Place(place.any_case)), True
    if not body.size or not most:
        return _NOTHING
    limit = max(min(_MOST_REPEATS, _MOST_REPEATED_SIZE // body.size), 1)
    least = min(least, limit)
    upper = least if at_edge else most if exact and most <= limit else None
    source = f"(?:{body.source}){{{least},{upper or ''}}}"
    return Prefilter(source, body.size * (upper or least or 1), body.needs_text and least > 0)


def _literal(character: str, any_case: bool) -> Prefilter:
    if character == "\ufffd":  # it stands for any bytes that are not UTF-8
        return _one_of(_HIGH_BYTES)
    forms = sorted(_cases(character)) if any_case else [character]
    narrow = [ord(form) for form in forms if form.isascii()]
    wide = [form.encode(errors="surrogatepass") for form in forms if not form.isascii()]
    parts = [Prefilter(_byte_set(narrow), 1, needs_text=True)] if narrow else []
    return _either(parts + [Prefilter("".join(map(_byte, form)), len(form), needs_text=True) for form in wide])


def _one_of(members: frozenset[int]) -> Prefilter:
    """One character, which begins with one of these bytes."""
    if members & _HIGH_BYTES:
        return Prefilter(_byte_set(members) + r"[\x80-\xbf]{0,3}", _WIDE_CHARACTER_SIZE, needs_text=True)
    return Prefilter(_byte_set(members), 1, needs_text=True)


def _first_bytes(operator: str, argument: Any, any_case: bool) -> frozenset[int]:
    """The ASCII characters of a set, and all high bytes if it may hold any other character."""
    if operator == "ANY":
        return frozenset(range(256))
    source = f"[^\\U{argument:08x}]" if operator == "NOT_LITERAL" else f"[{''.join(_set_members(argument))}]"
    only_ascii = not any_case and re.fullmatch(r"\[(?:\\U000000[0-7].|-)*\]", source)
    return _ascii_members(source, any_case) | (frozenset() if only_ascii else _HIGH_BYTES)


def _set_members(items: Iterable[_Item]) -> Iterator[str]:
    for operator, argument in items:
        match operator.name:
            case "NEGATE":
                yield "^"
            case "LITERAL":
                yield f"\\U{argument:08x}"
            case "RANGE":
                yield f"\\U{argument[0]:08x}-\\U{argument[1]:08x}"
            case "CATEGORY":
                yield _CATEGORIES[argument.name.removeprefix("CATEGORY_")]
            case name:
                raise LookupError(name)


@lru_cache(maxsize=256)
def _ascii_members(source: str, any_case: bool) -> frozenset[int]:
    """Under any of the flags that may be in force, so that those which a group turns off need not be followed."""
    flags = ("", "(?a)", "(?i)", "(?ai)") if any_case else ("", "(?a)")
    return frozenset(ord(found) for flag in flags for found in regex.findall(flag + source, _ASCII))


@lru_cache(maxsize=256)
def _cases(character: str) -> frozenset[str]:
    """All that matches when case is ignored, such as the Kelvin sign for k."""
    found = frozenset(regex.findall(f"(?i)\\U{ord(character):08x}", _cased_characters())) | {character}
    return found | _DOTTED_AND_DOTLESS if found & _DOTTED_AND_DOTLESS else found


@cache
def _cased_characters() -> str:
    every = array("I", range(_CASED_CODE_POINTS)).tobytes().decode("utf-32", "ignore")
    return "".join(regex.findall(r"[\p{Cased}\p{Changes_When_Casemapped}]+", every))


def _byte_set(members: Iterable[int]) -> str:
    """No line holds a newline, and a set can't be empty, so one with nothing else stands for a zero byte."""
    values = sorted(set(members) - {ord("\n")}) or [0]
    if len(values) == 1:
        return _byte(values[0])
    runs = ([value for _, value in run] for _, run in groupby(enumerate(values), lambda pair: pair[1] - pair[0]))
    return "[" + "".join(f"{_byte(run[0])}-{_byte(run[-1])}" for run in runs) + "]"


def _byte(value: int) -> str:
    return f"\\x{value:02x}"
