"""Reading as much of every watch as a list shows. Members come too, each by itself."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from watchtui._core.membership import GroupCounts, GroupPolicy, Role, Rollback, Schedule
from watchtui._core.phases import FOLLOWED, NOT_BEGUN, Phase, ShownPhase, shown_phase
from watchtui._core.reports.standing import state_word
from watchtui._core.watch import Reason, State, went_badly
from watchtui._store.database import Database
from watchtui._store.rows import SHOWN, load_json
from watchtui._store.sync_reads import HAS_FAILED_ACTION

T = TypeVar("T")


class CurrentStage(NamedTuple):
    """The stage that a watch is in. `number` counts from 1."""

    number: int
    total: int
    name: str


class Summary(NamedTuple):
    """What a list shows of a watch. It is light enough to hold for every watch. `Watch` describes the fields."""

    id: int
    name: str
    target: str
    polls: int
    max_polls: int | None
    created_at: float
    deadline: float | None
    ended_at: float | None
    sees: str
    error: str | None
    progress: str | None
    chip: bool
    message: str | None
    detail: str | None
    already: bool
    late: bool
    seq: int | None
    unseen: bool
    kind: str
    parent: int | None
    root: int | None
    skipped: bool
    position: int
    wave: int
    kept: bool
    due_at: float | None
    paused_at: float | None
    resume_at: float | None
    retry_of: int | None
    rollback_of: int | None
    # One of its messages or actions has failed, or is being retried.
    troubled: bool
    action_failed: bool
    # It is active, and follows a number that a forecast could be made from.
    has_trend: bool
    # It is active, and has been quiet for its `stall_after`.
    stalled: bool
    # It is a group whose `undo` steps are being run.
    undoing: bool
    state: State
    reason: Reason | None
    phase: Phase
    role: Role
    rollback: Rollback | None
    policy: GroupPolicy | None
    counts: GroupCounts
    schedule: Schedule
    stage: CurrentStage | None
    # Its condition is true, and this is how long it must stay so.
    settling_for: float | None

    @property
    def active(self) -> bool:
        return self.state is State.ACTIVE

    @property
    def begun(self) -> bool:
        return self.phase not in NOT_BEGUN

    @property
    def is_group(self) -> bool:
        return self.policy is not None

    @property
    def wraps(self) -> bool:
        return self.policy is not None and self.policy.wraps

    @property
    def is_polled(self) -> bool:
        """It makes polls of its own, or has."""
        return self.begun and self.policy is None and self.kind not in ("approve", "sleep")

    @property
    def is_followed(self) -> bool:
        """It is a job that has its verdict, and still runs."""
        return self.phase in FOLLOWED and self.policy is None

    @property
    def total(self) -> int:
        """How many of a group's members count."""
        return self.policy.total if self.policy else 0

    @property
    def shown_phase(self) -> ShownPhase | None:
        paused = self.paused_at is not None
        return shown_phase(self.phase, paused=paused, questions=self.counts.questions) if self.active else None

    @property
    def status(self) -> str:
        if self.phase is Phase.RUNNING and self.paused_at is None and not self.counts.questions:
            return "active"  # the usual case, which a list asks about many times for each row
        return state_word(self)

    @property
    def went_badly(self) -> bool:
        return went_badly(self.state, self.phase, skipped=self.skipped, is_member=self.parent is not None)


_PLAIN_COLUMNS = Summary._fields[: Summary._fields.index("troubled")]
_TROUBLED = "EXISTS (SELECT 1 FROM outbox WHERE watch_id = watches.id AND status != 'done' AND outcome IS NOT NULL)"
_HAS_TREND = """state = 'active' AND NOT instr(explanation, '"trend":null')"""
_STALLED = """state = 'active' AND instr(memory, '"stalled_at":') AND NOT instr(memory, '"stalled_at":null')"""
_UNDOING = """coalesce(instr(unwinding, '"undoing":true') > 0, 0)"""
# Decoding is slow, so the JSON is fetched only where it has something to add.
_HAS_MORE = """state = 'active' AND NOT (instr(explanation, '"stages":[]') AND instr(memory, '"holding_since":null'))"""
_SELECT = f"""SELECT {", ".join(_PLAIN_COLUMNS)}, {_TROUBLED}, {HAS_FAILED_ACTION}, {_HAS_TREND},
                     {_STALLED}, {_UNDOING}, state, reason, phase, role, rollback, policy, counts, schedule,
                     CASE WHEN {_HAS_MORE} THEN explanation END, CASE WHEN {_HAS_MORE} THEN memory END
              FROM watches WHERE revision > ? AND {SHOWN}"""
_STATES = {state.value: state for state in State}
_REASONS = {reason.value: reason for reason in Reason}
_PHASES = {phase.value: phase for phase in Phase}
_ROLES = {role.value: role for role in Role}
_ROLLBACKS = {rollback.value: rollback for rollback in Rollback}
_NO_COUNTS, _NO_SCHEDULE = GroupCounts(), Schedule()
_DECODE_ERRORS = (ValueError, TypeError, LookupError, AttributeError)


async def summaries(database: Database, since_revision: int = -1) -> list[Summary]:
    """The watches that have changed since a revision that `ChangeCounters` gave. Deletions show in `queries.ids`."""
    return [_summary_from(row) for row in await database.read(_SELECT, since_revision)]


def _summary_from(row: Sequence[Any]) -> Summary:
    *plain, state, reason, phase, role, rollback, policy, counts, schedule, explanation, memory = row
    known = _STATES.get(state, State.ERRORED), _REASONS.get(reason), _PHASES.get(phase, Phase.ENDED)
    group = (
        policy and _decoded(GroupPolicy, policy, GroupPolicy(0, 0)),
        _decoded(GroupCounts, counts, _NO_COUNTS),
        _decoded(Schedule, schedule, _NO_SCHEDULE),
    )
    more = _ROLES.get(role, Role.STEP), _ROLLBACKS.get(rollback), *group, *_stage_and_settling(explanation, memory)
    return Summary._make((*plain, *known, *more))


def _decoded(kind: type[T], text: str | None, blank: T) -> T:
    if text:
        with suppress(*_DECODE_ERRORS):
            return load_json(kind, text)
    return blank


def _stage_and_settling(
    explanation_text: str | None, memory_text: str | None
) -> tuple[CurrentStage | None, float | None]:
    if explanation_text and memory_text:
        with suppress(*_DECODE_ERRORS):  # the details screen reports a damaged record
            explanation, memory = json.loads(explanation_text), json.loads(memory_text)
            stages, index = explanation["stages"], memory["stage"]
            stage = CurrentStage(index + 1, len(stages), str(stages[index])) if stages else None
            return stage, None if memory["holding_since"] is None else float(explanation["stable_for"])
    return None, None
