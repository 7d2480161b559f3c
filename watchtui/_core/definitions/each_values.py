"""The values that `each` gives a variable: a list, text with commas and ranges, or the lines of a file."""

import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from watchtui._core.definitions.variables import variable_value
from watchtui._core.errors import Refusal
from watchtui._core.parsing.fields import absent, text, word
from watchtui._core.text.lazy_regex import lazy_regex

# Gives the text of the file that `@FILE` names.
ReadFile = Callable[[str], str]

_RANGE = r"\{(?:(-?[0-9]{1,30})\.\.(-?[0-9]{1,30})|([a-z]\.\.[a-z]|[A-Z]\.\.[A-Z]))(?:\.\.-?([0-9]{1,30}))?\}"
_RANGES = lazy_regex(_RANGE)
_RANGES_AND_CHOICES = lazy_regex(_RANGE + r"|\{([^{},]*+,[^{}]*+)\}")
_MISTYPED_RANGE = lazy_regex(r"\{ *+[0-9]++ *+[-–….]++ *+\w*+ *+\}|\{\w*+ *+\.\.[^{}]*+\}")
_ITEM = lazy_regex(r"(?:\A|,\s*+|\n)((?:\{[^{}\n]*+\}|[^,\n])*+)")
_COMMENT = lazy_regex(r"(?:\A|\s)#.*")
# A comma or a semicolon, unless it is in a URL's query or in brackets, or parts two commands.
_COLUMNS = lazy_regex(r"[^?{\[(,;]*+(?:,|;(?! ))")
# Repeats are skipped, but not without end.
_MAX_REPEATS = 100_000


class TooMany(Exception):
    """There are more values than there is room for."""


def each_values(node: object, room: int, read_file: ReadFile) -> list[str]:
    """In order, without repeats. Raises TooMany before it makes more than `room` of them."""
    values: dict[str, None] = {}
    for count, value in enumerate(_all_values(node, room, read_file)):
        values[variable_value(value)] = None
        if len(values) > room:
            raise TooMany
        if count - len(values) > _MAX_REPEATS:
            raise Refusal(f"repeats its values more than {_MAX_REPEATS:,} times; give each one once")
    if not values:
        raise Refusal("has no values, so there would be nothing to watch")
    return list(values)


def items_of(typed: str) -> list[str]:
    """The parts between the commas that are not in braces, and between line breaks."""
    return [item.strip() for item in _ITEM.findall(typed.strip())] if typed.strip() else []


def _all_values(node: object, room: int, read_file: ReadFile) -> Iterator[str]:
    if isinstance(node, list | tuple):
        for item in node:
            yield from _expanded(variable_value("" if absent(item) else item), _RANGES, room)
        return
    for item in () if absent(node) else items_of(text(node)):
        if item.startswith("@"):
            yield from _lines(item[1:], read_file)
        else:
            yield from _expanded(variable_value(item), _RANGES_AND_CHOICES, room)


def _lines(path: str, read_file: ReadFile) -> Iterator[str]:
    found = False
    for number, line in enumerate(re.split(r"\r\n|[\r\n]", read_file(path)), 1):
        if value := _COMMENT.sub("", line.replace("\ufeff", "")).strip().strip("\u200b\u2060"):
            try:
                value, found = variable_value(word(value)), True
            except Refusal as refusal:
                raise Refusal(f"line {number} of {path}: {refusal.problem}") from None
            if _COLUMNS.match(value):
                remedy = "give one column, as `cut -d, -f1` does, or the values as a list if each is meant whole"
                raise Refusal(f"line {number} of {path} has several columns, as CSV does; {remedy}")
            yield value
    if not found:
        raise Refusal(f"{path} has no values, so there would be nothing to watch")


def _expanded(item: str, braces: re.Pattern[str], room: int) -> Iterator[str]:
    if mistyped := _MISTYPED_RANGE.search(braces.sub("", item)):
        raise Refusal(f"{mistyped[0][:40]} is not a range; write one as {{01..12}}, {{a..f}} or {{0..100..10}}")
    parts: list[Iterable[str]] = []
    sizes, done = [], 0
    for found in braces.finditer(item):
        size, texts = _alternatives(found)
        parts += [[item[done : found.start()]], texts]
        sizes.append(size)
        done = found.end()
    if math.prod(sizes) > room:
        raise TooMany
    return map("".join, itertools.product(*parts, [item[done:]]))


def _alternatives(found: re.Match[str]) -> tuple[int, Iterable[str]]:
    """How many there are, and the texts, which are not made yet."""
    first, last, letters, step = found.groups()[:4]
    if not (first or letters):
        choices: Sequence[str] = list(dict.fromkeys(choice.strip() for choice in found[5].split(",")))
        return len(choices), choices
    start, end = (ord(letters[0]), ord(letters[-1])) if letters else (int(first), int(last))
    stride, direction = int(step or 1) or 1, 1 if start <= end else -1
    numbers, size = range(start, end + direction, stride * direction), abs(end - start) // stride + 1
    if letters:
        return size, map(chr, numbers)
    width = max(len(first), len(last)) if any(re.match("-?0.", bound) for bound in (first, last)) else 0
    return size, (f"{number:0{width}d}" for number in numbers)
