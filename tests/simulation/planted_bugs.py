"""Bugs that the simulation must catch. Each is the real product with one part replaced by a faulty subclass or wrapper.

To add one, write the faulty part and list it in BUGS, with the invariant that it breaks and a history that shows it.
"""

from dataclasses import replace
from types import SimpleNamespace
from typing import NamedTuple

from tests.simulation import invariants as rule
from tests.simulation.history import History
from tests.simulation.plans import Plan, check, group, job, outermost
from tests.simulation.targets import HINT, SimulatedReaders
from tests.simulation.world import Product
from watchtui._control import client
from watchtui._core.verdicts.groups.polling import JobState
from watchtui._core.verdicts.outbox import Status
from watchtui._core.watch import Reason, State, copy_with
from watchtui._engine.outbox_worker import OutboxWorker
from watchtui._engine.poller import Poller
from watchtui._engine.watch_task import WatchTask
from watchtui._runner.parts import RunnerParts
from watchtui._runner.runner import Runner


class Bug(NamedTuple):
    """A faulty product, the invariant that it breaks, and a history in which the real product breaks none."""

    invariant: str
    product: Product
    history: History
    store: str = "memory"


def history(plan, *steps, fates=None):
    """`fates` are by name for the first run, or by name and run. The time after the adding is swept."""
    by_run = {key if isinstance(key, tuple) else (key, 1): fate for key, fate in (fates or {}).items()}
    return History([("add", outermost(plan), None, 0), *steps], fates=by_run)


def with_parts(**parts):
    return Product(parts=RunnerParts(**parts))


def with_client(**orders):
    return Product(client=SimpleNamespace(**(vars(client) | orders)))


async def cancel_even_if_ended(database, watch_ids, **flags):
    await client.cancel(database, watch_ids, **flags)
    async with database.transaction() as transaction:
        await transaction.run("UPDATE counters SET revision = revision + 1")
        update = "UPDATE watches SET state = 'cancelled', revision = (SELECT revision FROM counters) WHERE id = ?"
        await transaction.run(update, *watch_ids)


class _UnknownIsTrue:
    """Wraps a condition."""

    def __init__(self, condition):
        self._condition = condition

    def __getattr__(self, name):
        return getattr(self._condition, name)

    def holds(self, *arguments):
        return self._condition.holds(*arguments) is not False


class TakesUnknownAsTrue(SimulatedReaders):
    def definition(self, *stored):
        definition = super().definition(*stored)
        stages = tuple(replace(stage, until=_UnknownIsTrue(stage.until)) for stage in definition.stages)
        return replace(definition, stages=stages)


class TakesNoBaseline(SimulatedReaders):
    async def with_baseline(self, definition, watch, *_, **__):
        return watch


class KeepsItsHint(WatchTask):
    async def conclude(self, work, watch, job):
        return await super().conclude(work, copy_with(watch, detail=f"{watch.detail}; warning: {HINT}"), job)


class OverlooksDoubt(WatchTask):
    async def conclude(self, work, watch, job):
        doubted = watch.reason is Reason.AMBIGUOUS
        done = copy_with(watch, state=State.DONE, reason=None, detail="ok", message="ok")
        return await super().conclude(work, done if doubted else watch, job)


class ForgetsItsJob(WatchTask):
    async def conclude(self, work, watch, job):
        return await super().conclude(work, watch, JobState.OVER)


class DropsDeliveries(WatchTask):
    async def conclude(self, work, watch, job):
        kept = await super().conclude(work, watch, job)
        work.deliveries.clear()
        return kept


class OverlooksOrders(WatchTask):
    """It takes on whatever version and bound are stored, as if it had polled under those."""

    def heed(self, control):
        if control is None:
            super().heed(control)

    async def conclude(self, work, watch, job):
        stored = await work.get(watch.id)
        unchanged = {name: getattr(stored, name) for name in ("version", "deadline", "max_polls")}
        return await super().conclude(work, copy_with(watch, **unchanged), job)


class PollsWithoutSyncing(WatchTask):
    def before_poll(self):
        pass


class StopsWhileWriting(WatchTask):
    def heed(self, control):
        super().heed(control)
        if control is None and not self.task.cancelling():
            self.task.cancel()


class StartsItsJobAtEachLoad(WatchTask):
    async def _open(self, watch, stored, secrets):
        probe = await super()._open(watch, stored, secrets)
        if watch.job_runs:
            folder, supervisors = self._host.supervision(watch)
            await (await supervisors.prepare_job(folder, probe.definition.target, None)).go(watch.deadline)
        return probe


class StartsWithoutLooking(WatchTask):
    """It neither stops for an order, nor asks whether the job is still wanted."""

    def heed(self, control):
        pass

    async def _start_job(self, watch, probe, secrets):
        if not (started := await super()._start_job(watch, probe, secrets)):
            folder, supervisors = self._host.supervision(watch)
            await (await supervisors.prepare_job(folder, probe.definition.target, None)).go(float("inf"))
        return started


class NeverRetries(OutboxWorker):
    async def settle(self, delivery, status, outcome):
        await super().settle(delivery, Status.FAILED if status is Status.PENDING else status, outcome)


class RunsActionsUnmarked(OutboxWorker):
    async def _run_action(self, action):
        await self.settle(action, *await self.host.perform(action, None))


class HoldsNoActionBack(OutboxWorker):
    async def _held_back(self, waiting):
        return []


class SeesNoNewWork(Runner):
    def has_work(self):
        return False


class CountsExtraPolls(WatchTask):
    class poller_class(Poller):
        async def _judge(self, listener, poll):
            return await super()._judge(listener, poll._replace(extra=False))


