"""The new watch of a retry, a rollback or a fresh run: a copy of an ended one's whole tree, with some parts new again.

What an earlier run has done and undone is thus in the newest one, and in no other place.
"""

from collections.abc import Sequence

from watchtui._core.errors import Refusal, unknown
from watchtui._core.membership import Role, Schedule
from watchtui._core.verdicts.groups.earlier_runs import including_this_run, with_values_kept
from watchtui._core.verdicts.groups.kept_baselines import with_baselines
from watchtui._core.verdicts.groups.next_run import NextRun, as_kept, fresh, fresh_tree
from watchtui._core.verdicts.groups.undo_record import not_undone
from watchtui._core.verdicts.groups.unit_of_work import id_of
from watchtui._core.verdicts.groups.wording import PATH_SEPARATOR, below
from watchtui._core.watch import State, Watch, copy_with

_ROLLBACK_OF = "rollback of "


def for_fresh_run(old: Watch, now: float) -> Watch:
    """All of it runs again. A member becomes a watch by itself."""
    ids = {each.id for each in old.walk()}
    for use in (use for each in old.walk() for use in each.links.values if id_of(each) + use.source not in ids):
        raise Refusal(f"it uses {{{use.token}}}, so it can't run by itself; retry watch {old.root}")
    new = fresh_tree(old, now)
    links = new.links._replace(undo=None, cleanup=None, again=None, cleanup_again=None)
    new = copy_with(new, links=links, role=Role.STEP, position=0, wave=0, name=old.name.removeprefix(_ROLLBACK_OF))
    return with_baselines(new, old, keep=False)


def for_retry(old: Watch, now: float, *, start_from: str | None = None, skip: Sequence[str] = ()) -> Watch:
    if old.state is State.DONE and old.rollback_of is None and start_from is None:
        raise Refusal(f"watch {old.id} held, so there is nothing to go on with", flag_advice="give --from STEP")
    old = including_this_run(old)
    undos = (each for each in old.walk() if each.earlier_runs.undo_began)
    used = {id_of(undo) + use.source for undo in undos for use in undo.links.values if use.required}
    retry = NextRun(now, _named(old, skip), _named(old, [start_from] if start_from else []), used)
    new = with_values_kept(retry.continued(old, restart=False), old) if old.is_group else fresh(old, now)
    new = copy_with(new, retry_of=old.id, name=old.name.removeprefix(_ROLLBACK_OF) if old.rollback_of else old.name)
    return with_baselines(new, old, keep=True)


def for_rollback(old: Watch, now: float, *, skip: Sequence[str] = ()) -> Watch:
    """Every step stays as it ended, and the `undo` steps that have not held are queued."""
    if not any(not_undone(old)):
        has_undo = any(each.links.undo for each in old.walk())
        raise Refusal(
            f"watch {old.id} has nothing left to undo" if has_undo else f"no step of watch {old.id} has an undo"
        )
    old = including_this_run(old)
    kept = as_kept(old, now, let_off=_named(old, skip, among_undos=True))
    assert old.policy is not None
    new = copy_with(
        fresh(old, now),
        name=old.name if old.rollback_of else _ROLLBACK_OF + old.name,
        members=kept.members,
        counts=kept.counts,
        schedule=Schedule(next=old.policy.size, closed=True),
        after=None,
        rollback_of=old.id,
    )
    return with_baselines(new, old, keep=True)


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
