import asyncio
import time
from contextlib import closing
from dataclasses import replace

import pytest

from tests.support.stored import add, end, private_files, sql
from watchtui._control import client
from watchtui._core.errors import Refusal, UnknownWatch
from watchtui._core.poll_state import ClauseResult, Explanation, Memory, Trend
from watchtui._core.verdicts.outbox import Status
from watchtui._core.watch import State
from watchtui._engine.clock import Clock
from watchtui._engine.outbox_worker import OutboxWorker
from watchtui._runner.database_store import DatabaseStore
from watchtui._runner.problem_log import ProblemLog
from watchtui._runner.progress_writer import ProgressWriter
from watchtui._runner.runner_host import RunnerHost
from watchtui._store import housekeeping, outbox, progress, queries
from watchtui._store.rows import Change


async def test_a_watch_reads_back_as_it_was_saved(database):
    why = ClauseResult("until", "n > 3", None, (("n", "2"),), 1.5)
    watch = replace(
        await add(database),
        memory=Memory(stage=1, states=("a", "b"), states_shown=((("n", "2"),),), cursor={"offset": 7}),
        explanation=Explanation(clauses=(why,), trend=Trend("n", 3, True, ((1.0, 2.0),)), tail=((1, "é"),)),
    )
    await progress.save_progress(database, [watch])
    assert await queries.watch(database, watch.id) == watch


async def test_fields_that_a_release_has_dropped_or_added_do_no_harm(database):
    watch = await add(database)
    sql("""UPDATE watches SET memory = '{"dropped": 1, "stage": 2}'""")
    assert (await queries.watch(database, watch.id)).memory == Memory(stage=2)


async def test_a_cancel_wins_over_a_verdict_and_over_progress(database):
    watch = await add(database)
    await client.cancel(database, [watch.id])
    assert not await end(database, watch, channels=["ops", None])
    await progress.save_progress(database, [replace(watch, polls=9)])
    stored = await queries.watch(database, watch.id)
    assert (stored.state, stored.polls, await outbox.pending(database)) == (State.CANCELLED, 0, [])


@pytest.mark.parametrize(("state", "stands"), [(State.TIMED_OUT, False), (State.DONE, True), (State.FAILED, True)])
async def test_an_extension_overtakes_a_time_out_but_not_a_result(database, state, stands):
    database.ensure_runner = lambda _: None  # the test plays its part
    watch = await add(database)
    await client.extend(database, watch.id, 60)
    assert await end(database, watch, state) is stands


async def test_a_deadline_is_never_extended_past_what_can_be_printed(database):
    watch = await add(database)
    with pytest.raises(Refusal, match="past the year"):
        await client.extend(database, watch.id, 3e11)


async def test_an_unknown_id_among_several_changes_nothing(database):
    watch = await add(database)
    for order in (client.cancel, client.delete):
        with pytest.raises(UnknownWatch):
            await order(database, [watch.id, 2**70])
    assert (await queries.watch(database, watch.id)).active


async def test_ids_and_ending_numbers_are_never_reused(database):
    first = await add(database)
    await end(database, first)
    await client.delete(database, [first.id])
    [second] = (await client.cancel(database, [(await add(database)).id])).watches
    assert (second.id, second.seq) == (2, 2)


async def test_an_action_is_claimed_once_and_a_late_word_cannot_reopen_it(database):
    await end(database, await add(database), channels=[None])
    [first_try] = await outbox.pending(database)
    assert [await outbox.claim(database, first_try) for _ in range(2)] == [True, False]
    await outbox.settle(database, first_try, Status.PENDING, "not started", time.time())
    assert not await outbox.claim(database, first_try)
    assert await outbox.claim(database, (await outbox.pending(database))[0])
    await outbox.settle(database, first_try, Status.PENDING, "not started", time.time())
    assert await outbox.pending(database) == []


async def test_a_message_is_retried_with_back_off_and_given_up_after_a_day(database):
    async def refused(at):
        host = RunnerHost(database, ProblemLog(database.home, print))
        store = DatabaseStore(database, ProgressWriter(database, host.problem_log, host.retrier))
        with closing(store), closing(Clock(lambda: at)) as clock:
            await OutboxWorker(store, clock, host).settle(
                (await outbox.pending(database))[0], Status.PENDING, "refused"
            )

    await end(database, await add(database), channels=["ops"], at=1000)
    waits = []
    for _ in range(3):
        await refused(1000)
        waits.append((await outbox.pending(database))[0].due_at - 1000)
    assert waits == [2, 4, 8]
    await refused(1000 + 86400)
    [message] = await queries.deliveries(database, 1)
    assert (message.status, message.outcome) == (Status.FAILED, "given up after 24 hours: refused")


async def test_history_keeps_the_first_change_and_the_latest_ones(database):
    watch = await add(database)
    changes = [(watch.id, Change(number, number, number, 0, "", None, None)) for number in range(1, 501)]
    await progress.save_progress(database, [watch], changes)
    assert [change.number for change in await queries.changes(database, watch.id)] == [1, *range(402, 501)]


async def test_pruning_takes_only_old_verdicts_that_were_seen_and_delivered(database):
    old, unseen, undelivered, recent, active = [await add(database) for _ in range(5)]
    for watch, at, channels in ((old, 10, ["ops"]), (unseen, 10, []), (undelivered, 10, ["ops"]), (recent, 30, [])):
        await end(database, watch, channels=channels, at=at)
    await outbox.settle(database, (await outbox.pending(database))[0], Status.DONE, "sent")
    await client.mark_seen(database, [old.id, undelivered.id, recent.id])
    await housekeeping.prune(database, None)
    assert len(await queries.ids(database)) == 5
    await housekeeping.prune(database, 20)
    assert await queries.ids(database) == {unseen.id, undelivered.id, recent.id, active.id}
    assert sql("SELECT (SELECT count(*) FROM definitions), (SELECT count(*) FROM outbox)") == [(4, 1)]


async def test_the_private_file_stays_until_its_last_message_is_sent_even_if_the_watch_is_deleted(database):
    watch = await add(database)
    assert [file.stat().st_mode & 0o777 for file in private_files()] == [0o600]
    await end(database, watch, channels=["ops"])
    await client.delete(database, [watch.id])
    assert len(private_files()) == 1
    await outbox.settle(database, (await outbox.pending(database))[0], Status.DONE, "sent")
    await housekeeping.remove_unused_environments(database)
    assert private_files() == []


async def test_a_cancel_removes_the_private_file_at_once(database):
    await client.cancel(database, [(await add(database)).id])
    assert private_files() == []


async def test_progress_does_not_wait_behind_a_crowd_of_verdicts(database):
    job, *fleet = [await add(database) for _ in range(12)]
    written = []

    async def write(name, writing):
        await writing
        written.append(name)

    verdicts = [write("verdict", end(database, member)) for member in fleet]
    await asyncio.gather(*verdicts, write("progress", progress.save_progress(database, [job])))
    assert written.index("progress") < 3
