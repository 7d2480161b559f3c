"""The simulation finds nothing in the product as it is, and finds each bug that is planted in it."""

import ast
import inspect
import re
import textwrap
import types

import pytest

from tests.simulation import witness
from tests.simulation.histories import explore
from watchtui._core import judging
from watchtui._runner.duty import Duty
from watchtui._runner.runner import Runner
from watchtui._store import orders, outbox, results


def test_no_history_breaks_an_invariant():
    tally = explore(300)
    assert tally["histories"] >= 300
    assert all(tally[seen] >= 10 for seen in ("done", "failed", "timed_out", "errored", "cancelled", "crashes")), tally


BUGS = {
    "a cancel overwrites a verdict": (witness.ENDS_ONCE, orders.cancel, "if watch.active:", "if True:"),
    "a verdict overwrites a cancel": (witness.ENDS_ONCE, results.save_verdict, " AND state = 'active'", ""),
    "unknown passes for true": (witness.TRUE_VERDICTS, judging._is_true, "is True", "is not False"),
    "an extension is overlooked": (witness.TRUE_VERDICTS, results.save_verdict, "if bound != [", "if False and ["),
    "a poll doesn't look for a cancel first": (witness.CANCEL_WINS, Duty.before_poll, "self._heed_orders()", "pass"),
    "the outbox is written in a later transaction": (
        witness.DELIVERED,
        results.save_verdict,
        "        for each in deliveries:",
        "    async with database.transaction() as transaction:\n        for each in deliveries:",
    ),
    "a failed message is not tried again": (witness.DELIVERED, outbox.postpone, "Status.PENDING", "Status.FAILED"),
    "an action cut off by a crash is tried again": (
        witness.AT_MOST_ONCE,
        outbox.abandon_running,
        "Status.UNKNOWN",
        "Status.PENDING",
    ),
    "a runner that stops drops its unwritten verdict": (witness.KEPT, Duty.dismiss, " or self._concluding", ""),
    "an idle runner leaves without a last look": (witness.NOT_STRANDED, Runner.run, " and not self._has_work()", ""),
}


@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_is_caught(bug, monkeypatch):
    invariant, function, right, wrong = BUGS[bug]
    source = textwrap.dedent(inspect.getsource(function))
    assert source.count(right) == 1, "the code has changed, so plant this bug anew"
    module = compile(ast.parse(source.replace(right, wrong)), bug, "exec")
    [code] = [each for each in module.co_consts if isinstance(each, types.CodeType)]
    monkeypatch.setattr(function, "__code__", code)
    with pytest.raises(AssertionError, match=re.escape(invariant)):
        explore(3000, shrink=False)
