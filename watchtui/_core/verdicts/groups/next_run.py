"""Which members stay as they ended in the next run of a watch, and which are queued again."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from watchtui._core.membership import EarlierRuns, GroupCounts, Role, Rollback
from watchtui._core.phases import Phase
from watchtui._core.poll_state import Explanation
from watchtui._core.verdicts.groups.earlier_runs import (
    has_undo_begun,
    with_changes,
)
from watchtui._core.verdicts.groups.orders import require_no_question
from watchtui._core.verdicts.groups.policy import needed
from watchtui._core.verdicts.groups.undo_record import is_settled, partner
from watchtui._core.verdicts.groups.unit_of_work import recounted
from watchtui._core.watch import State, Watch, copy_with


class NextRun(NamedTuple):
    """Decides, for each step, whether it stays as it ended or runs again. Steps are given by their ids."""

    now: float
    skipped: Collection[int] = ()
    start_from: Collection[int] = ()
    used_by_undo: Collection[int] = ()

    def continued(self, group: Watch, *, restart: bool) -> Watch:
        """The group begins again. With `restart`, so do all its steps but for the skipped ones."""
        assert group.policy is not None
        # `outdated` says that the steps from here on held before something ahead of them was undone or is done again.
        members, outdated = {}, False
        # What an earlier server answered says nothing of the next one.
        restart |= any(each.role is Role.SERVER and not self._stays(each) for each in group.steps)
        for step in group.steps:
            follows = outdated and (group.policy.in_order or step.role is Role.BETWEEN)
            new = self._step(group, step, restart=restart or follows)
            if not step.skipped and self.lets_off(step):
                require_no_question(step, group, list(new.walk()))
                new = copy_with(_with_sound_values(group, as_kept(step, self.now)), skipped=True)
            outdated |= (new.active or new.skipped) and has_undo_begun(group, step)
            outdated |= new.active and (_contains(step, self.start_from) or _can_undo_and_hold(new))
            undo = partner(group, step, step.links.undo)
            if new.active and (step.ran or step.ran_before) and not (undo and is_settled(undo)):
                new = copy_with(new, ran_before=True)
            for each in (new, *_partners(group, step, new, self.now)):
                members[each.id] = _acted_on(each) if new.skipped else each
        return recounted(copy_with(fresh(group, self.now), members=tuple(members[each.id] for each in group.members)))

    def _step(self, group: Watch, step: Watch, *, restart: bool) -> Watch:
        undo, cleanup = (partner(group, step, link) for link in (step.links.undo, step.links.cleanup))
        restart |= bool(undo and undo.earlier_runs.undo_began) or bool(cleanup and cleanup.ran)
        restart |= step.id in self.start_from or step.id in self.used_by_undo
        if step.skipped or (not restart and self._stays(step)):
            return as_kept(step, self.now)
        return self.continued(step, restart=restart) if step.is_group else fresh(step, self.now)

    def _stays(self, step: Watch) -> bool:
        named = _contains(step, self.start_from) or _contains(step, self.used_by_undo)
        return step.state is State.DONE and not (named or step.earlier_runs.no_longer_holds)

    def lets_off(self, step: Watch) -> bool:
        """It is named, or is a group with nothing left but what is named."""
        left = [each for each in step.steps if not each.skipped]
        return step.id in self.skipped or (bool(left) and all(map(self.lets_off, left)))


def _contains(step: Watch, ids: Collection[int]) -> bool:
    return bool(ids) and any(each.id in ids for each in step.walk())


def _can_undo_and_hold(step: Watch) -> bool:
    """It has a group that tolerates the failure of a member, which would then undo itself."""
    groups = (
        each for each in step.walk_steps() if each.policy and needed(each.policy, GroupCounts()) < each.policy.total
    )
    return any(each.active and each.links.undo for group in groups for each in group.walk_steps() if each is not group)


def _with_sound_values(group: Watch, step: Watch, *, undone: bool = False) -> Watch:
    """No later step is given what an attempt read if that didn't hold, or has been undone."""
    undone |= bool((undo := partner(group, step, step.links.undo)) and undo.earlier_runs.undo_began)
    if step.is_group:
        steps = tuple(each if each.skipped else _with_sound_values(step, each, undone=undone) for each in step.steps)
        return copy_with(step, members=(*steps, *step.members[len(steps) :]))
    if step.state is State.DONE and not undone:
        return step
    return copy_with(step, last=None, memory=copy_with(step.memory, captured={}))


