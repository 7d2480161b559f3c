"""The simulation finds nothing in the product as it is, and finds each bug that is planted in it."""

import re

import pytest

from tests.simulation import planted_bugs, planted_group_bugs
from tests.simulation.histories import explore, shortened, simulated_world
from tests.simulation.history import play
from tests.simulation.plans import check, group, job, outermost

BUGS = planted_bugs.BUGS | planted_group_bugs.BUGS
IN_ANY_STORE = ("done", "failed", "timed_out", "errored", "cancelled", "jobs", "kills", "undos", "cleanups", "approve")


@pytest.mark.parametrize(
    ("store", "count", "besides"),
    [
        ("memory", 300, ("cancel", "skip", "pause", "retry", "rollback", "values")),
        ("wait", 100, ("interrupt",)),
        ("database", 100, ("crashes", "edit", "delete", "retry")),
    ],
)
def test_no_history_breaks_an_invariant(store, count, besides):
    tally = explore(store, count, histories_per_plan=4)
    assert tally["histories"] == count
    assert all(tally[each] >= 2 for each in (*IN_ANY_STORE, *besides)), tally


def test_a_job_that_is_paused_while_its_own_baseline_is_taken_does_not_start():
    """A retry takes one for it, since something was undone."""
    plan, fates = group("steps", "top", job("a", undo="undo-a")), {"a": ("failed", 0.3)}
    with simulated_world("database") as world:
        for hundredths in range(30, 110, 2):
            steps = ("goes_on", "retry", None, 0, hundredths / 100), ("user_orders", "pause", "a", 1.5, 2)
            history = planted_bugs.history(plan, *steps, fates=fates)
            assert play(world, next(each for each in swept(history) if each.steps[0][-1] > 0.2))["retry"] == 1


def swept(history):
    """With more and more time after the adding. The moments in which a runner and its job start are the closest."""
    (*add, _), *rest = history.steps
    for hundredths in (*range(0, 30, 4), *range(30, 250, 5)) if rest else (0,):
        yield history._replace(steps=[(*add, hundredths / 100), *rest])


@pytest.mark.parametrize("name", BUGS)
def test_a_planted_bug_is_caught_in_a_history_that_the_real_product_survives(name):
    bug = BUGS[name]
    with (
        simulated_world(bug.store, bug.product) as world,
        pytest.raises(AssertionError, match=re.escape(bug.invariant)),
    ):
        for history in swept(bug.history):
            play(world, history)
    with simulated_world(bug.store) as world:
        play(world, history)


def test_a_history_with_a_breach_is_cut_down_to_what_causes_it():
    bug = BUGS["a success keeps its hint"]
    add = ("add", outermost(group("steps", "top", job("a", undo="undo-a"), check("b"))), None, 0)
    with simulated_world(bug.store, bug.product) as world:
        shortest = shortened(world, bug.history._replace(steps=[add, ("clock_jumps", 3, 0)]))
    assert shortest.steps == [("add", outermost(group("steps", "top", check("b"))), None, 0)]


@pytest.mark.parametrize("store", ["memory", "database"])
def test_a_group_ends_although_its_queued_members_were_cancelled_skipped_and_paused(store):
    plan = group("steps", "top", job("a"), group("all", "fleet", check("b"), check("c")), timeout=10)
    orders = (("cancel", "c", ()), ("skip", "b", ()), ("pause", "fleet", 1))
    history = planted_bugs.history(plan, *(("user_orders", *order, 0.3) for order in orders), fates={"a": ("ok", 3)})
    with simulated_world(store) as world:
        tally = play(world, next(each for each in swept(history) if each.steps[0][-1] > 0.2))
        assert tally["cancel"] == tally["skip"] == tally["pause"] == 1
        assert world.witness.runs[0].state == "cancelled"
