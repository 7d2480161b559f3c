"""Which baselines the next run of a watch keeps, and before which step it takes the others anew.

A check must see what the jobs that stay have done, and nothing that an attempt did which is undone or run again.
"""

from collections.abc import Iterator
from typing import NamedTuple

from watchtui._core.poll_state import Memory
from watchtui._core.verdicts.groups.earlier_runs import by_id, has_undo_begun
from watchtui._core.verdicts.groups.unit_of_work import id_of
from watchtui._core.verdicts.memory import restart_clocks
from watchtui._core.watch import Watch, copy_with


class _Changed(NamedTuple):
    """The steps before a watch whose jobs are undone or run again, the latest first."""

    step: Watch
    earlier: "_Changed | None"


def with_baselines(new: Watch, old: Watch, *, keep: bool) -> Watch:
    """With `keep`, a baseline stays unless a step since it was taken is undone, or runs again with all its jobs."""
    before, after = by_id(old), by_id(new)
    any_undone = any(each.earlier_runs.undo_began for each in before.values())

    def planned(watch: Watch, changed: _Changed | None) -> Watch:
        if not watch.policy:
            return planned_leaf(watch, changed)
        members = []
        for member in watch.members:
            is_step = member.position < watch.policy.size
            members.append(planned(member, changed if is_step else None))
            for step in changed_in(watch, member) if is_step and watch.policy.in_order else ():
                changed = _Changed(step, changed)
        return copy_with(watch, members=tuple(members))

    def changed_in(group: Watch, step: Watch) -> Iterator[Watch]:
        """Jobs that run side by side are stood for by their group."""
        inner = step.steps if step.policy and step.policy.in_order else ()
        jobs = [each for each in step.walk_steps() if each.is_job]
        if inner and step.active:
            yield from (each for one in inner for each in changed_in(step, one))
        elif jobs and (_runs_again(step) or has_undo_begun(before[group.id], before[step.id])):
            yield step

    def planned_leaf(watch: Watch, changed: _Changed | None) -> Watch:
        was, link = before[watch.id], watch.links.baseline_before_step
        if watch.links.follows_log and id_of(watch) + watch.links.follows_log not in after:
            watch = copy_with(watch, links=watch.links._replace(follows_log=None))
        has_one = link is not None or was.memory.first_cursor or was.memory.trail or was.memory.ever_present
        if not (watch.active and has_one):
            return watch
        step = None if link is None else after.get(id_of(watch) + link)
        since = _changed_since(step, changed) if step else []
        is_outdated = bool(since or (step and _runs_again(step))) or (link is None and any_undone)
        if not keep or is_outdated or was.baseline_due or watch.kind == "stream":
            first = next((each for each in (step, *since) if each and each.active), watch if link else new)
            return copy_with(watch, baseline_due=first.id)
        cursor = None if was.memory.skip_lines else was.memory.first_cursor
        trail, present = restart_clocks(was.memory).trail, was.memory.ever_present
        return copy_with(watch, memory=Memory(cursor=cursor, first_cursor=cursor, trail=trail, ever_present=present))

    return planned(new, None)


def _runs_again(step: Watch) -> bool:
    return step.active and not any(each.is_job and each.kept for each in step.walk())


def _changed_since(first: Watch, changed: _Changed | None) -> list[Watch]:
    """In their order. `first` is among them if it is one, or lies in one."""
    steps = []
    while changed and _last_id_in(changed.step) >= id_of(first):
        steps.append(changed.step)
        changed = changed.earlier
    return steps[::-1]


def _last_id_in(watch: Watch) -> int:
    return _last_id_in(watch.members[-1]) if watch.members else id_of(watch)
