"""How one reading differs from the one before: field by field for a row, line by line for a page."""

from collections.abc import Iterator, Mapping
from difflib import Match, SequenceMatcher
from functools import lru_cache
from itertools import islice
from typing import Literal

from watchtui._core.text.printable import cut
from watchtui._core.text.values import UNKNOWN, dump_json, parse_json

_CONTEXT_LINES = 3
_FIELDS_IN_A_ROW = 4
# Indenting deeper JSON would multiply its size and help no reader.
_DEEPEST_INDENTED = 30
# The pairs of lines that one diff may compare.
_BUDGET = 500_000

# A line that stayed, went or came; or "@" with the number of unchanged lines left out.
DiffLine = tuple[Literal[" ", "-", "+", "@"], str]


def reading_lines(reading: str) -> list[str]:
    """JSON is laid out a field to a line."""
    value = _structure(reading)
    laid_out = reading if value is None or _depth(value) > _DEEPEST_INDENTED else dump_json(value, indent=2)
    return laid_out.splitlines()


@lru_cache(32)  # a timeline asks again at each redraw
def changed_fields(before: str, after: str) -> str:
    """The first few fields that differ, as in `step: "compile" -> "test"`. Empty unless both readings are JSON."""
    old, new = _structure(before), _structure(after)
    if old is None or new is None:
        return ""
    found = list(islice(_changed(old, new, ""), _FIELDS_IN_A_ROW + 1))
    return ", ".join(found[:_FIELDS_IN_A_ROW]) + ", and more" * (len(found) > _FIELDS_IN_A_ROW)


def diff(before: list[str], after: list[str]) -> list[DiffLine]:
    """Empty if they are alike. It is always right, but past the budget it is not the shortest."""
    if before == after:
        return []
    head = _common_prefix_length(before, after)
    tail = _common_prefix_length(before[head:][::-1], after[head:][::-1])
    old, new = before[head : len(before) - tail], after[head : len(after) - tail]
    lines = list(_unchanged(before[:head], 0, _CONTEXT_LINES))
    for tag, old_from, old_to, new_from, new_to in _BoundedMatcher(old, new).get_opcodes():
        if tag == "equal":
            lines += _unchanged(old[old_from:old_to], _CONTEXT_LINES, _CONTEXT_LINES)
        else:
            lines += [("-", line) for line in old[old_from:old_to]]
            lines += [("+", line) for line in new[new_from:new_to]]
    return [*lines, *_unchanged(before[len(before) - tail :], _CONTEXT_LINES, 0)]


class _BoundedMatcher(SequenceMatcher[str]):
    """A matcher with a budget, since difflib can take cubic time. Past it, a range is reported as replaced whole."""

    b2j: dict[str, list[int]]

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__(None, old, new)
        self._old, self._budget = old, _BUDGET

    def find_longest_match(self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None) -> Match:
        if self._budget > 0:
            self._budget -= sum(1 + len(self.b2j.get(line, ())) for line in self._old[alo:ahi])
        return super().find_longest_match(alo, ahi, blo, bhi) if self._budget > 0 else Match(alo, blo, 0)


def _common_prefix_length(one: list[str], other: list[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (left, right) in pairs if left != right), min(len(one), len(other)))


def _unchanged(lines: list[str], first: int, last: int) -> Iterator[DiffLine]:
    left_out = len(lines) - first - last
    if left_out <= _CONTEXT_LINES:
        yield from ((" ", line) for line in lines)
        return
    yield from ((" ", line) for line in lines[:first])
    yield "@", str(left_out)
    yield from ((" ", line) for line in lines[len(lines) - last :])


def _structure(reading: str) -> object:
    """The reading's JSON object or list, else None."""
    try:
        value = parse_json(reading)
    except ValueError:
        return None
    return value if isinstance(value, dict | list) else None


def _children(value: object) -> Mapping[str | int, object]:
    return value if isinstance(value, dict) else dict(enumerate(value)) if isinstance(value, list) else {}


def _depth(value: object) -> int:
    return 1 + max(map(_depth, _children(value).values()), default=0) if isinstance(value, dict | list) else 0


def _changed(old: object, new: object, path: str) -> Iterator[str]:
    if isinstance(old, dict | list) and type(old) is type(new):
        was, now = _children(old), _children(new)
        for key in {**now, **was}:
            step = f"[{key}]" if isinstance(key, int) else f".{key}"
            yield from _changed(was.get(key, UNKNOWN), now.get(key, UNKNOWN), path + step)
    elif type(old) is not type(new) or str(old) != str(new):
        yield f"{cut(path.removeprefix('.'), 80) or 'poll'}: {_brief(old)} -> {_brief(new)}"


def _brief(value: object) -> str:
    return "missing" if value is UNKNOWN else cut(dump_json(value), 60)
