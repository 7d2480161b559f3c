"""Whether an action applies to the selection, and why not. The footer asks often, so only the board is read."""

from collections.abc import Iterable, Iterator

from watchtui._core.membership import Rollback
from watchtui._core.watch import State
from watchtui._store.summaries import Summary
from watchtui._ui.actions import Action, Need
from watchtui._ui.board import Board
from watchtui._ui.main.selection import Selection

# These take the watch under the cursor, whatever is marked.
_FOR_ONE_WATCH = ("edit", "run_failed", "roll_back")


def why_not(action: Action, board: Board, selection: Selection) -> str | None:
    """None if it applies to one of the chosen watches at least."""
    if action.needs is Need.NOTHING:
        return None
    if action.needs is Need.UNSEEN:
        return None if board.unseen else Need.UNSEEN.value
    if action.needs is Need.QUESTION:
        return None if board.questions else Need.QUESTION.value
    if (watch := selection.watch) is None:
        return Need.WATCH.value
    reason = None
    for watch_id in [watch.id] if action.name in _FOR_ONE_WATCH else selection.marked or [watch.id]:
        if watch_id in board.watches and not (reason := why_not_for(action, board.watches[watch_id], board)):
            return None
    return reason


def why_not_for(action: Action, watch: Summary, board: Board) -> str | None:
    group = board.watches.get(watch.parent or 0)
    with_group = group and group.paused_at is not None and f"it is paused with its group; resume {group.name}"
    match action.needs:
        case Need.ACTIVE if action.name == "cancel" and board.jobs_left_by(watch):
            return None
        case Need.ACTIVE | Need.PAUSED if not watch.active:
            return Need.ACTIVE.value
        case Need.ACTIVE if action.name == "pause":
            return with_group or None
        case Need.ACTIVE if action.name == "poll_now":
            return "it is paused" if watch.paused_at is not None else "it has not begun" if not watch.begun else None
        case Need.PAUSED:
            paused = any(watch.id in board.ids_above(each) for each in board.paused.values())
            return with_group or (None if paused else Need.PAUSED.value)
        case Need.OUTERMOST if group:
            return Need.OUTERMOST.value
        case Need.MEMBER:
            return _why_not_skipped(watch, group)
        case Need.NOT_HELD:
            return _why_not_retried(board.newest_run(watch), watch)
        case Need.UNDO_LEFT:
            return _why_not_rolled_back(board.newest_run(watch), watch)
    return None


def with_members(board: Board, watches: Iterable[Summary]) -> Iterator[Summary]:
    for watch in watches:
        yield watch
        if watch.is_group and watch.id in board.watches:
            yield from with_members(board, board.members(watch.id))


def _why_not_skipped(watch: Summary, group: Summary | None) -> str | None:
    if group is None:
        return (
            "it is a whole group; open it, and select a member" if watch.is_group else f"{Need.MEMBER.value}; cancel it"
        )
    if watch.kind == "approve":
        return "it is a question; approve or reject it"
    if not group.active:
        return "its group has ended, and a verdict stays as it is"
    return "it is skipped already" if watch.skipped else "it has held" if watch.state is State.DONE else None


def _why_not_retried(newest: Summary, watch: Summary) -> str | None:
    if newest.active:
        return f"{_named(newest, watch)} has not ended yet"
    return f"{_named(newest, watch)} has held" if newest.state is State.DONE and not newest.rollback_of else None


def _why_not_rolled_back(newest: Summary, watch: Summary) -> str | None:
    if not (newest.policy and newest.policy.unwinds):
        return Need.UNDO_LEFT.value
    if newest.active:
        return f"{_named(newest, watch)} has not ended yet; cancel it first"
    if newest.state is State.DONE and newest.retry_of and newest.id != (watch.root or watch.id):
        return f"{_named(newest, watch)} has held; select that to roll it back"
    return "it is rolled back already" if newest.rollback is Rollback.DONE else None


def _named(newest: Summary, watch: Summary) -> str:
    return (
        "it"
        if newest.id == watch.id
        else "its group"
        if newest.id == watch.root
        else f"its newest run, watch {newest.id},"
    )
