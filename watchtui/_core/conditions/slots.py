"""Putting variables into a condition. It is read into tokens first, so that a value is only ever one literal."""

import re

from watchtui._core.conditions.spelling import exact_body, unescape
from watchtui._core.text.lazy_regex import lazy_regex
from watchtui._core.text.slots import VARIABLE, Pieces, Slot, Values, split, split_regex

_TOKEN = lazy_regex(
    rf"""{VARIABLE.pattern}
       | (?P<space>\s+|\#[^\n]*)
       | [rRuU]?(?P<quote>"{{3}}|'{{3}}|["'])(?P<body>(?:\\.|[^\\])*?)(?:(?P=quote)|(?P<unclosed>\\?\Z))
       | \w+ | [<>]=? | .""",
    re.VERBOSE | re.DOTALL,
)
_NUMBER = lazy_regex(r"-?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_ORDERINGS = ("<", "<=", ">", ">=")


def split_condition(template: str, values: Values) -> Pieces:
    pieces: Pieces = []
    tokens = list(_TOKEN.finditer(template))
    words = ["", "", *(token[0] for token in tokens if not token["space"]), ""]
    # For each open bracket, the word before it and whether a comma has come since.
    brackets = [("", False)]
    place = 1
    for token in tokens:
        place += not token["space"]
        is_regex = ("matches", True) in brackets
        if token[1] in values and is_regex:
            pieces += _quoted(split_regex(token[0], values))
        elif token[1] in values:
            is_number = _NUMBER.fullmatch(values[token[1]]) and _needs_number(*words[place - 2 : place + 2])
            pieces += split(token[0], values) if is_number else _quoted(split(token[0], values))
        elif token["quote"] and token["unclosed"] is None:
            inside = (split_regex if is_regex else split)(unescape(token["body"]), values)
            pieces += _quoted(inside) if len(inside) > 1 else [token[0]]
        else:
            pieces.append(token[0])
        if token[0] in ("(", "["):
            brackets.append((words[place - 1], False))
        elif token[0] in (")", "]") and len(brackets) > 1:
            brackets.pop()
        elif token[0] == ",":
            brackets[-1] = (brackets[-1][0], True)
    return pieces


def _needs_number(second_last: str, last: str, _: str, following: str) -> bool:
    """Elsewhere a value is text, which equals a number that it spells but keeps 4.10 apart from 4.1."""
    is_index = last == "[" and second_last != "in" and bool(re.fullmatch(r"\w+|\]", second_last))
    return is_index or last in _ORDERINGS or following in _ORDERINGS


def _quoted(pieces: Pieces) -> Pieces:
    inside = (Slot(each.name, exact_body(each.text)) if isinstance(each, Slot) else exact_body(each) for each in pieces)
    return ['"', *inside, '"']
