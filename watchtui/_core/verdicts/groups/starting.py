"""Setting off a watch that has just been stored."""

from watchtui._core.errors import Refusal
from watchtui._core.phases import Phase
from watchtui._core.verdicts.groups import members, polling
from watchtui._core.verdicts.groups.advancing import release, rolled_back_with
from watchtui._core.verdicts.groups.unit_of_work import UnitOfWork
from watchtui._core.verdicts.groups.unwinding import begin_unwinding
from watchtui._core.verdicts.messages import headline
from watchtui._core.watch import State, Watch, copy_with


def renumbered(watch: Watch, offset: int, top: int | None = None) -> Watch:
    """A tree with `offset` added to its ids, and with nothing above it."""
    assert watch.id is not None
    return copy_with(
        watch,
        id=watch.id + offset,
        parent=top and watch.parent and watch.parent + offset,
        root=top,
        baseline_due=watch.baseline_due and watch.baseline_due + offset,
        members=tuple(renumbered(member, offset, top or watch.id + offset) for member in watch.members),
    )


async def set_off(work: UnitOfWork, watch: Watch, first_poll: Watch | None = None) -> None:
    """`watch` is queued. `first_poll` is what became of it, if it was polled while it was added."""
    if watch.rollback_of is not None:
        await work.update(watch, phase=Phase.RUNNING, began_at=work.now)
        await begin_unwinding(work, await work.tree(watch), State.DONE, None, undoing=True)
    elif watch.after is not None:
        await _queue_behind(work, watch, watch.after)
    elif any(each.is_job or each.due_at for each in watch.walk()):
        await members.take_turn(work, watch)
    else:  # its time runs from before its baselines
        await members.take_turn(work, watch, since=watch.created_at)
    if first_poll:
        begun = await work.get(watch.id)
        polled = copy_with(first_poll, id=begun.id, version=begun.version, deadline=begun.deadline)
        await (polling.keep_progress if polled.active else polling.conclude)(work, polled)


async def _queue_behind(work: UnitOfWork, watch: Watch, earlier_id: int) -> None:
    try:
        earlier = await work.get(earlier_id)
    except Refusal as refusal:
        raise Refusal(refusal.problem, key="after") from None
    if rolled_back := await rolled_back_with(work, earlier):
        raise Refusal(rolled_back, key="after")
    if earlier.active:
        await work.update(watch, sees=f"waiting for watch {earlier.id}: {earlier.name}")
    elif earlier.state is State.DONE:
        await release(work, watch, copy_with(earlier, late=False))
    else:
        raise Refusal(f"watch {earlier.id} has already ended without holding ({headline(earlier)})", key="after")
