"""What has been undone and cleaned up in a group that is given with all its members, and what has not."""

from collections.abc import Iterator

from watchtui._core.watch import State, Watch


def partner(group: Watch, step: Watch, link: int | None) -> Watch | None:
    """The step's `undo`, `cleanup` or copy, by one of its `links`. It is a member of the same group."""
    if link is None or step.id is None:
        return None
    # Members are in the order of their ids.
    low, high, wanted = 0, len(group.members), step.id + link
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if (group.members[middle].id or 0) < wanted else (low, middle)
    return group.members[low] if low < len(group.members) and group.members[low].id == wanted else None


def not_undone(group: Watch) -> Iterator[Watch]:
    """The steps that ran and whose `undo` has not held, in the order in which they would be undone."""
    for step in reversed(group.steps):
        if step.ran or step.ran_before:
            yield from not_undone(step)
            if (undo := partner(group, step, step.links.undo)) and not is_settled(undo):
                yield step


def is_settled(undo: Watch) -> bool:
    """It has held, or `rollback --skip` has let it off."""
    return undo.state is State.DONE or (undo.kept and undo.skipped)


def not_cleaned_up(group: Watch) -> Iterator[Watch]:
    """The steps that ran and whose `cleanup` has not begun. A guard that was put up again is one of those."""
    for step in reversed(group.steps):
        yield from not_cleaned_up(step)
        raised = (again := partner(group, step, step.links.again)) and again.ran
        if step.ran or raised:
            cleanup = partner(group, step, step.links.cleanup_again if raised else step.links.cleanup)
            if cleanup and not (cleanup.begun or cleanup.skipped):
                yield step


def guards_to_raise(group: Watch) -> Iterator[Watch]:
    """The copies of the guards that come before a step which is to be undone, and that are not up.

    Such a guard has been cleaned up, or a retry has not got it up again.
    """
    undone_later, guards = False, []
    for step in reversed(group.steps):
        cleanup, again = partner(group, step, step.links.cleanup), partner(group, step, step.links.again)
        if undone_later and again and cleanup and (cleanup.ran or step.state is not State.DONE) and not step.skipped:
            guards.append(again)
        undo = partner(group, step, step.links.undo)
        undone_later |= (step.ran or step.ran_before) and (bool(undo and not is_settled(undo)) or any(not_undone(step)))
    return reversed(guards)
