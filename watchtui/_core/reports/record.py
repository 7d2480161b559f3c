"""The JSON record of a watch. Programs depend on its fields, so none may be renamed or dropped."""

from datetime import UTC, datetime

from watchtui._core.errors import WatchtuiError
from watchtui._core.membership import Role
from watchtui._core.phases import GIVEN_UP
from watchtui._core.secrets.masking import Mask
from watchtui._core.text.values import poll_of, portable
from watchtui._core.watch import Reason, State, Watch


def record(watch: Watch, *, ids: bool = True) -> dict[str, object]:
    """Without `ids`, for a watch that is not stored: its own would pass for a stored one's."""
    return {
        "id": watch.id if ids else None,
        "name": watch.name,
        "state": watch.state.value,
        "verdict": watch.verdict,
        "reason": watch.reason and watch.reason.value,
        "message": watch.message,
        "detail": watch.detail,
        "polls": watch.polls,
        "max_polls": watch.max_polls,
        "last": None if watch.last is None else portable(poll_of(watch.last)),
        "error": watch.error,
        "exit_code": watch.exit_code,
        "cycles": watch.cycles,
        "late": watch.late,
        "already": watch.already,
        "seq": watch.seq,
        "progress": watch.progress,
        "origin": watch.origin,
        "output": watch.explanation.output or "\n".join(line for _, line in watch.explanation.tail) or None,
        "phase": watch.shown_phase and watch.shown_phase.value,
        "parent": watch.parent if ids else None,
        "members": [record(member, ids=ids) for member in watch.members if member.is_shown] if watch.is_group else None,
        "role": (Role.STEP if watch.role is Role.SERVER else watch.role).value,
        "rollback": watch.rollback and watch.rollback.value,
        "retry_of": watch.retry_of,
        "rollback_of": watch.rollback_of,
        "job_running": watch.job_runs or watch.phase in GIVEN_UP,
        "stalled": watch.active and watch.memory.stalled_at is not None,
        "skipped": watch.skipped,
        "notes": [{"at": timestamp(note.at), "text": note.text} for note in watch.notes],
        "created_at": timestamp(watch.created_at),
        "began_at": timestamp(watch.started_at if watch.begun else None),
        "deadline": timestamp(watch.deadline),
        "ended_at": timestamp(watch.ended_at),
    }


def refusal_record(error: WatchtuiError, now: float) -> dict[str, object]:
    detail = Mask().text(str(error))
    refused = Watch(
        name="",
        target="",
        created_at=now,
        deadline=None,
        max_polls=None,
        every=0,
        state=State.REFUSED,
        reason=Reason.BAD_DEFINITION,
        message=f"refused: {detail}",
        detail=detail,
        ended_at=now,
    )
    return record(refused) | {"name": None}


def timestamp(moment: float | None) -> str | None:
    if moment is None:
        return None
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
