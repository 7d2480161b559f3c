"""Detecting a target that repeats a cycle of states, such as up, down, up, down."""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal

from watchtui._core.conditions import UNKNOWN, Evaluation, Scope
from watchtui._core.poll_state import Memory, Shown
from watchtui._core.secrets.masking import Mask
from watchtui._core.text.lazy_regex import lazy_regex
from watchtui._core.text.values import digest
from watchtui._core.verdicts.explanation import show
from watchtui._core.watch import copy_with

_LONGEST_PATTERN = 5
_WHOLE_TEXT = ("text", "poll._raw")
_ASCII_NON_LETTERS = bytes(code for code in range(128) if not chr(code).isalpha())
_NON_LETTERS = lazy_regex(r"[\W\d]+")
_PIECE_LENGTH = 64 * 1024
_PROGRESS_WORDS = ("percent", "progress", "completed", "processed", "remaining")
_PROGRESS_NAME = lazy_regex("|".join(_PROGRESS_WORDS), re.IGNORECASE)
_PROGRESS_IN_TEXT = lazy_regex(rf"(?:{_PROGRESS_NAME.pattern})\w{{0,40}}[\s:=\"']{{1,6}}([0-9][0-9.,]*)", re.IGNORECASE)
_NUMBER_AS_TEXT = lazy_regex(r"[0-9][0-9.,/]{0,30}\s?%?")
# How much of a reading is searched for progress numbers.
_MOST_VALUES, _MOST_CHARACTERS = 10_000, 1024 * 1024


def note_state(memory: Memory, until: Evaluation, scope: Scope, cycles: int, mask: Mask) -> Memory:
    """Append this poll's state to the history. A progress number that has changed clears the history first."""
    if (numbers := _progress_numbers(scope)) and numbers != memory.progress_numbers:
        memory = copy_with(memory, states=(), states_shown=(), progress_numbers=numbers)
    state = digest([[name] if value is UNKNOWN else [name, _as_state(name, value)] for name, value in until.state])
    same = memory.states[-1:] == (state,)
    shown = memory.states_shown[-1] if same else show(until.state[:4], mask)
    return with_state(memory, state, shown, cycles)


def with_state(memory: Memory, state: str, shown: Shown, cycles: int) -> Memory:
    return copy_with(
        memory,
        states=(*memory.states, state)[-_LONGEST_PATTERN * cycles :],
        states_shown=(*memory.states_shown, shown)[-_LONGEST_PATTERN:],
    )


def pattern(memory: Memory, cycles: int) -> str | None:
    """The pattern in words, if the latest states are one pattern repeated `cycles` times."""
    for length in range(2, _LONGEST_PATTERN + 1):
        latest = memory.states[-length:]
        if len(set(latest)) > 1 and memory.states[-length * cycles :] == latest * cycles:
            return (
                f"{_in_words(memory.states_shown[-length:])}, {cycles} times; if that is normal, give max_cycles: off"
            )
    return None


def _as_state(name: str, value: object) -> object:
    """Of a whole text only the letters count: dots, spinners and counters come and go while a job is in one state."""
    if name not in _WHOLE_TEXT or not isinstance(value, str):
        return value
    letters = value.encode(errors="replace").translate(None, _ASCII_NON_LETTERS).decode()
    if letters.isascii():
        return letters
    # In pieces, since `re` keeps the GIL.
    starts = range(0, len(letters), _PIECE_LENGTH)
    return "".join(_NON_LETTERS.sub("", letters[start : start + _PIECE_LENGTH]) for start in starts)


def _progress_numbers(scope: Scope) -> str | None:
    """A digest of the numbers whose names say progress, in the captures and the fields or text."""
    numbers = list(_named_numbers(scope.captured)) if scope.captured else []
    start = (scope.text or "")[:_MOST_CHARACTERS].lower()
    if any(word in start for word in _PROGRESS_WORDS):
        numbers += _named_numbers(scope.poll) if scope.has_fields else _PROGRESS_IN_TEXT.findall(start)
    return digest(numbers) if numbers else None


def _named_numbers(data: object) -> Iterator[object]:
    found = [(data, False)]
    for value, named in found:
        if isinstance(value, Mapping | list):
            for key, item in value.items() if isinstance(value, Mapping) else (("", item) for item in value):
                if len(found) >= _MOST_VALUES:
                    break
                found.append((item, named or bool(_PROGRESS_NAME.search(key))))
        elif named and (type(value) is int or isinstance(value, Decimal) or _NUMBER_AS_TEXT.fullmatch(str(value))):
            yield value


def _in_words(states: tuple[Shown, ...]) -> str:
    names = {name for state in states for name, _ in state}
    if len(names) == 1:
        return f"{names.pop()}: " + " → ".join(", ".join(value for _, value in state) for state in states)
    return " → ".join("(" + ", ".join(f"{name} = {value}" for name, value in state) + ")" for state in states)
