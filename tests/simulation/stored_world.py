"""A real database, with real runners and clients, any of which can die at any write."""

import asyncio
import json
import os
import shutil
import sqlite3
from contextlib import asynccontextmanager, suppress

from tests.simulation import invariants as rule
from tests.simulation.plans import CHANNELS, conditions
from tests.simulation.processes import Connection, Process, is_dead, me
from tests.simulation.story import Row
from tests.simulation.world import CONFIG, SimulatedHost, World
from watchtui._control import editing, reruns
from watchtui._core.membership import GroupCounts
from watchtui._home.lock import has_active_runner
from watchtui._runner.problem_log import ProblemLog
from watchtui._runner.runner_host import RunnerHost
from watchtui._store.database import Database, open_database
from watchtui._store.sync_reads import PENDING_COUNTS, Counts
from watchtui._system.supervisor.folder import ENDED, KILLED, LOCK, STARTED

_SELECT = f"SELECT {', '.join(Row._fields)} FROM watches WHERE revision > ? ORDER BY +id"
_COUNTS = Row._fields.index("counts")


class _Host(SimulatedHost, RunnerHost):
    def __init__(self, world, database, problem_log):
        super().__init__(database, problem_log)
        self.world, self.readers, self.supervisors = world, world.readers, world.supervisors

    def is_outdated(self):
        return False


class _QuietLog(ProblemLog):
    def log(self, text):
        pass


