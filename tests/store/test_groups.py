"""A stored group's rules, with each member's verdict written by hand as a runner would write it."""

import os
import time
from dataclasses import replace

import pytest

from tests.support.histories import clock_at
from tests.support.stored import sql
from watchtui._control import client, reruns
from watchtui._control.admission import Request, admit
from watchtui._core.errors import Refusal
from watchtui._core.verdicts.groups.clocks import wake
from watchtui._core.verdicts.groups.members import with_verdict
from watchtui._core.verdicts.groups.polling import JobState, conclude, mark_started
from watchtui._core.watch import STATE_FOR, Reason
from watchtui._home.config import Config
from watchtui._home.environment import Environment
from watchtui._store import queries
from watchtui._store.jobs import folder_of
from watchtui._store.stored_watches import unit_of_work

FAILS, TIMES_OUT, BLOCKED = Reason.FAIL_CONDITION, Reason.DEADLINE, Reason.UNREADABLE
CONFIG = Config(channels={"ops": "json://127.0.0.1:9/"})
TOLD = {"notify": ["ops"], "on_fail": {"run": ["true"]}, "on_done": {"run": ["true"]}}


@pytest.fixture(autouse=True)
def runners_asked_for(database):
    """No runner is started, since the tests play its part."""
    database.ensure_runner = (asked := []).append
    return asked


def files(names):
    return [{"name": name, "file": name} for name in names]


async def save_verdict(database, watch):
    with clock_at(database, watch.ended_at):
        async with unit_of_work(database) as (work, _):
            return await conclude(work, watch)


async def run_timers(database, at):
    """As a runner would that comes at that moment."""
    with clock_at(database, at):
        while due := sql("SELECT id FROM watches WHERE wake_at <= ? ORDER BY id", at):
            async with unit_of_work(database) as (work, _):
                for (watch_id,) in due:
                    await wake(work, watch_id)


class Stored:
    """A stored watch, whose members are known by name."""

    @classmethod
    async def add(cls, database, **keys):
        self = cls()
        self.database = database
        request = Request({"name": "top", "timeout": "1h", **keys})
        batch = admit([request], database.home, CONFIG, Environment(database.home.state, {}), origin="test")
        [watch] = await client.add(database, batch, start=False)
        self.id, self.ids = watch.id, {each.name: each.id for each in watch.walk()}
        return self

    async def get(self, name="top"):
        return await queries.watch(self.database, self.ids[name])

    async def end(self, name, reason=None, at=None, **more):
        ended = {"state": STATE_FOR[reason], "reason": reason, "detail": "why", "message": "ended"}
        watch = replace(await self.get(name), ended_at=at or time.time(), **ended, **more)
        return await save_verdict(self.database, watch)

    async def do(self, order, name, *arguments, at=None):
        with clock_at(self.database, at or time.time()):
            return await order(self.database, [self.ids[name]], *arguments)

    async def standing(self, name="top"):
        """Of the watch and all below it: the phase, or else the reason or state."""
        return " ".join(each.shown_phase or each.reason or each.state for each in (await self.get(name)).walk())

    def deliveries(self):
        return [channel or "action" for (channel,) in sql("SELECT channel FROM outbox WHERE watch_id = ?", self.id)]


async def test_a_fleet_waits_for_all_and_takes_its_worst_members_verdict(database):
    group = await Stored.add(database, all=files("abcd"), **TOLD)
    for name, reason in [("a", TIMES_OUT), ("b", BLOCKED), ("c", None)]:
        await group.end(name, reason)
    assert ((await group.get()).progress, group.deliveries()) == ("1 of 4 held, 2 did not", [])
    await group.end("d", TIMES_OUT)
    top = await group.get()
    assert (top.reason, top.detail) == (BLOCKED, "a, d: timed out: why; b: why; 1 of 4 held")
    assert group.deliveries() == ["ops", "action"]
    assert [(each.seq, each.unseen) for each in top.walk()] == [(1, True), *[(None, False)] * 4]


@pytest.mark.parametrize(("need", "holds_after"), [(1, 1), ("50%", 2), ("66.7%", 3), ("all", 3)])
async def test_it_holds_as_soon_as_enough_have(database, need, holds_after):
    group = await Stored.add(database, all=files("abc"), need=need)
    for name in "abc"[:holds_after]:
        assert (await group.get()).active
        await group.end(name)
    assert await group.standing() == " ".join(["done"] * (1 + holds_after) + ["cancelled"] * (3 - holds_after))
    assert not await group.end("c", FAILS)


