"""Bugs in groups and runbooks. The rules are plain functions, so each is planted in what the store tells them."""

from tests.simulation import invariants as rule
from tests.simulation.plans import AT_AS_TYPED, Plan, check, group, job
from tests.simulation.planted_bugs import Bug, ForgetsItsJob, history, with_parts
from tests.simulation.world import Product
from watchtui._core.membership import EarlierRuns, Role
from watchtui._core.phases import Phase
from watchtui._core.verdicts.groups import reruns
from watchtui._core.watch import State, copy_with
from watchtui._engine.memory_store import MemoryStore
from watchtui._engine.watch_task import WatchTask


def _mapped(change, watch):
    return change(copy_with(watch, members=tuple(_mapped(change, member) for member in watch.members)))


def added_as(change):
    """Each watch is changed as it is stored."""

    class Store(MemoryStore):
        def insert(self, tree, definitions):
            super().insert(_mapped(change, tree), definitions)

    return Product(store=Store)


def saved_as(change):
    """Each watch is changed whenever a transaction writes it."""

    class Store(MemoryStore):
        async def save(self, changes, deliveries):
            await super().save([each._replace(after=change(each.after)) for each in changes], deliveries)

    return Product(store=Store)


def read_as(change):
    """The rules are given a changed watch, while the witness sees what is stored."""

    class Store(MemoryStore):
        async def get(self, watch_id):
            return change(await super().get(watch_id))

        async def member(self, group_id, position):
            return change(await super().member(group_id, position))

        async def subtree(self, watch_id):
            return list(map(change, await super().subtree(watch_id)))

    return Product(store=Store)


def rerun_as(verb, change):
    """A retry or a rollback is planned from a changed record of the earlier run."""

    def plan(old, now, **options):
        return getattr(reruns, f"for_{verb}")(_mapped(change, old), now, **options)

    return Product(**{f"for_{verb}": plan})


def changing(part, **changes):
    """Of a watch's `policy`, `links` or `counts`."""
    return lambda watch: copy_with(watch, **{part: getattr(watch, part) and getattr(watch, part)._replace(**changes)})


def only(is_meant, **changes):
    return lambda watch: copy_with(watch, **changes) if is_meant(watch) else watch


def _with_undos_swapped(group):
    """Those of its first two steps."""
    if not group.members:
        return group
    first, second, *rest = group.members
    undos = second.id + second.links.undo - first.id, first.id + first.links.undo - second.id
    swapped = (changing("links", undo=undo)(step) for step, undo in zip((first, second), undos, strict=True))
    return copy_with(group, members=(*swapped, *rest))


def _as_if_it_had_failed(watch):
    """The step `a` runs again, but nothing is known of its undo."""
    return only(_is_undo, phase=Phase.UNREACHED)(only(lambda step: step.name == "a", state=State.FAILED)(watch))


class ForgetsWhyNotToUndo(WatchTask):
    """It doesn't tell the rules that a job's outcome is unknown."""

    async def conclude(self, work, watch, job):
        kept = await super().conclude(work, watch, job)
        await work.update(watch, no_undo=None)
        return kept


def _is_undo(watch):
    return watch.role is Role.UNDO


def _steps(*members, **keys):
    return group("steps", "top", *members, **keys)


def _fleet(**keys):
    return group("all", "top", job("a"), job("b"), job("c"), **keys)


_A, _B, _QUESTION = job("a", undo="undo-a"), job("b", undo="undo-b"), Plan("approve", "question")
_A_FAILS, _B_FAILS, _C_FAILS = ({name: ("failed", 0.3)} for name in "abc")
_ROLLBACK, _RETRY = (("goes_on", verb, None, 0, 1.1) for verb in ("rollback", "retry"))
_SOURCE = job("a")
_HALF_UNDONE = job("b")._replace(undo=group("steps", "undo-b", job("stop"), job("restore")))
_RESTORED = job("b")._replace(undo=job("restore", uses=_SOURCE))
_RETRY_FROM_A = ("goes_on", "retry", "start_from", "a", 1.1)
_FAILS_EARLIER = dict.fromkeys(("b", "restore", ("c", 2)), ("failed", 0.3))

