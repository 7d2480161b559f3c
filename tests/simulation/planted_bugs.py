"""Bugs that the simulation must catch. Each is the real product with one part replaced by a faulty subclass or wrapper.

To add one, write the faulty part and list it in BUGS, with the invariant that it breaks.
"""

from dataclasses import replace
from types import SimpleNamespace
from typing import NamedTuple

from tests.simulation import invariants as rule
from tests.simulation.world import REAL, Product
from watchtui._control import watches
from watchtui._control.admission import load_definition
from watchtui._core.verdicts.outbox import Status
from watchtui._home.lock import RunnerLock
from watchtui._runner.outbox_worker import OutboxWorker
from watchtui._runner.parts import RunnerParts
from watchtui._runner.poller import Poller
from watchtui._runner.runner import Runner
from watchtui._runner.watch_task import WatchTask
from watchtui._store import queries, runner_writes
from watchtui._store.stored_watches import queue_deliveries


class Bug(NamedTuple):
    """A faulty product, and the invariant that it breaks."""

    invariant: str
    product: Product
    # Chance takes up to thousands of histories to meet a race, so a race lists the steps that lead to it: the first
    # watch, and then steps of `History`, each with the seconds that follow it.
    # The time after the first watch is swept.
    steps: tuple = ()


def with_parts(**parts):
    return Product(parts=RunnerParts(**parts))


def with_commands(**commands):
    return Product(commands=SimpleNamespace(**(vars(REAL.commands) | commands)))


async def cancel_even_if_ended(database, watch_ids):
    await watches.cancel(database, watch_ids)
    async with database.transaction() as transaction:
        await transaction.run("UPDATE watches SET state = 'cancelled' WHERE id = ?", *watch_ids)


class UnknownIsTrue:
    """Wraps a condition."""

    def __init__(self, condition):
        self._condition = condition

    def __getattr__(self, name):
        return getattr(self._condition, name)

    def holds(self, *arguments):
        return self._condition.holds(*arguments) is not False


def load_with_unknown_as_true(*stored):
    definition = load_definition(*stored)
    stages = tuple(replace(stage, until=UnknownIsTrue(stage.until)) for stage in definition.stages)
    return replace(definition, stages=stages)


class OverwritesCancel(WatchTask):
    async def save_verdict(self, database, watch, due, changes):
        if await super().save_verdict(database, watch, due, changes):
            return True
        async with database.transaction() as transaction:
            if cancelled := await transaction.run(
                "SELECT 1 FROM watches WHERE id = ? AND state = 'cancelled'", watch.id
            ):
                await runner_writes.write_verdict(transaction, watch, due, changes)
        return bool(cancelled)


class QueuesDeliveriesLater(WatchTask):
    async def save_verdict(self, database, watch, due, changes):
        if saved := await super().save_verdict(database, watch, [], changes):
            async with database.transaction() as transaction:
                await queue_deliveries(transaction, watch, due)
        return saved


class OverlooksExtension(WatchTask):
    async def save_verdict(self, database, watch, due, changes):
        if bound := (await queries.bounds(database)).get(watch.id):
            watch = replace(watch, deadline=bound.deadline, max_polls=bound.max_polls)
        return await super().save_verdict(database, watch, due, changes)


class PollsWithoutSyncing(WatchTask):
    def __init__(self, context, watch_id, bound, position, sync_with_database, *rest):
        super().__init__(context, watch_id, bound, position, lambda: None, *rest)


class StopsWhileWriting(WatchTask):
    def stop(self):
        super().stop()
        if not self.task.cancelling():
            self.task.cancel()


class NeverRetries(OutboxWorker):
    async def settle(self, delivery, status, outcome):
        await super().settle(delivery, Status.FAILED if status is Status.PENDING else status, outcome)


class RerunsActions(OutboxWorker):
    async def abandon_actions(self, database, action_ids):
        async with database.transaction() as transaction:
            update = "UPDATE outbox SET status = 'pending' WHERE id = ? AND status = 'running'"
            await transaction.run_many(update, [(action_id,) for action_id in action_ids])


class LeavesWhileClaiming(OutboxWorker):
    async def finish_claims(self):
        pass


class NeverMarkedLeaving(RunnerLock):
    def mark_leaving(self):
        pass