def _acted_on(watch: Watch) -> Watch:
    """A skipped step never runs again, so only what follows it does, and once is enough for an `undo` that began."""
    return with_changes(watch, {each.id: each.earlier_runs._replace(undo_began=False) for each in watch.walk()})


def as_kept(watch: Watch, now: float, let_off: Collection[int] = ()) -> Watch:
    """As it ended. What could still undo it or clean it up is queued again."""
    # Whatever still runs of it is the earlier watch's to follow.
    phase = Phase.ENDED if watch.ran else Phase.NOT_STARTED if watch.begun else Phase.UNREACHED
    kept = copy_with(watch, kept=True, phase=phase, unseen=False, seq=None, no_undo=None, baseline_due=None)
    if not watch.is_group:
        return kept
    members = {}
    for step in watch.steps:
        members[step.id] = new = as_kept(step, now, let_off)
        members |= {each.id: each for each in _partners(watch, step, new, now, let_off)}
    rollback = watch.rollback if watch.rollback is Rollback.DONE else None
    return recounted(copy_with(kept, rollback=rollback, members=tuple(members[each.id] for each in watch.members)))


def _let_off(undo: Watch, now: float) -> Watch:
    members = tuple(_let_off(member, now) for member in undo.members)
    ended = {"state": State.CANCELLED, "phase": Phase.UNREACHED, "detail": "skipped", "ended_at": now}
    undo = copy_with(undo, **ended, skipped=True, kept=True, members=members)
    return recounted(undo) if members else undo


def _partners(group: Watch, step: Watch, new: Watch, now: float, let_off: Collection[int] = ()) -> Iterator[Watch]:
    """Its `undo`, `cleanup` and copies, for the run in which the step is `new`."""
    if undo := partner(group, step, step.links.undo):
        if not new.active:
            yield as_kept(undo, now) if is_settled(undo) else _rest_of(undo, step, NextRun(now, let_off))
        else:
            yield _queued_whole(_rest_of(undo, step, NextRun(now)), now) if new.ran_before else fresh_tree(undo, now)
    for link in (step.links.cleanup, step.links.again, step.links.cleanup_again):
        if member := partner(group, step, link):
            if new.active or link != step.links.cleanup:
                yield fresh_tree(member, now)
            else:
                yield as_kept(member, now) if member.ran else _handed_on(fresh_tree(member, now), member)


def _rest_of(undo: Watch, step: Watch, run: NextRun) -> Watch:
    """An `undo` that has not held, queued again. Those of its steps that have held are not repeated."""
    rest = _handed_on(run.continued(undo, restart=False) if undo.is_group else fresh(undo, run.now), undo)
    return _let_off(rest, run.now) if step.id in run.skipped or run.lets_off(undo) else rest


def _handed_on(new: Watch, old: Watch) -> Watch:
    """Where a step of an `undo` has its own, that step is run again here, so only the values still count."""
    values = {each.id: EarlierRuns(values=each.earlier_runs.values) for each in old.walk()}
    return with_changes(new, values | {each.id: each.earlier_runs for each in old.walk_steps()})


def _queued_whole(undo: Watch, now: float) -> Watch:
    """If its step runs again, all of it is due. If not, its steps that have held are passed over."""
    held = {each.id: EarlierRuns(held=each.state is State.DONE and not each.is_group) for each in undo.walk()}
    return with_changes(fresh_tree(undo, now), held)


def fresh_tree(watch: Watch, now: float) -> Watch:
    return copy_with(fresh(watch, now), members=tuple(fresh_tree(member, now) for member in watch.members))


def fresh(watch: Watch, now: float) -> Watch:
    """As it was when it was added, less its members and its baseline."""
    fixed = (
        *("id", "parent", "root", "position", "wave", "role", "links", "spare", "policy", "kind", "name", "target"),
        *("origin", "every", "max_polls", "timeout", "sleep", "chip", "kill", "after"),
    )
    due_at = watch.due_at if not watch.begun and (watch.due_at or 0) > now else None  # an `at` that is still to come
    return Watch(
        **{name: getattr(watch, name) for name in fixed},
        created_at=now,
        deadline=None,
        due_at=due_at,
        phase=Phase.QUEUED,
        explanation=Explanation(),
    )