BUGS = {
    "one member too many is under way": Bug(
        rule.PARALLEL, added_as(changing("policy", parallel=3)), history(_fleet(parallel=2))
    ),
    "a job that was given up leaves its place": Bug(
        rule.PARALLEL,
        with_parts(watch_task=ForgetsItsJob),
        history(group("all", "top", job("a", timeout=1), job("b"), parallel=1, max_failures=1), fates={"a": ("ok", 3)}),
    ),
    "the budget is one too large": Bug(
        rule.BUDGET, added_as(changing("policy", max_failures=1)), history(_fleet(parallel=1), fates=_A_FAILS)
    ),
    "members begin while one that has failed undoes itself": Bug(
        rule.BUDGET,
        read_as(changing("counts", failing=0)),
        history(group("all", "top", _A, _B, job("c"), parallel=2), fates={"a": ("failed", 0.05), "undo-a": ("ok", 3)}),
    ),
    "a canary that fails stops nothing": Bug(
        rule.BUDGET,
        added_as(changing("policy", waves=())),
        history(_fleet(waves=[1, 2], max_failures=1), fates=_A_FAILS),
    ),
    "all waves begin together": Bug(rule.WAVES, added_as(only(bool, wave=0)), history(_fleet(waves=[1, 2]))),
    "steps run side by side": Bug(
        rule.IN_ORDER, added_as(changing("policy", in_order=False)), history(_steps(job("a"), job("b")))
    ),
    "a group holds on too few": Bug(
        rule.GROUP_VERDICTS, added_as(changing("policy", max_failures=1)), history(_fleet(), fates=_A_FAILS)
    ),
    "fail_fast cuts a job short": Bug(
        rule.NOT_CUT_SHORT,
        read_as(only(lambda watch: watch.name == "b" and watch.phase is Phase.RUNNING, kind="file")),
        history(group("all", "top", check("a"), job("b"), fail_fast=True), fates={"a": ("failed", 0), "b": ("ok", 3)}),
    ),
    "a job is killed although nobody said so": Bug(
        rule.NOT_CUT_SHORT, added_as(only(bool, kill=True)), history(job("a", timeout=1), fates={"a": ("ok", 3)})
    ),
    "a group waits for a member that it never begins": Bug(
        rule.GROUP_MOVES_ON, added_as(changing("policy", parallel=1)), history(_fleet())
    ),
    "a count is lost": Bug(rule.COUNTS, saved_as(changing("counts", held=0)), history(_fleet())),
    "a group has no bound of its own": Bug(
        rule.ENDS_ONCE,
        saved_as(only(lambda watch: watch.kind == "approve", deadline=None)),
        history(_steps(_QUESTION, timeout=2), fates={"question": ("approve", 1000)}),
    ),
    "an undo that is not needed stays queued": Bug(
        rule.NONE_LEFT, saved_as(only(_is_undo, state=State.ACTIVE, phase=Phase.QUEUED)), history(_steps(_A))
    ),
    "a question's bound approves it": Bug(
        rule.APPROVED,
        added_as(only(lambda watch: watch.kind == "approve", kind="sleep", sleep=1)),
        history(_steps(_QUESTION, job("a")), fates={"question": ("reject", 3)}),
    ),
    "a question can be skipped": Bug(
        rule.APPROVED,
        read_as(only(lambda watch: watch.phase is Phase.ASKING, kind="file")),
        history(
            _steps(_QUESTION, job("a")), ("user_orders", "skip", "question", (), 1.1), fates={"question": ("reject", 3)}
        ),
    ),
    "a step begins before its time of day": Bug(
        rule.JOB_IN_TIME, added_as(only(bool, due_at=None)), history(_steps(job("a", at=AT_AS_TYPED)))
    ),
    "a step that never began is undone": Bug(
        rule.UNDO_BEGUN, added_as(only(bool, ran_before=True)), history(_steps(_A, _B), fates=_A_FAILS)
    ),
    "steps are undone in the wrong order": Bug(
        rule.UNDO_ORDER, added_as(_with_undos_swapped), history(_steps(_A, _B), fates=_B_FAILS)
    ),
    "a guard is not put up again": Bug(
        rule.UNDO_ORDER,
        rerun_as("rollback", only(lambda watch: watch.name == "down", phase=Phase.UNREACHED)),
        history(_steps(job("a", cleanup="down"), _B), _ROLLBACK),
    ),
    "a failure undoes nothing": Bug(
        rule.UNDO_COMPLETE, added_as(changing("policy", manual_rollback=True)), history(_steps(_A), fates=_A_FAILS)
    ),
    "`rollback: manual` is overlooked": Bug(
        rule.UNDO_CAUSE,
        added_as(changing("policy", manual_rollback=False)),
        history(_steps(_A, rollback="manual"), fates=_A_FAILS),
    ),
    "a job whose outcome is unknown is undone": Bug(
        rule.UNDO_CAUSE,
        with_parts(watch_task=ForgetsWhyNotToUndo),
        history(_steps(_A, job("b")), fates={"a": ("lost", 0.3)}),
    ),
    "a server with `kill` is left running": Bug(
        rule.FOLLOWED, added_as(only(bool, kill=None)), history(_steps(Plan("server", "a", {"kill": True}), job("b")))
    ),
    "a fleet is undone all at once": Bug(
        rule.PARALLEL,
        read_as(lambda watch: changing("policy", parallel=None)(watch) if watch.counts.held == 2 else watch),
        history(group("all", "top", _A, _B, job("c"), parallel=1), fates=_C_FAILS),
    ),
    "a rollback forgets what was undone": Bug(
        rule.UNDO_ONCE,
        rerun_as("rollback", lambda watch: copy_with(watch, rollback=None, state=State.FAILED)),
        history(_steps(_A), _ROLLBACK, fates=_A_FAILS),
    ),
    "a cleanup is left out": Bug(
        rule.CLEANED_UP, added_as(changing("links", cleanup=None)), history(_steps(job("a", cleanup="down")))
    ),
    "a retry keeps a check of what was undone": Bug(
        rule.FRESH_CHECKS,
        rerun_as("retry", _as_if_it_had_failed),
        history(_steps(_A, check("b"), job("c")), _RETRY, fates=_C_FAILS),
    ),
    "a retry that doesn't reach a step repeats what its undo has done": Bug(
        rule.UNDO_ONCE,
        added_as(only(bool, earlier_runs=EarlierRuns())),
        history(_steps(job("a"), job("c"), _HALF_UNDONE), _RETRY_FROM_A, fates=_FAILS_EARLIER),
    ),
    "an undo gets a value that is newer than its step": Bug(
        rule.VALUES,
        added_as(only(bool, earlier_runs=EarlierRuns())),
        history(_steps(_SOURCE, job("c"), _RESTORED), _RETRY_FROM_A, fates=_FAILS_EARLIER),
    ),
    "a retry keeps a server that has ended": Bug(
        rule.LIVE_SERVERS,
        rerun_as("retry", only(lambda watch: watch.kind == "serve", exit_code=0)),
        history(_steps(Plan("server", "a"), job("b")), _RETRY, fates={"a": ("killed", 1), "b": ("failed", 3)}),
    ),
    "a step runs with a gap": Bug(
        rule.VALUES,
        saved_as(lambda watch: copy_with(watch, memory=copy_with(watch.memory, captured={"token": "none"}))),
        history(_steps(_SOURCE, Plan("sleep", "pause"), job("b", uses=_SOURCE)), fates={"a": ("mute", 0.3)}),
    ),
}
