"""The new watch of a retry, a rollback or a fresh run: a copy of an ended one's whole tree, with some parts new again.

What an earlier run has done and undone is thus in the newest one, and in no other place.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from watchtui._core.errors import Refusal, unknown
from watchtui._core.membership import Role, Rollback, Schedule
from watchtui._core.phases import Phase
from watchtui._core.poll_state import Explanation, Memory
from watchtui._core.verdicts.groups.orders import require_no_question
from watchtui._core.verdicts.groups.undo_record import is_settled, not_undone, partner
from watchtui._core.verdicts.groups.unit_of_work import id_of, recounted
from watchtui._core.verdicts.groups.wording import PATH_SEPARATOR, below
from watchtui._core.verdicts.memory import restart_clocks
from watchtui._core.watch import State, Watch, copy_with

_ROLLBACK_OF = "rollback of "
_PARTNERS = ("undo", "cleanup", "again", "cleanup_again")


def for_fresh_run(old: Watch, now: float) -> Watch:
    """All of it runs again. A member becomes a watch by itself."""
    ids = {each.id for each in old.walk()}
    for use in (use for each in old.walk() for use in each.links.values if id_of(each) + use.source not in ids):
        raise Refusal(f"it uses {{{use.token}}}, so it can't run by itself; retry watch {old.root}")
    new = _fresh_tree(old, now)
    links = new.links._replace(undo=None, cleanup=None, again=None, cleanup_again=None)
    new = copy_with(new, links=links, role=Role.STEP, position=0, wave=0, name=old.name.removeprefix(_ROLLBACK_OF))
    return _with_baselines(new, old, keep=False)


def for_retry(old: Watch, now: float, *, start_from: str | None = None, skip: Sequence[str] = ()) -> Watch:
    if old.state is State.DONE and old.rollback_of is None and start_from is None:
        raise Refusal(f"watch {old.id} held, so there is nothing to go on with", flag_advice="give --from STEP")
    retry = _Retry(now, skipped=_named(old, skip), first=_named(old, [start_from] if start_from else []))
    retry.after_rollback = old.rollback_of is not None
    for undo in (each for each in old.walk() if each.role is Role.UNDO and each.ran and not each.spare):
        retry.forgotten |= {id_of(undo) + use.source for use in undo.links.values if use.required}
    new = retry.continued(old, restart=False) if old.is_group else _fresh(old, now)
    new = copy_with(new, retry_of=old.id, name=old.name.removeprefix(_ROLLBACK_OF) if old.rollback_of else old.name)
    return _with_baselines(new, old, keep=True)


@dataclass
class _Retry:
    """Decides, for each step, whether it stays as it ended or runs again."""

    now: float
    skipped: Collection[int]
    # The steps that `--from` names, and those whose values an `undo` has used.
    first: Collection[int]
    forgotten: set[int] = field(default_factory=set)
    after_rollback: bool = False

    def continued(self, group: Watch, *, restart: bool) -> Watch:
        """The group begins again. With `restart`, so do all its steps but for the skipped ones."""
        assert group.policy is not None
        members, shaken = {}, False
        # What an earlier server answered says nothing of the next one.
        restart |= any(each.role is Role.SERVER and not self._stays(each) for each in group.steps)
        for step in group.steps:
            follows = shaken and (group.policy.in_order or step.role is Role.BETWEEN)
            undo, cleanup = (partner(group, step, link) for link in (step.links.undo, step.links.cleanup))
            undone = bool(undo and (undo.ran or self._was_half_undone(undo)))
            whole = restart or follows or undone or step.id in self.first
            new = self._step(step, restart=whole or bool(cleanup and cleanup.ran) or step.id in self.forgotten)
            if step.skipped or self._lets_off(step):
                if not step.skipped:
                    require_no_question(step, group, list(new.walk()))
                new = copy_with(_kept(step, self.now), skipped=True)
                undos = [each for each in (undo, *step.walk()) if each and each.role is Role.UNDO and each.ran]
                # A retry that kept the skipped step and its undos has already run again what came after them.
                is_old_news = step.skipped and not self.after_rollback and all(each.kept for each in undos)
                shaken |= bool(undos) and not is_old_news
            else:
                shaken |= undone or (new.active and (self._has_undone(step) or self._names(step, self.first)))
            if new.active and (step.ran or step.ran_before) and not (undo and is_settled(undo)):
                new = copy_with(new, ran_before=True)
            members[step.id] = new
            members |= {each.id: each for each in _partners(group, step, self.now, all_fresh=new.active)}
        return recounted(copy_with(_fresh(group, self.now), members=tuple(members[each.id] for each in group.members)))

    def _step(self, step: Watch, *, restart: bool) -> Watch:
        if not restart and self._stays(step):
            return _kept(step, self.now)
        return self.continued(step, restart=restart) if step.is_group else _fresh(step, self.now)

    def _stays(self, step: Watch) -> bool:
        named = self._names(step, {*self.first, *self.forgotten})
        changed = self._was_half_undone(step) or any(map(_is_dead_server, step.walk()))
        return step.state is State.DONE and not (step.rollback or named or changed)

    def _lets_off(self, step: Watch) -> bool:
        """It is named, or is a group with nothing left but what is named."""
        left = [each for each in step.steps if not each.skipped]
        return step.id in self.skipped or (bool(left) and all(map(self._lets_off, left)))

    def _has_undone(self, step: Watch) -> bool:
        return any(each.role is Role.UNDO and each.ran for each in step.walk()) or self._was_half_undone(step)

    def _was_half_undone(self, step: Watch) -> bool:
        """An `undo` in it had begun before the rollback that is retried, which has skipped it or not reached it."""
        return self.after_rollback and any(each.role is Role.UNDO and each.ran_before for each in step.walk())

    @staticmethod
    def _names(step: Watch, ids: Collection[int]) -> bool:
        return bool(ids) and any(each.id in ids for each in step.walk())


def _is_dead_server(watch: Watch) -> bool:
    """It held, and has ended since. One that exited 0 has become a daemon, and a kept one is an earlier run's."""
    has_ended = watch.phase is not Phase.SERVING and watch.exit_code != 0 and not watch.kept
    return watch.kind == "serve" and watch.state is State.DONE and has_ended and not watch.skipped


