"""What a watch's runs hand on to one another, so that each `undo` is right for what its step last did."""

from collections.abc import Iterator, Mapping

from watchtui._core.membership import EarlierRuns, Role
from watchtui._core.phases import Phase
from watchtui._core.verdicts.groups.undo_record import partner
from watchtui._core.verdicts.groups.unit_of_work import UnitOfWork, id_of
from watchtui._core.verdicts.groups.values import value_or_none
from watchtui._core.watch import State, Watch, copy_with

ById = Mapping[int | None, Watch]


def by_id(tree: Watch) -> dict[int | None, Watch]:
    return {each.id: each for each in tree.walk()}


def with_changes(tree: Watch, changes: Mapping[int | None, EarlierRuns]) -> Watch:
    members = tuple(with_changes(member, changes) for member in tree.members)
    return copy_with(tree, members=members, earlier_runs=changes.get(tree.id, tree.earlier_runs))


async def prepare_to_run(work: UnitOfWork, step: Watch, undo_or_cleanup: Watch) -> None:
    """Those inside an `undo` or a `cleanup` were prepared together with it."""
    for each in () if step.role.unwinds else await work.subtree(undo_or_cleanup):
        if each.active and (each := await work.get(each.id)) is not (due := _as_due_for(step, each)):
            await work.put(due)


def _as_due_for(step: Watch, part: Watch) -> Watch:
    """A part of the step's `undo` or `cleanup`. What was handed on to it counts only until the step runs again."""
    earlier = part.earlier_runs
    if not (earlier.held or earlier.values):
        return part
    if step.ran and not step.kept:
        return copy_with(part, earlier_runs=EarlierRuns())
    if not earlier.held:
        return part
    verdict = {"state": State.DONE, "reason": None, "detail": "held", "ended_at": part.created_at}
    return copy_with(part, **verdict, phase=Phase.ENDED, kept=True, earlier_runs=earlier._replace(held=False))


def including_this_run(tree: Watch, step: Watch | None = None) -> Watch:
    """An ended tree, with `earlier_runs` as the next run must see them. `step` is the one that it unwinds."""
    watch = _as_due_for(step, tree) if step else tree
    undo_began = watch.role is Role.UNDO and any(
        each.ran and not (each.is_group or each.kept or each.spare) for each in watch.walk_steps()
    )
    has_lapsed = watch.rollback is not None or any(map(_is_dead_server, watch.walk()))
    earlier = watch.earlier_runs._replace(
        undo_began=watch.earlier_runs.undo_began or undo_began,
        no_longer_holds=watch.earlier_runs.no_longer_holds or has_lapsed,
    )
    steps = {id_of(each) + link: each for each in watch.steps for link in (each.links.undo, each.links.cleanup) if link}
    members = tuple(including_this_run(each, step or steps.get(id_of(each))) for each in watch.members)
    return copy_with(watch, members=members, earlier_runs=earlier)


def _is_dead_server(watch: Watch) -> bool:
    """It held, and has ended since. One that exited 0 has become a daemon, and a kept one is an earlier run's."""
    has_ended = watch.phase is not Phase.SERVING and watch.exit_code != 0 and not watch.kept
    return watch.kind == "serve" and watch.state is State.DONE and has_ended and not watch.skipped


def has_undo_begun(group: Watch, step: Watch) -> bool:
    """The step's own, or one inside it."""
    undo = partner(group, step, step.links.undo)
    return bool(undo and undo.earlier_runs.undo_began) or any(has_undo_begun(step, each) for each in step.steps)


def with_values_kept(new: Watch, old: Watch) -> Watch:
    """Where a retry forgets the values of a step, each `undo` and `cleanup` that is due already keeps them."""
    before, after, changes = by_id(old), by_id(new), {}
    for part, inside in _due_parts(new):
        values = {
            use.token: value_or_none(before[source.id], use)
            for use in part.links.values
            if _is_replaced(source := after[id_of(part) + use.source], before[source.id])
            and (source.id not in inside or source.earlier_runs.held)
        }
        changes[part.id] = part.earlier_runs._replace(values=values | dict(before[part.id].earlier_runs.values))
    return with_changes(new, changes)


def _is_replaced(source: Watch, old: Watch) -> bool:
    return source.active or (source.last, source.memory.captured) != (old.last, old.memory.captured)


def _due_parts(group: Watch) -> Iterator[tuple[Watch, ById]]:
    """Each queued part of the `undo` and `cleanup` of a step that has run, and all the parts beside it."""
    for step in (step for step in group.steps if step.ran or step.ran_before):
        yield from _due_parts(step)
        for link in (step.links.undo, step.links.cleanup):
            parts = by_id(whole) if (whole := partner(group, step, link)) else {}
            yield from ((part, parts) for part in parts.values() if part.active)