async def test_fail_fast_ends_it_once_it_cannot_hold(database):
    group = await Stored.add(database, all=files("abc"), need=2, fail_fast=True)
    await group.end("a", FAILS)
    assert (await group.get()).active
    await group.end("b", TIMES_OUT)
    assert await group.standing() == "fail-condition fail-condition deadline cancelled"


async def test_steps_begin_in_order_and_stop_at_the_first_that_does_not_hold(database):
    group = await Stored.add(database, steps=[*files("a"), {"name": "mid", "all": files("bc")}, *files("d")])
    assert await group.standing() == "polling polling queued queued queued queued"
    await group.end("a")
    assert await group.standing() == "polling done polling polling polling queued"
    assert (await group.get()).progress == "step 2 of 3: mid"
    await group.end("b", TIMES_OUT)
    await group.end("c")
    assert await group.standing() == "deadline done deadline deadline done not-run"


async def test_a_steps_timeout_runs_from_its_start_within_the_groups(database):
    group = await Stored.add(database, steps=[*files("a"), {"name": "b", "file": "b", "timeout": 60}, *files("c")])
    top = await group.get()
    assert [each.deadline for each in top.members] == [top.deadline, None, None]
    await group.end("a", at=top.created_at + 100)
    assert (await group.get("b")).deadline == top.created_at + 160


async def test_no_step_begins_after_the_groups_deadline(database):
    group = await Stored.add(database, steps=files("ab"))
    await group.end("a", at=(await group.get()).deadline)
    assert await group.standing() == "deadline done not-run"


async def test_a_cancelled_member_has_not_held_and_its_group_runs_no_action(database, runners_asked_for):
    group = await Stored.add(database, all=files("ab"), **TOLD)
    await group.end("a")
    await group.do(client.cancel, "b")
    assert runners_asked_for
    assert (await group.standing(), group.deliveries()) == ("cancelled done cancelled", ["ops"])


async def test_cancelling_a_group_reaches_its_members_and_sends_nothing(database):
    group = await Stored.add(database, steps=files("ab"), **TOLD)
    await group.do(client.cancel, "top")
    assert (await group.standing(), group.deliveries()) == ("cancelled cancelled cancelled", [])
    assert not (await group.get()).unseen


async def test_a_skipped_member_is_out_of_the_count_and_keeps_its_verdict(database):
    group = await Stored.add(database, all=files("abc"))
    await group.end("a", FAILS)
    await group.end("b")
    await group.do(client.skip, "a")
    await group.do(client.skip, "c")
    assert await group.standing() == "done fail-condition done cancelled"
    assert (await group.get()).detail == "1 of 1 held; skipped: a, c"


@pytest.mark.parametrize("keys", [{"all": files("ab")}, {"steps": files("ab")}])
async def test_a_group_whose_members_were_all_skipped_is_cancelled(database, keys):
    group = await Stored.add(database, **keys)
    await group.do(client.skip, "a")
    assert (await group.get("b")).shown_phase == "polling"
    await group.do(client.skip, "b")
    assert (await group.get()).state == "cancelled"


async def test_a_need_that_is_a_number_never_shrinks(database):
    group = await Stored.add(database, all=files("ab"), need=2)
    await group.do(client.skip, "a")
    await group.end("b")
    assert (await group.get()).state == "cancelled"


async def test_a_member_cannot_be_deleted_and_goes_with_its_group(database):
    group = await Stored.add(database, all=files("ab"))
    with pytest.raises(Refusal, match="member"):
        await group.do(client.delete, "a")
    await group.do(client.delete, "top")
    assert sql("SELECT (SELECT count(*) FROM watches) + (SELECT count(*) FROM definitions)") == [(0,)]


async def test_a_pause_moves_every_deadline_and_throws_away_the_poll_under_way(database):
    group = await Stored.add(database, steps=files("ab"))
    before = await group.get()
    polled = replace(before.members[0], state=STATE_FOR[None], message="ended", ended_at=before.created_at)
    await group.do(client.pause, "top", 600, at=before.created_at + 10)
    assert await group.standing() == "paused paused paused"
    assert not sql("SELECT id FROM watches WHERE work IS NOT NULL")
    await group.do(client.skip, "b")
    await run_timers(database, before.created_at + 1000)
    assert [each.deadline for each in (await group.get()).walk()] == [*[pytest.approx(before.deadline + 600)] * 2, None]
    assert not await save_verdict(database, polled)


