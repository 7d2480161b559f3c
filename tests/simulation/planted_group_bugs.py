"""Planted bugs in jobs, groups, edits and pauses. `planted_bugs.py` says what one is."""

import math
from dataclasses import replace

from tests.simulation import invariants as rule
from tests.simulation.planted_bugs import Bug, PollsWithoutSyncing, with_commands, with_parts
from watchtui._control import editing, watches
from watchtui._runner.job_starter import JobStarter
from watchtui._runner.watch_task import WatchTask
from watchtui._store import jobs, queries

SWAPPED = ("failed", "ok")


class MarksAfterStarting(JobStarter):
    async def mark_and_go(self, watch, standby):
        await standby.go(watch.deadline)
        return await self.retry(lambda: self.mark(watch))


class StartsWithoutLastLook(JobStarter):
    async def mark_and_go(self, watch, standby):
        if marked := await self.retry(lambda: self.mark(watch)):
            await standby.go(watch.deadline)
        return marked


class ChecksTheTimeOnlyOnce(JobStarter):
    async def mark_and_go(self, watch, standby):
        if not await self.retry(lambda: jobs.mark_started(self.database, watch, watch.started_at)):
            return False
        async with jobs.changes_held_off(self.database, watch) as unchanged:
            if unchanged:
                await standby.go(math.inf)
        return unchanged


async def poll_now_begins_a_queued_step(database, watch_ids):
    async with database.transaction() as transaction:
        await transaction.run("UPDATE watches SET queued = 0, deadline = 2e9 WHERE id = ? AND queued", *watch_ids)
    await watches.poll_now(database, watch_ids)


async def skip_reopens_the_group(database, watch_ids, **options):
    await watches.skip(database, watch_ids, **options)
    async with database.transaction() as transaction:
        update = "UPDATE watches SET state = 'active' WHERE id = (SELECT parent FROM watches WHERE id = ?)"
        await transaction.run(update, *watch_ids)


class ForgetsNeed(WatchTask):
    async def save_verdict(self, database, watch, due, changes):
        if saved := await super().save_verdict(database, watch, due, changes):
            async with database.transaction() as transaction:
                update = "UPDATE watches SET tally = json_set(tally, '$.need', 1) WHERE id = ? AND ? = 'done'"
                await transaction.run(update, watch.parent, watch.state)
        return saved


class TellsTheGroupLater(WatchTask):
    async def save_verdict(self, database, watch, due, changes):
        if watch.parent is not None:
            async with database.transaction() as transaction:
                update = "UPDATE watches SET state = ?, reason = ? WHERE id = ? AND state = 'active'"
                await transaction.run(update, watch.state, watch.reason, watch.id)
        return await super().save_verdict(database, watch, due, changes)


class WritesUnderAnyVersion(WatchTask):
    async def save_verdict(self, database, watch, due, changes):
        stored = await queries.watch(database, watch.id)
        return await super().save_verdict(database, replace(watch, version=stored.version), due, changes)


async def edit_without_telling_the_runner(database, watch_id, changes):
    [before] = await database.read("SELECT version FROM watches WHERE id = ?", watch_id)
    await editing.edit(database, watch_id, changes)
    async with database.transaction() as transaction:
        await transaction.run("UPDATE watches SET version = ? WHERE id = ?", *before, watch_id)


async def pause_without_the_members(database, watch_ids, seconds):
    await watches.pause(database, watch_ids, seconds)
    async with database.transaction() as transaction:
        await transaction.run("UPDATE watches SET paused_at = NULL, resume_at = NULL WHERE root = ?", *watch_ids)
        await transaction.run("UPDATE counters SET orders = orders + 1")


async def pause_for_too_short(database, watch_ids, seconds):
    await watches.pause(database, watch_ids, seconds / 60)


def _order(verb, which, argument=None, seconds=1.1):
    return "user_orders", verb, which, argument, seconds


BUGS = {
    "a job is marked after it has started": Bug(
        rule.JOB_ONCE,
        with_parts(job_starter=MarksAfterStarting),
        (("job", ["running"]), ("outage", "full_until", 0.3), ("runner", "is killed", 0), ("runner", "starts", 1.1)),
    ),
    "a poll on request begins a queued job": Bug(
        rule.IN_ORDER,
        with_commands(poll_now=poll_now_begins_a_queued_step),
        (("jobs", ["running"]), _order("poll_now", 0)),
    ),
    "a job is started without a last look for a cancel": Bug(
        rule.JOB_CANCELLED, with_parts(job_starter=StartsWithoutLastLook), (("job", ["running"]), _order("cancel", 0))
    ),
    "a job is started without a last look for a pause": Bug(
        rule.PAUSE_HOLDS, with_parts(job_starter=StartsWithoutLastLook), (("job", ["ok"]), _order("pause", 0, 1.5))
    ),
    "a job that waited for the disk starts after its group's deadline": Bug(
        rule.JOB_IN_TIME,
        with_parts(job_starter=ChecksTheTimeOnlyOnce),
        (("jobs", ["running"]), ("outage", "full_until", 0.3), ("clock_jumps", 3, 1.1)),
    ),
    "a skip opens a group that it has ended": Bug(
        rule.ENDS_ONCE, with_commands(skip=skip_reopens_the_group), (("all", ["ok", "running"]), _order("skip", 0))
    ),
    "a group forgets how many it needs": Bug(rule.GROUP_VERDICTS, with_parts(watch_task=ForgetsNeed)),
    "a group hears of a verdict in a later transaction": Bug(
        rule.GROUP_MOVES_ON, with_parts(watch_task=TellsTheGroupLater)
    ),
    "a verdict that was held up is written after an edit": Bug(
        rule.NEW_CONDITIONS,
        with_parts(watch_task=WritesUnderAnyVersion),
        (("plain", ["ok"]), ("outage", "full_until", 0.7), _order("edit", 0, SWAPPED)),
    ),
    "the runner is not told of an edit": Bug(
        rule.NEW_CONDITIONS,
        with_commands(edit=edit_without_telling_the_runner),
        (("plain", ["running"]), _order("edit", 0, SWAPPED, 0.3), ("target_changes", 0, "ok", 1.1)),
    ),
    "a poll doesn't look for a pause first": Bug(
        rule.PAUSE_HOLDS, with_parts(watch_task=PollsWithoutSyncing), (("plain", ["running"]), _order("pause", 0, 1.5))
    ),
    "a group's pause doesn't reach its members": Bug(
        rule.PAUSE_HOLDS,
        with_commands(pause=pause_without_the_members),
        (("all", ["running"]), _order("pause", 2, 1.5)),
    ),
    "a pause ends early": Bug(
        rule.PAUSE_HOLDS, with_commands(pause=pause_for_too_short), (("plain", ["running"]), _order("pause", 0, 30))
    ),
}
