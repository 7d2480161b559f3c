"""The places in a text where variables stand."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from watchtui._core.text.lazy_regex import lazy_regex

NAME = "[A-Za-z_][A-Za-z0-9_]*"
# `${name}` is a shell's own.
VARIABLE = lazy_regex(rf"(?<!\$)\{{({NAME})\}}")
_ESCAPE_OR_VARIABLE = lazy_regex(rf"\\.|{VARIABLE.pattern}", re.DOTALL)

Values = Mapping[str, str]


class Slot(NamedTuple):
    """A variable's value, spelled for the place where it stands."""

    name: str
    text: str


# A text as its author's parts and the values between them.
Pieces = list[str | Slot]


def split(template: str, values: Values, spell: Callable[[str], str] = str) -> Pieces:
    return _split(VARIABLE, template, values, lambda value, _: spell(value))


def split_regex(template: str, values: Values) -> Pieces:
    """Each value matches only itself, and a repeat after it applies to all of it."""

    def spell(value: str, end: int) -> str:
        repeated = template.startswith(("*", "+", "?", "{"), end) and not VARIABLE.match(template, end)
        return f"(?:{re.escape(value)})" if repeated else re.escape(value)

    return _split(_ESCAPE_OR_VARIABLE, template, values, spell)


def joined(pieces: Pieces) -> str:
    return "".join(piece.text if isinstance(piece, Slot) else piece for piece in pieces)


def _split(marks: re.Pattern[str], template: str, values: Values, spell: Callable[[str, int], str]) -> Pieces:
    pieces: Pieces = []
    done = 0
    for mark in marks.finditer(template):
        if mark[1] in values:
            pieces += [template[done : mark.start()], Slot(mark[1], spell(values[mark[1]], mark.end()))]
            done = mark.end()
    return [*pieces, template[done:]]
