"""Which of the watches in a group a person wants to see: the cause of its failure, or else what is under way."""

from collections.abc import Iterator
from itertools import chain

from watchtui._core.membership import Role
from watchtui._core.phases import Phase
from watchtui._core.verdicts.groups.policy import can_hold
from watchtui._core.verdicts.groups.unit_of_work import is_counted
from watchtui._core.verdicts.groups.wording import Located, causes, failed_unwinding
from watchtui._core.watch import State, Watch
from watchtui._store.summaries import Summary

# A member in these phases has begun and has yet to end, or is being undone.
BUSY = frozenset({Phase.STARTING, Phase.RUNNING, Phase.ASKING, Phase.UNWINDING, Phase.UNDOING})


def wrapped_by(group: Watch) -> Watch | None:
    """The one watch that a group stands for, if it only adds a server, an `undo` or a `cleanup` to it."""
    if not (group.policy and group.policy.wraps):
        return None
    return next((step for step in group.steps if is_counted(step, group)), None)


def current_step(group: Watch) -> Watch | None:
    """Of steps that have begun: the one that is running, or the one that they ended with."""
    if inner := wrapped_by(group):
        return inner
    if group.rollback_of is not None and group.kind == "steps":
        return next((step for step in reversed(group.steps) if step.ran), None)
    return group.steps[group.schedule.current] if group.kind == "steps" and group.begun and group.steps else None


def can_bear_a_failure(group: Watch | Summary) -> bool:
    return group.policy is not None and can_hold(
        group.policy, group.counts._replace(not_held=group.counts.not_held + 1)
    )


def failures(group: Watch, path: tuple[str, ...] = ()) -> list[Located]:
    """The innermost members that keep a group from holding, also while it is still unwinding."""
    if group.policy is None or group.rollback_of is not None or group.state is State.DONE:
        return []
    if not group.active or not can_hold(group.policy, group.counts):
        found = [each for each in causes(group, path) if each.watch.went_badly]
        if found or not group.active:
            return found
    if can_bear_a_failure(group):
        return []
    under_way = (step for step in _busy(group) if step.members and step.active and not step.role.unwinds)
    return [found for step in under_way for found in failures(step, path_to(step, group, path))]


def unwinding_now(group: Watch, path: tuple[str, ...] = ()) -> Iterator[Located]:
    """The innermost `undo` and `cleanup` steps that are under way."""
    for member in _busy(group):
        if member.members:
            yield from unwinding_now(member, path_to(member, group, path))
        elif member.role.unwinds:
            yield Located(path_to(member, group, path), member)


def in_focus(watch: Watch) -> Watch:
    """The watch whose output and clauses are shown for this one."""
    return located_focus(watch).watch


def located_focus(watch: Watch) -> Located:
    if found := failures(watch):
        return found[0]
    if watch.rollback_of is not None:
        failed = [] if watch.active else [*failed_unwinding(watch, Role.UNDO), *failed_unwinding(watch, Role.CLEANUP)]
        return next(chain(unwinding_now(watch), failed), Located((), watch))
    return next(unwinding_now(watch), None) or _under_way(watch, ())


def _under_way(watch: Watch, path: tuple[str, ...]) -> Located:
    """Of members that run side by side, one is followed only if they take turns, as a canary does."""
    step = current_step(watch)
    if step is None and watch.policy and watch.policy.is_paced and watch.phase is Phase.RUNNING:
        step = next(iter(_busy(watch)), None)
    return _under_way(step, path_to(step, watch, path)) if step else Located(path, watch)


def _busy(group: Watch) -> list[Watch]:
    return [member for member in group.members if member.phase in BUSY] if group.counts.under_way else []


def path_to(member: Watch, group: Watch, path: tuple[str, ...]) -> tuple[str, ...]:
    return path if member is wrapped_by(group) else (*path, member.name)
