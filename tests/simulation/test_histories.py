"""The simulation finds nothing in the product as it is, and finds each bug that is planted in it."""

import inspect
import re
import textwrap
import types
from collections import Counter

import pytest

from tests.simulation import witness
from tests.simulation.histories import History, explore
from tests.simulation.world import simulated_world
from watchtui._core.verdicts import judging
from watchtui._runner.runner import Runner
from watchtui._runner.watch_task import WatchTask
from watchtui._store import outbox, runner_writes, user_writes


def test_no_history_breaks_an_invariant():
    tally = explore(200)
    assert tally["histories"] >= 200
    assert all(tally[seen] >= 3 for seen in ("done", "failed", "timed_out", "errored", "cancelled", "crashes")), tally


BUGS = {
    "a cancel overwrites a verdict": (witness.ENDS_ONCE, user_writes.cancel, "if watch.active:", "if True:"),
    "a verdict overwrites a cancel": (witness.ENDS_ONCE, runner_writes.save_verdict, " AND state = 'active'", ""),
    "unknown passes for true": (witness.TRUE_VERDICTS, judging._has_passed, "result is True", "result is not False"),
    "the outbox is written in a later transaction": (
        witness.DELIVERED,
        runner_writes.save_verdict,
        "await write_verdict(transaction, watch, deliveries, changes)",
        "await write_verdict(transaction, watch, [], changes)\n"
        "    async with database.transaction() as transaction:\n"
        "        await _queue(transaction, watch, deliveries)",
    ),
    "a failed message is not tried again": (witness.DELIVERED, outbox.postpone, "Status.PENDING", "Status.FAILED"),
    "an action cut off by a crash is tried again": (
        witness.AT_MOST_ONCE,
        outbox.abandon,
        "Status.UNKNOWN",
        "Status.PENDING",
    ),
}
# Chance takes up to thousands of histories to meet these races, so each comes with the steps that lead to it. The
# pause after the first step is swept.
RACES = {
    "a poll doesn't look for a cancel first": (
        (witness.CANCEL_WINS, WatchTask.before_poll, "self._heed_orders()", "pass"),
        [("plain", "running"), ("user_orders", "cancel", 0, 1.1)],
    ),
    "an extension is overlooked": (
        (witness.TRUE_VERDICTS, runner_writes.save_verdict, "if bound != [", "if False and ["),
        [("counted", "running"), ("outage", "full_until", 1.1), ("user_orders", "extend", 0, 1.1)],
    ),
    "a runner that stops drops its unwritten verdict": (
        (witness.KEPT, WatchTask.dismiss, " or self._concluding", ""),
        [
            ("plain", "ok"),
            ("outage", "full_until", 0.7),
            ("target_changes", 0, "failed", 0),
            ("runner", "hands over", 1.1),
        ],
    ),
    "a runner that is slow to stop is counted on": (
        (witness.DELIVERED, Runner._work, "self._lock.give_notice()", "pass"),
        [("plain", "ok"), ("outage", "full_until", 0.3), ("runner", "is stopped", 0), ("runner", "dashboard", 0.3)],
    ),
    "an idle runner leaves without a last look": (
        (witness.NOT_STRANDED, Runner.run, " and not self.has_work()", ""),
        [("plain", "ok"), ("add", ("plain", "ok"), 1.1)],
    ),
}


def plant(monkeypatch, invariant, function, right, wrong):
    """Returns a context that expects the invariant to break."""
    source = textwrap.dedent(inspect.getsource(function))
    assert source.count(right) == 1, "the code has changed, so plant this bug anew"
    module = compile(source.replace(right, wrong), "planted", "exec")
    [code] = [each for each in module.co_consts if isinstance(each, types.CodeType)]
    monkeypatch.setattr(function, "__code__", code)
    return pytest.raises(AssertionError, match=re.escape(invariant))


def sweep(first, *steps):
    with simulated_world() as world:
        for hundredths in range(0, 250, 3):
            history = History(world, Counter())
            try:
                history.first_watch(first, hundredths / 100)
                for name, *arguments in steps:
                    getattr(history, name)(*arguments)
            finally:
                history.teardown()


@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_is_caught(bug, monkeypatch):
    with plant(monkeypatch, *BUGS[bug]):
        explore(3000, shrink=False)


@pytest.mark.parametrize("race", RACES)
def test_a_race_is_survived_and_a_bug_planted_in_it_is_caught(race, monkeypatch):
    bug, steps = RACES[race]
    sweep(*steps)
    with plant(monkeypatch, *bug):
        sweep(*steps)