class StoredWorld(World):
    """Its job folders are real too, since clients read those."""

    def __init__(self, home, product):
        super().__init__(home, product)
        self._parts = product.parts._replace(
            problem_log=_QuietLog,
            host=lambda *given: _Host(self, *given),
            open_database=self._open_database,
            start_runner=self._hand_over,
            sync_seconds=0.4,  # fewer idle turns, and more room for races
        )
        with open(home.config_file, "w") as file:
            json.dump({"channels": {name: CONFIG.channels[name] for name in CHANNELS}}, file)
        asyncio.run(self._create_database())
        self.sqlite = sqlite3.connect(home.database, isolation_level=None, cached_statements=512)
        self.sqlite.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = OFF")

    async def _create_database(self):
        async with open_database(self.home):
            pass

    def begin(self, *luck):
        super().begin(*luck)
        self.sqlite.executescript(
            """BEGIN; DELETE FROM watches; DELETE FROM outbox; DELETE FROM sqlite_sequence;
               UPDATE counters SET revision = 0, schedule_revision = 0, removals = 0, seq = 0; COMMIT"""
        )
        self._revision = self._removals = 0
        self._job_locks = {}
        self.writes_to_crash, self.full_until = None, 0
        # A runner was stopped or killed, or a command was before it could start one.
        self.deserted = False

    def end(self):
        super().end()
        for lock in self._job_locks.values():
            lock.__exit__(None, None, None)
        shutil.rmtree(os.path.join(self.home.state, "jobs"), ignore_errors=True)

    # What a history is made of

    async def store_batch(self, batch):
        await self.product.client.add(self._database(), batch, readers=self.readers)

    async def store_rerun(self, verb, watch_id, options):
        database, consent = self._database(), {"yes": True} if verb == "retry" else {}
        rerun = await getattr(reruns, f"plan_{verb}")(database, CONFIG, watch_id, **options, **consent)
        await reruns.start(database, CONFIG, rerun)

    async def carry_out(self, verb, story, argument):
        client, database = self.product.client, self._database()
        match verb:
            case "cancel" | "skip" | "delete":
                flags = dict.fromkeys(argument, True)
                await getattr(client, verb)(database, [story.id], end_job=self.supervisors.end, **flags)
            case "approve" | "reject":
                await client.answer(database, story.id, approved=verb == "approve")
            case "pause":
                await client.pause(database, [story.id], argument)
            case "extend":
                await client.extend(database, story.id, argument)
            case "edit":
                # Any edit makes the runner load the watch again, which must not start a job again.
                changes = conditions(*argument) if story.form == "check" else {"message": "edited"}
                await getattr(client, "edit", editing.edit)(database, story.id, changes)
            case _:
                await getattr(client, verb)(database, [story.id])

    def start_runner(self, *, dashboard=False):
        runner = self.product.runner(self.home, dashboard=dashboard, parts=self._parts)
        self.processes.append(Process(self.clock.loop, runner.run(until_idle=not dashboard), runner))
        self.deserted = False

    def runners(self):
        return [each for each in self.processes if each.runner and not (each.dead or each.main.done())]

    def kill(self, process):
        self.deserted = True
        self.witness.crashes += bool(process.runner)
        self.witness.tally["crashes"] += 1
        process.kill()

    def check(self):
        if not self.deserted and self._all_have_left():
            self.witness.require(not self._has_work(), rule.NOT_STRANDED, "every process has left")
        super().check()

    def recover(self):
        """The user comes back, and starts a runner."""
        self.writes_to_crash, self.full_until = None, 0
        for process in self.runners():
            if process.runner.dashboard:
                process.runner.stop(hand_over=True)
        self.revive()

    def revive(self):
        if self.deserted:
            self.start_runner()

    def is_at_rest(self):
        return self._all_have_left() and not self._has_work()

    def fates_of_actions(self):
        return dict(self.sqlite.execute("SELECT watch_id, status FROM outbox WHERE channel IS NULL"))

    def _all_have_left(self):
        return all(process.main.done() for process in self.processes)

    def _has_work(self):
        return Counts(*self.sqlite.execute(PENDING_COUNTS).fetchone()).work

    # The edges, as the product meets them

    def committed(self, process):
        [(revision, removals)] = self.sqlite.execute("SELECT revision, removals FROM counters")
        rows = list(map(_row_from, self.sqlite.execute(_SELECT, [self._revision]))) if revision > self._revision else []
        removed = ()
        if removals > self._removals:
            left = {watch_id for (watch_id,) in self.sqlite.execute("SELECT id FROM watches")}
            removed = [story.id for story in self.witness.by_id.values() if story.row and story.id not in left]
        self._revision, self._removals = revision, removals
        self.witness.committed(process, rows, removed)

    def crash_point(self):
        if self.writes_to_crash == 0:
            self.writes_to_crash = None
            self.sqlite.rollback()
            self.kill(me())
            raise asyncio.CancelledError
        if self.writes_to_crash:
            self.writes_to_crash -= 1

    def disk_full(self):
        return self.clock.monotonic() < self.full_until

    def set_status(self, folder, status):
        super().set_status(folder, status)
        with suppress(FileNotFoundError):  # its watch was deleted
            if not status.group:
                os.makedirs(folder.path, exist_ok=True)
            elif status.running or not (status.exit is None or status.may_have_run):
                folder.write(STARTED, status.group)
            if status.running:
                (lock := folder.locked(LOCK)).__enter__()
                self._job_locks[folder.path] = lock
            if status.killed:
                folder.mark(KILLED)
            if status.exit:
                folder.write(ENDED, status.exit)
        if not status.running and folder.path in self._job_locks:
            self._job_locks.pop(folder.path).__exit__(None, None, None)

    def _database(self):
        return Database(self.home, Connection(self), self.time, self._ensure_runner)

    @asynccontextmanager
    async def _open_database(self, home, as_runner):
        yield self._database()

    def _ensure_runner(self, home):
        if not has_active_runner(home):
            self._hand_over(home)

    def _hand_over(self, home):
        if not is_dead():
            self.start_runner()


def _row_from(values):
    counts = GroupCounts(**json.loads(values[_COUNTS])) if values[_COUNTS] else GroupCounts()
    return Row(*values[:_COUNTS], counts, *values[_COUNTS + 1 :])