@pytest.mark.parametrize("paused", ["top", "b"])
async def test_no_step_begins_during_a_pause(database, paused):
    group = await Stored.add(database, steps=files("ab"))
    await group.do(client.pause, paused, 600)
    await group.do(client.skip, "a")
    assert not (await group.get("b")).begun
    await group.do(client.resume, "top")
    await run_timers(database, time.time())
    assert await group.standing() == "polling cancelled polling"


async def test_a_member_is_not_paused_or_extended_past_its_groups_deadline(database):
    group = await Stored.add(database, all=files("ab"))
    await group.do(client.pause, "a", 86400)
    assert (await group.get("a")).resume_at == (deadline := (await group.get()).deadline)
    with pytest.raises(Refusal, match="group's deadline"):
        await client.extend(database, group.ids["b"], 60)
    extended = await client.extend(database, group.id, 60)
    assert {each.deadline for each in extended.walk()} == {deadline + 60}


@pytest.mark.parametrize("form", ["all", "steps"])
async def test_a_pause_made_before_its_group_began_ends_by_that_groups_deadline(database, form):
    group = await Stored.add(database, steps=[*files("a"), {"name": "inner", form: files("bc"), "timeout": 60}])
    await group.do(client.pause, "b", 86400)
    await group.end("a")
    await run_timers(database, deadline := (await group.get("inner")).deadline)
    assert ((await group.get("b")).resume_at, (await group.get("b")).ended_at) == (None, deadline)
    if form == "all":
        await group.end("c", at=deadline)
    assert (await group.get("inner")).reason is TIMES_OUT


async def test_a_watch_begins_once_the_one_that_it_comes_after_has_held(database):
    first = await Stored.add(database, file="x")
    second = await Stored.add(database, steps=files("ab"), after=first.id, timeout=60)
    assert (await second.standing(), (await second.get()).deadline) == ("queued queued queued", None)
    await first.end("top", at=(at := time.time() + 500))
    assert (await second.standing(), (await second.get()).deadline) == ("polling polling queued", at + 60)


async def test_a_watch_waits_only_an_hour_for_a_job_that_the_watch_before_it_has_left_running(database):
    first = await Stored.add(database, all=[{"name": "job", "exec": "true"}, *files("a")], max_failures=1)
    second = await Stored.add(database, file="y", after=first.id)
    async with unit_of_work(database) as (work, _):
        job = await mark_started(work, await work.get(first.ids["job"]))
        await conclude(work, with_verdict(job, TIMES_OUT, "why", work.now), JobState.RUNNING)
    await first.end("a", at=(at := time.time()))
    await run_timers(database, at + 3599)
    assert ((await first.get()).state, await second.standing()) == ("done", "queued")
    await run_timers(database, at + 3601)
    assert (await second.get()).detail == f"the job of watch {first.id} still runs, an hour after its verdict"


@pytest.mark.parametrize("how", ["fails", client.cancel, client.delete])
async def test_a_chain_is_not_run_when_its_first_watch_ends_badly(database, how):
    first = await Stored.add(database, file="x")
    second = await Stored.add(database, file="y", after=first.id, **TOLD)
    third = await Stored.add(database, file="z", after=second.id)
    await (first.end("top", FAILS) if how == "fails" else first.do(how, "top"))
    assert (await second.standing(), await third.standing(), second.deliveries()) == ("not-run", "not-run", ["ops"])
    with pytest.raises(Refusal, match="after"):
        await Stored.add(database, file="y", after=first.id)


async def test_a_job_that_was_marked_and_never_started_is_not_undone_before_a_runner_has_recorded_that(database):
    group = await Stored.add(database, steps=[{"name": "job", "exec": "true", "undo": {"exec": "true"}}])
    async with unit_of_work(database) as (work, _):
        job = await mark_started(work, await work.get(group.ids["job"]))
    os.makedirs(folder_of(database.home, job).path)
    await client.cancel(database, [group.id], keep=True)
    assert (await group.get("job")).phase == "outlived"
    with pytest.raises(Refusal, match="nothing left to undo"):
        await reruns.plan_rollback(database, CONFIG, group.id)


@pytest.mark.parametrize("paused", ["top", "b"])
async def test_a_job_whose_pause_ran_out_long_ago_is_not_run(database, paused):
    group = await Stored.add(database, steps=[*files("a"), {"name": "b", "exec": "true"}])
    await group.do(client.pause, paused, 60)
    await group.do(client.skip, "a")
    await run_timers(database, time.time() + 600)
    assert await group.standing() == "not-run cancelled not-run"
