"""Reading as much of every watch as a list shows. Members come too, each by itself."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from watchtui._core.watch import Reason, State, Tally
from watchtui._store.database import Database
from watchtui._store.sync_reads import HAS_FAILED_ACTION


class Stage(NamedTuple):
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
    queued: bool
    paused_at: float | None
    resume_at: float | None
    # One of its messages or actions has failed, or is being retried.
    troubled: bool
    action_failed: bool
    # It is active, and follows a number that a forecast could be made from.
    has_trend: bool
    state: State
    reason: Reason | None
    tally: Tally | None
    stage: Stage | None
    # Its condition is true, and this is how long it must stay so.
    settling_for: float | None

    @property
    def active(self) -> bool:
        return self.state is State.ACTIVE

    @property
    def status(self) -> str:
        """Its state, or a word that says more: `paused`, `queued`, `skipped` or `not run`."""
        if self.active:
            return "paused" if self.paused_at is not None else "queued" if self.queued else self.state.value
        return "skipped" if self.skipped else "not run" if self.reason is Reason.NOT_RUN else self.state.value

    @property
    def went_badly(self) -> bool:
        """A step that was merely not reached did not."""
        unreached = self.queued and self.parent is not None
        return self.state in (State.FAILED, State.ERRORED, State.TIMED_OUT) and not (self.skipped or unreached)


_PLAIN_COLUMNS = Summary._fields[: Summary._fields.index("troubled")]
_TROUBLED = "EXISTS (SELECT 1 FROM outbox WHERE watch_id = watches.id AND status != 'done' AND outcome IS NOT NULL)"
_HAS_TREND = """state = 'active' AND NOT instr(insight, '"trend":null')"""
# Decoding is slow, so the JSON is fetched only where it has something to add.
_HAS_MORE = """state = 'active' AND NOT (instr(insight, '"stages":[]') AND instr(memory, '"holding_since":null'))"""
_SELECT = f"""SELECT {", ".join(_PLAIN_COLUMNS)}, {_TROUBLED}, {HAS_FAILED_ACTION}, {_HAS_TREND}, state, reason, tally,
                     CASE WHEN {_HAS_MORE} THEN insight END, CASE WHEN {_HAS_MORE} THEN memory END
              FROM watches WHERE revision > ?"""
_STATES = {state.value: state for state in State}
_REASONS = {reason.value: reason for reason in Reason}
_DECODE_ERRORS = (ValueError, TypeError, LookupError, AttributeError)


async def summaries(database: Database, since_revision: int = -1) -> list[Summary]:
    """The watches that have changed since a revision that `ChangeCounters` gave. Deletions show in `queries.ids`."""
    return [_summary_from(row) for row in await database.read(_SELECT, since_revision)]


def _summary_from(row: Sequence[Any]) -> Summary:
    *plain, state, reason, tally, explanation, memory = row
    known = _STATES.get(state, State.ERRORED), _REASONS.get(reason), tally and _tally_from(tally)
    return Summary._make((*plain, *known, *_stage_and_settling(explanation, memory)))


def _tally_from(text: str) -> Tally:
    with suppress(*_DECODE_ERRORS):
        return Tally(**{name: value for name, value in json.loads(text).items() if name in Tally._fields})
    return Tally(0)


def _stage_and_settling(explanation_text: str | None, memory_text: str | None) -> tuple[Stage | None, float | None]:
    if explanation_text and memory_text:
        with suppress(*_DECODE_ERRORS):  # the details screen reports a damaged record
            explanation, memory = json.loads(explanation_text), json.loads(memory_text)
            stages, index = explanation["stages"], memory["stage"]
            stage = Stage(index + 1, len(stages), str(stages[index])) if stages else None
            return stage, None if memory["holding_since"] is None else float(explanation["stable_for"])
    return None, None