def for_rollback(old: Watch, now: float, *, skip: Sequence[str] = ()) -> Watch:
    """Every step stays as it ended, and the `undo` steps that have not held are queued."""
    if not any(not_undone(old)):
        has_undo = any(each.links.undo for each in old.walk())
        raise Refusal(
            f"watch {old.id} has nothing left to undo" if has_undo else f"no step of watch {old.id} has an undo"
        )
    let_off = _named(old, skip, among_undos=True)
    kept = _kept(old, now, let_off=let_off)
    assert old.policy is not None
    return copy_with(
        _fresh(old, now),
        name=old.name if old.rollback_of else _ROLLBACK_OF + old.name,
        members=kept.members,
        counts=kept.counts,
        schedule=Schedule(next=old.policy.size, closed=True),
        after=None,
        rollback_of=old.id,
    )


def _kept(watch: Watch, now: float, let_off: Collection[int] = ()) -> Watch:
    """As it ended. What could still undo it or clean it up is queued again."""
    # Whatever still runs of it is the earlier watch's to follow.
    phase = Phase.ENDED if watch.ran else watch.phase
    kept = copy_with(watch, kept=True, phase=phase, unseen=False, seq=None, no_undo=None, baseline_due=None)
    if not watch.is_group:
        return kept
    members = {}
    for step in watch.steps:
        members[step.id] = _kept(step, now, let_off)
        for each in _partners(watch, step, now, all_fresh=False):
            is_let_off = (
                each.active and each.id == id_of(step) + (step.links.undo or 0) and _any_in(let_off, step, each)
            )
            members[each.id] = _let_off(each, now) if is_let_off else each
    rollback = watch.rollback if watch.rollback is Rollback.DONE else None
    return recounted(copy_with(kept, rollback=rollback, members=tuple(members[each.id] for each in watch.members)))


def _any_in(ids: Collection[int], *watches: Watch) -> bool:
    return any(watch.id in ids for watch in watches)


def _let_off(undo: Watch, now: float) -> Watch:
    members = tuple(_let_off(member, now) for member in undo.members)
    ended = {"state": State.CANCELLED, "phase": Phase.UNREACHED, "detail": "skipped", "ended_at": now}
    undo = copy_with(undo, **ended, skipped=True, kept=True, members=members)
    return recounted(undo) if members else undo


