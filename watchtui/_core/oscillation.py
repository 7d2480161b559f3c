"""Noticing that a target goes round in circles."""

from dataclasses import replace

from watchtui._core.conditions import UNKNOWN, Evaluation
from watchtui._core.insight import show
from watchtui._core.masking import Mask
from watchtui._core.values import digest
from watchtui._core.watch import Memory, Shown

_LONGEST_PATTERN = 5


def note_state(memory: Memory, until: Evaluation, cycles: int, mask: Mask) -> Memory:
    state = digest([[name] if value is UNKNOWN else [name, value] for name, value in until.state])
    same = memory.states[-1:] == (state,)
    shown = memory.states_shown[-1] if same else show(until.state[:4], mask)
    return replace(
        memory,
        states=(*memory.states, state)[-_LONGEST_PATTERN * cycles :],
        states_shown=(*memory.states_shown, shown)[-_LONGEST_PATTERN:],
    )


def pattern(memory: Memory, cycles: int) -> str | None:
    """The pattern in words, if the latest states are one pattern repeated `cycles` times."""
    for length in range(2, _LONGEST_PATTERN + 1):
        latest = memory.states[-length:]
        if len(set(latest)) > 1 and memory.states[-length * cycles :] == latest * cycles:
            return f"{_in_words(memory.states_shown[-length:])}, {cycles} times"
    return None


def _in_words(states: tuple[Shown, ...]) -> str:
    names = {name for state in states for name, _ in state}
    if len(names) == 1:
        return f"{names.pop()}: " + " → ".join(", ".join(value for _, value in state) for state in states)
    return " → ".join("(" + ", ".join(f"{name} = {value}" for name, value in state) + ")" for state in states)