class SeesNoNewWork(Runner):
    def has_work(self):
        return False


class CountsExtraPolls(WatchTask):
    class poller_class(Poller):
        async def _judge(self, listener, poll):
            await super()._judge(listener, poll._replace(extra=False))


class PollsAtEachEvent(WatchTask):
    class poller_class(Poller):
        def _on_event(self):
            self.poll_now()


class TrustsEvents(WatchTask):
    class poller_class(Poller):
        async def _wait(self):
            if self._subscribed:
                self._wakeup = self._loop.create_future()
                await self._wakeup
            return await super()._wait()


def load_as_if_without_every(*arguments):
    definition = load_definition(*arguments)
    return replace(definition, keys={key: value for key, value in definition.keys.items() if key != "every"})


BUGS = {
    "an extra poll counts as an error in a row": Bug(rule.EXTRA_POLLS, with_parts(watch_task=CountsExtraPolls)),
    "a flood of events is a flood of polls": Bug(
        rule.PACE,
        with_parts(watch_task=PollsAtEachEvent),
        (("unpaced", ["running"]), *[("target_changes", 0, "running", "flooding", 1.1)] * 2),
    ),
    "the timer stops once events come": Bug(rule.ENDS_ONCE, with_parts(watch_task=TrustsEvents)),
    "a watch that was given `every` gets extra polls": Bug(
        rule.PACE, Product(load_definition=load_as_if_without_every)
    ),
    "a cancel overwrites a verdict": Bug(rule.ENDS_ONCE, with_commands(cancel=cancel_even_if_ended)),
    "a verdict overwrites a cancel": Bug(rule.ENDS_ONCE, with_parts(watch_task=OverwritesCancel)),
    "unknown passes for true": Bug(rule.TRUE_VERDICTS, Product(load_definition=load_with_unknown_as_true)),
    "the outbox is written in a later transaction": Bug(rule.DELIVERED, with_parts(watch_task=QueuesDeliveriesLater)),
    "a failed message is not tried again": Bug(rule.DELIVERED, with_parts(outbox_worker=NeverRetries)),
    "an action cut off by a crash is tried again": Bug(rule.AT_MOST_ONCE, with_parts(outbox_worker=RerunsActions)),
    "a poll doesn't look for a cancel first": Bug(
        rule.CANCEL_WINS,
        with_parts(watch_task=PollsWithoutSyncing),
        (("plain", ["running"]), ("user_orders", "cancel", 0, None, 1.1)),
    ),
    "an extension is overlooked": Bug(
        rule.TRUE_VERDICTS,
        with_parts(watch_task=OverlooksExtension),
        (("counted", ["running"]), ("outage", "full_until", 1.1), ("user_orders", "extend", 0, 2, 1.1)),
    ),
    "a runner that stops drops its unwritten verdict": Bug(
        rule.KEPT,
        with_parts(watch_task=StopsWhileWriting),
        (
            ("plain", ["ok"]),
            ("outage", "full_until", 0.7),
            ("target_changes", 0, "failed", 0),
            ("runner", "hands over", 1.1),
        ),
    ),
    "a runner that is slow to stop is counted on": Bug(
        rule.DELIVERED,
        with_parts(lock=NeverMarkedLeaving),
        (("plain", ["ok"]), ("outage", "full_until", 0.3), ("runner", "is stopped", 0), ("runner", "dashboard", 0.3)),
    ),
    "a runner hands over while it marks an action as running": Bug(
        rule.DELIVERED,
        with_parts(outbox_worker=LeavesWhileClaiming),
        (
            # These keep the database busy, so that the mark waits for its turn.
            ("most", ["down", "hangs", "hangs"]),
            ("user_orders", "skip", 0, None, 0.23),
            ("target_changes", 0, "ok", "doubled", 0.23),
            ("user_orders", "cancel", 6, None, 0),
            ("add", "counted", ["ok"], None, 0.3),
            ("runner", "hands over", 0.23),
            ("add", "strict", ["ok"], None, 0.45),
            ("runner", "is killed", 0.05),
        ),
    ),
    "an idle runner leaves without a last look": Bug(
        rule.NOT_STRANDED, Product(runner=SeesNoNewWork), (("plain", ["ok"]), ("add", "plain", ["ok"], None, 1.1))
    ),
}
