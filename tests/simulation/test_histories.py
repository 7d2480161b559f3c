"""The simulation finds nothing in the product as it is, and finds each bug that is planted in it."""

import re
from collections import Counter

import pytest

from tests.simulation.histories import History, explore
from tests.simulation.planted_bugs import BUGS
from tests.simulation.world import REAL, simulated_world


def test_no_history_breaks_an_invariant():
    tally = explore(200)
    assert tally["histories"] >= 200
    assert all(tally[seen] >= 3 for seen in ("done", "failed", "timed_out", "errored", "cancelled", "crashes")), tally


def sweep(product, first, *steps):
    with simulated_world(product) as world:
        for hundredths in range(0, 250, 3):
            history = History(world, Counter())
            try:
                history.first_watch(first, hundredths / 100)
                for name, *arguments in steps:
                    getattr(history, name)(*arguments)
            finally:
                history.teardown()


@pytest.mark.parametrize("name", [name for name, bug in BUGS.items() if not bug.steps])
def test_a_planted_bug_is_caught(name):
    with pytest.raises(AssertionError, match=re.escape(BUGS[name].invariant)):
        explore(3000, shrink=False, product=BUGS[name].product)


@pytest.mark.parametrize("name", [name for name, bug in BUGS.items() if bug.steps])
def test_a_race_is_survived_and_a_bug_planted_in_it_is_caught(name):
    bug = BUGS[name]
    sweep(REAL, *bug.steps)
    with pytest.raises(AssertionError, match=re.escape(bug.invariant)):
        sweep(bug.product, *bug.steps)