def _partners(group: Watch, step: Watch, now: float, *, all_fresh: bool) -> Iterator[Watch]:
    """Its `undo`, `cleanup` and copies. With a step that stays, so do an `undo` that held and a `cleanup` that ran."""
    for name in _PARTNERS:
        if member := partner(group, step, getattr(step.links, name)):
            is_over = is_settled(member) if name == "undo" else name == "cleanup" and member.ran
            if is_over and not all_fresh:
                yield _kept(member, now)
            elif name == "undo" and member.is_group and not all_fresh:  # those of its steps that held aren't repeated
                yield _Retry(now, (), ()).continued(member, restart=False)
            else:  # an `undo` that is tried again may have done half its work, even if this run doesn't reach it
                had_begun = name == "undo" and not all_fresh and (member.ran or member.ran_before)
                yield copy_with(_fresh_tree(member, now), ran_before=had_begun)


def _fresh_tree(watch: Watch, now: float) -> Watch:
    return copy_with(_fresh(watch, now), members=tuple(_fresh_tree(member, now) for member in watch.members))


def _fresh(watch: Watch, now: float) -> Watch:
    """As it was when it was added, less its members and its baseline."""
    fixed = (
        *("id", "parent", "root", "position", "wave", "role", "links", "spare", "policy", "kind", "name", "target"),
        *("origin", "every", "max_polls", "timeout", "sleep", "chip", "kill", "after"),
    )
    # An `at` that is still to come is kept, but for the outermost watch's: who runs it again means now.
    due_at = watch.due_at if watch.parent is not None and not watch.begun and (watch.due_at or 0) > now else None
    return Watch(
        **{name: getattr(watch, name) for name in fixed},
        created_at=now,
        deadline=None,
        due_at=due_at,
        phase=Phase.QUEUED,
        explanation=Explanation(),
    )


def _with_baselines(new: Watch, old: Watch, *, keep: bool) -> Watch:
    """With `keep`, a baseline stays unless the step before which it was taken runs again, with all its jobs."""
    before, after = ({each.id: each for each in tree.walk()} for tree in (old, new))
    any_undone = any(each.role is Role.UNDO and each.ran for each in before.values())

    def planned(watch: Watch) -> Watch:
        if watch.members:
            return copy_with(watch, members=tuple(map(planned, watch.members)))
        was, link = before[watch.id], watch.links.baseline_before_step
        if watch.links.follows_log and id_of(watch) + watch.links.follows_log not in after:
            watch = copy_with(watch, links=watch.links._replace(follows_log=None))
        if not watch.active or (
            link is None and not (was.memory.first_cursor or was.memory.trail or was.memory.ever_present)
        ):
            return watch
        step = None if link is None else after.get(id_of(watch) + link)
        runs_again = bool(step and step.active and not any(each.is_job and each.kept for each in step.walk()))
        if not keep or runs_again or was.baseline_due or watch.kind == "stream" or (link is None and any_undone):
            return copy_with(watch, baseline_due=step.id if step and step.active else watch.id if link else new.id)
        cursor = None if was.memory.skip_lines else was.memory.first_cursor
        trail, present = restart_clocks(was.memory).trail, was.memory.ever_present
        return copy_with(watch, memory=Memory(cursor=cursor, first_cursor=cursor, trail=trail, ever_present=present))

    return planned(new)


def _named(tree: Watch, names: Sequence[str], *, among_undos: bool = False) -> set[int]:
    """The steps with these names, paths (`web05/deploy`) or ids. A name may be that of a step of every host."""
    steps = [each for each in below(tree) if not each.watch.spare and (among_undos or not each.watch.role.unwinds)]
    found: set[int] = set()
    for name in names:
        path = tuple(part.strip() for part in name.replace(PATH_SEPARATOR.strip(), "/").split("/"))
        meant = [each.watch for each in steps if each.watch.name == name or each.path[-len(path) :] == path]
        if not (meant := meant or [each.watch for each in steps if str(each.watch.id) == name]):
            raise Refusal(unknown("step", name, list(dict.fromkeys(each.watch.name for each in steps))[:40]))
        found |= {id_of(each) for watch in meant for each in (watch.walk() if among_undos else [watch])}
    return found