class PollsAtEachEvent(WatchTask):
    class poller_class(Poller):
        def _on_event(self):
            self.poll_now()


class TrustsEvents(WatchTask):
    class poller_class(Poller):
        async def _wait(self):
            while self._subscribed:
                self._wakeup = self._loop.create_future()
                await self._wakeup
            return await super()._wait()


_PLAIN, _UNPACED = check("a", timeout=4), check("a", timeout=4, max_errors=3)._replace(unpaced=True)
_WAITS, _SLOW = {"a": ("running", 0)}, {"a": ("ok", 3)}
_CANCEL = ("user_orders", "cancel", "a", ("keep",), 1.1)


def _task_bug(invariant, watch_task, history, store="memory"):
    return Bug(invariant, with_parts(watch_task=watch_task), history, store)


BUGS = {
    "an extra poll counts as an error in a row": _task_bug(
        rule.EXTRA_POLLS, CountsExtraPolls, history(_UNPACED, fates={"a": ("down", 0)})
    ),
    "a flood of events is a flood of polls": _task_bug(
        rule.PACE,
        PollsAtEachEvent,
        history(_UNPACED, *[("target_changes", "a", "running", "flooding", 1.1)] * 3, fates=_WAITS),
    ),
    "the timer stops once events come": _task_bug(rule.ENDS_ONCE, TrustsEvents, history(_UNPACED, fates=_WAITS)),
    "unknown passes for true": Bug(
        rule.TRUE_VERDICTS, Product(readers=TakesUnknownAsTrue), history(_PLAIN, fates={"a": ("down", 0)})
    ),
    "a doubtful success is a success": _task_bug(
        rule.TRUE_VERDICTS, OverlooksDoubt, history(_PLAIN, fates={"a": ("doubtful", 0)})
    ),
    "a success keeps its hint": _task_bug(rule.NO_EXCUSES, KeepsItsHint, history(_PLAIN)),
    **{
        f"a {form} step has no baseline, and misses what its job did": Bug(
            rule.KEPT,
            Product(readers=TakesNoBaseline),
            history(group("steps", "top", job("a"), Plan(form, "b", {"timeout": 2}))),
        )
        for form in ("log", "stream", "changed")
    },
    "a verdict's messages are not queued": _task_bug(rule.DELIVERED, DropsDeliveries, history(_PLAIN)),
    "a job is forgotten at its verdict": _task_bug(
        rule.NOT_BESIDE,
        ForgetsItsJob,
        history(group("steps", "top", job("a", until="exec.pid > 0"), job("b")), fates=_SLOW),
    ),
    "a job is started after a cancel": _task_bug(rule.JOB_CANCELLED, StartsWithoutLooking, history(job("a"), _CANCEL)),
    "a job is started during a pause": _task_bug(
        rule.PAUSE_HOLDS, StartsWithoutLooking, history(job("a"), ("user_orders", "pause", "a", 30, 1.1))
    ),
    "a job is started after its deadline": _task_bug(
        rule.JOB_CANCELLED, StartsWithoutLooking, history(job("a", timeout=1), ("clock_jumps", 3, 1.1))
    ),
    "an extension is overlooked": _task_bug(
        rule.TRUE_VERDICTS, OverlooksOrders, history(_PLAIN, ("user_orders", "extend", "a", 2, 0), fates=_WAITS)
    ),
    "an edit is overlooked": _task_bug(
        rule.NEW_CONDITIONS,
        OverlooksOrders,
        history(_PLAIN, ("user_orders", "edit", "a", ("failed", "ok"), 1.1), fates={"a": ("ok", 2)}),
        "database",
    ),
    "a new runner starts a job again": _task_bug(
        rule.JOB_ONCE,
        StartsItsJobAtEachLoad,
        history(job("a"), ("runner", "is killed", 0), fates=_SLOW),
        "database",
    ),
    "a poll doesn't look for a cancel first": _task_bug(
        rule.CANCEL_WINS, PollsWithoutSyncing, history(_PLAIN, _CANCEL, fates=_WAITS), "database"
    ),
    "a runner that stops drops its unwritten verdict": _task_bug(
        rule.KEPT,
        StopsWhileWriting,
        history(
            _PLAIN,
            ("outage", "full_until", 0.7),
            ("target_changes", "a", "failed", 0),
            ("runner", "hands over", 1.1),
        ),
        "database",
    ),
    "a cancel overwrites a verdict": Bug(
        rule.ENDS_ONCE, with_client(cancel=cancel_even_if_ended), history(_PLAIN, _CANCEL), "database"
    ),
    "a failed message is not tried again": Bug(
        rule.DELIVERED,
        with_parts(outbox_worker=NeverRetries),
        history(_PLAIN, ("outage", "channels_down_until", 1.1)),
        "database",
    ),
    "an action that a crash cut off is run again": Bug(
        rule.AT_MOST_ONCE,
        with_parts(outbox_worker=RunsActionsUnmarked),
        history(_PLAIN, ("runner", "is killed", 0)),
        "database",
    ),
    "an action begins beside its job": Bug(
        rule.NOT_BESIDE,
        with_parts(outbox_worker=HoldsNoActionBack),
        history(job("a", timeout=1), fates=_SLOW),
        "database",
    ),
    "an idle runner leaves without a last look": Bug(
        rule.NOT_STRANDED,
        Product(runner=SeesNoNewWork),
        history(_PLAIN, ("add", outermost(check("b")), None, 1.1)),
        "database",
    ),
}
