"""The clause that a picked field writes."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from watchtui._core.conditions import Condition, quote
from watchtui._core.errors import Refusal
from watchtui._core.secrets.masking import Mask
from watchtui._core.text.values import spell

_LONGEST_VALUE = 100
_WANTS_A_CLAUSE = re.compile(r"(^|\b(and|or|not)|(?<!\w)\()$")
_WANTS_A_VALUE = re.compile(r"([=<>(,\[]|\bin)$")


@dataclass(frozen=True, slots=True)
class PickedClause:
    """A field or line that was picked from the reply, as a clause for a condition."""

    path: str
    # The clause in three parts. The middle is today's value, which is seldom the one that is waited for.
    before: str
    value: str = ""
    after: str = ""


def pick_field(path: str, value: object, mask: Mask) -> PickedClause:
    if isinstance(value, bool):
        return PickedClause(path, f"{path} == ", spell(not value))
    if isinstance(value, Mapping | list):
        return PickedClause(path, f"len({path}) > ", str(len(value)))
    if value is not None and _can_be_typed(spelled := spell(value), mask):
        with suppress(Refusal):  # 7.10 is refused as a number, but equals the text that spells it
            if not isinstance(value, str):
                Condition.parse(f"x == {spelled}")
                return PickedClause(path, f"{path} {'==' if _is_code(path) else '>='} ", spelled)
        with suppress(Refusal):
            return PickedClause(path, f'{path} == "', quote(spelled)[1:-1], '"')
    return PickedClause(path, f"has({path})")


def pick_line(line: str) -> PickedClause:
    """The line is masked, so only what stands before its first secret is of use."""
    part = re.split(r"\*\*\*|[\\\x00-\x1f\x7f-\x9f]", line.strip()[:_LONGEST_VALUE], maxsplit=1)[0].strip()
    return PickedClause("text", '"', quote(part)[1:-1], '" in text') if part else PickedClause("text", "has(text)")


def write(condition: str, pick: PickedClause) -> tuple[str, int, int]:
    """The condition with the pick at its end, and the span that typing should replace."""
    start = condition.strip()
    if not _WANTS_A_CLAUSE.search(start):
        if _WANTS_A_VALUE.search(start):
            pick = PickedClause(pick.path, pick.path)
        else:
            start = f"({start}) and" if re.search(r"\bor\b", start) else f"{start} and"
    start += (" " if start and start[-1] not in "([" else "") + pick.before
    return start + pick.value + pick.after, len(start), len(start) + len(pick.value)


def _can_be_typed(text: str, mask: Mask) -> bool:
    return len(text) <= _LONGEST_VALUE and text.isprintable() and mask.text(text) == text


def _is_code(path: str) -> bool:
    """A code is waited for as it is; any other number is on its way somewhere."""
    return path.lower().endswith(("status", "code", "state", "result"))
