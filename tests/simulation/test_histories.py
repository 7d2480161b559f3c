"""The simulation finds nothing in the product as it is, and finds each bug that is planted in it."""

import re

import pytest

from tests.simulation import planted_bugs, planted_group_bugs
from tests.simulation.histories import explore, shortened
from tests.simulation.history import play
from tests.simulation.world import REAL, simulated_world

BUGS = planted_bugs.BUGS | planted_group_bugs.BUGS
VERDICTS = ("done", "failed", "timed_out", "errored", "cancelled")


def test_no_history_breaks_an_invariant():
    tally = explore(200)
    assert tally["histories"] == 200
    seen = (*VERDICTS, "crashes", "groups", "jobs", "edits", "pauses", "skips", "afters", "unpaced")
    assert all(tally[each] >= 3 for each in seen), tally


def sweep(product, first, *steps):
    """The first 0.3 s, in which a runner and its job start, are swept the most closely."""
    with simulated_world(product) as world:
        for hundredths in (*range(0, 30, 2), *range(30, 250, 5)):
            play(world, [("add", *first, None, hundredths / 100), *steps])


@pytest.mark.parametrize("name", [name for name, bug in BUGS.items() if not bug.steps])
def test_a_planted_bug_is_caught(name):
    with pytest.raises(AssertionError, match=re.escape(BUGS[name].invariant)):
        explore(3000, product=BUGS[name].product)


@pytest.mark.parametrize("name", [name for name, bug in BUGS.items() if bug.steps])
def test_a_race_is_survived_and_a_bug_planted_in_it_is_caught(name):
    bug = BUGS[name]
    sweep(REAL, *bug.steps)
    with pytest.raises(AssertionError, match=re.escape(bug.invariant)):
        sweep(bug.product, *bug.steps)


def test_a_history_with_a_breach_is_cut_down_to_the_steps_that_cause_it():
    add, cancel = ("add", "plain", ["ok"], None, 1.1), ("user_orders", "cancel", 0, None, 0.3)
    with simulated_world(BUGS["a cancel overwrites a verdict"].product) as world:
        assert shortened(world, [add, ("clock_jumps", 3, 0), cancel, ("runner", "starts", 0)]) == [add, cancel]
