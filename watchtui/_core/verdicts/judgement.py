"""The result of trying a definition's conditions on a reading."""

from dataclasses import dataclass, field
from enum import Enum, auto

from watchtui._core.conditions import Evaluation, Scope, TrackedValues
from watchtui._core.poll_state import LinesPassed


class Outcome(Enum):
    """What the conditions have decided."""

    HOLDS = auto()
    FAILS = auto()
    AMBIGUOUS = auto()


@dataclass(slots=True, eq=False, repr=False)
class Judgement:
    """The conditions' results for a reading. For a log, those of the line that decided, or else of the last line."""

    stage: int
    holding_since: float | None
    tracked: TrackedValues
    scope: Scope
    lines_passed: LinesPassed
    # 401 or 403, if the target was never read and now answers with that. Only a condition naming it can be true.
    refused_with: object = None
    # The last log line that was judged, and the text of the last one that passed `until`.
    line: int | None = None
    passing_line: str | None = None
    # The number of a line that is judged in pieces.
    long_line: int | None = None
    # Why the lines don't pass although they may seem to, and what to type instead.
    waiting: str | None = None
    captured: dict[str, str] = field(default_factory=dict)
    until: Evaluation | None = None
    fail_when: Evaluation | None = None
    outcome: Outcome | None = None
    ambiguity: str = ""
    # A search for non-ASCII text had no answer, because bytes had been replaced.
    search_inconclusive: bool = False
