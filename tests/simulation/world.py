"""The real runner, store and lifecycle in a simulated world. Only the edges are stood in for: time, processes, the
connection's thread, targets, jobs' supervisors, channels and the action's program."""

import asyncio
import os
import sqlite3
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from functools import cache, lru_cache
from itertools import cycle
from types import SimpleNamespace
from typing import NamedTuple

import pytest

from tests.simulation.invariants import NO_BUGS, NOT_STRANDED
from tests.simulation.plans import CHANNELS, conditions, definition_of, plan_for
from tests.simulation.processes import Connection, Process, Shared, me, owned_task
from tests.simulation.story import Order, Story
from tests.simulation.targets import Events, Supervisors, Target
from tests.simulation.virtual_time import VirtualTime
from tests.simulation.witness import Witness
from watchtui._control import baseline, editing, probe, watches
from watchtui._control.admission import Request, admit, load_definition
from watchtui._core.errors import Refusal, WatchtuiError
from watchtui._home.config import Config
from watchtui._home.environment import Environment
from watchtui._home.install import THIS_INSTALL
from watchtui._home.lock import has_active_runner
from watchtui._home.paths import Home
from watchtui._notify import channels
from watchtui._runner import context, watch_task
from watchtui._runner.parts import RunnerParts
from watchtui._runner.problem_log import ProblemLog
from watchtui._runner.runner import Runner
from watchtui._store import database, stored_watches, sync_reads
from watchtui._store.database import Database, open_database
from watchtui._store.sync_reads import read_counts
from watchtui._system import child
from watchtui._system.child import Finished
from watchtui._targets.supervised import polling

CONFIG = Config(channels={channel: f"json://localhost/{channel}" for channel in CHANNELS})
_SEND_SECONDS, _ACTION_SECONDS = 0.1, 0.7


@cache
def _batch(home, name, kind, after):
    keys = definition_of(plan_for(kind, name)) | ({"after": after} if after else {})
    return admit([Request(keys)], home, CONFIG, Environment("/", {}), origin="simulation")


class Product(NamedTuple):
    """The code under test. A planted bug replaces one of these."""

    runner: type = Runner
    parts: RunnerParts = RunnerParts()
    # What a user's orders call.
    commands: object = SimpleNamespace(**vars(watches), edit=editing.edit)
    load_definition: Callable = load_definition


REAL = Product()


class World:
    """One history at a time; `begin` starts the next."""

    def __init__(self, home, product):
        self.home, self.product = home, product
        self._clock_patch = pytest.MonkeyPatch()
        self._parts = product.parts._replace(
            problem_log=_log_that_tells_the_witness(self),
            open_database=self.open_database,
            start_runner=self.hand_over,
            supervisors=Supervisors(self),
            sync_seconds=0.4,  # fewer idle turns, and more room for races
        )
        self.sqlite = sqlite3.connect(":memory:", isolation_level=None, factory=Shared, cached_statements=512)
        asyncio.run(self._copy_new_database())
        self.sqlite.execute("PRAGMA foreign_keys = ON")

    async def _copy_new_database(self):
        async with open_database(self.home):
            with closing(sqlite3.connect(self.home.database)) as new:
                new.backup(self.sqlite)

    def begin(self):
        self.sqlite.executescript(
            """DELETE FROM watches; DELETE FROM outbox; DELETE FROM sqlite_sequence;
               UPDATE counters SET revision = 0, orders = 0, removals = 0, seq = 0"""
        )
        self.clock = VirtualTime()
        self._clock_patch.setattr(time, "time", self.clock.time)
        self._clock_patch.setattr(time, "monotonic", self.clock.monotonic)
        self.clock.loop.set_task_factory(owned_task)
        self.witness = Witness(self.sqlite, self.clock)
        self.tops = []
        # What each target says now, and how each job that was started stands.
        self.targets, self.jobs = {}, {}
        self.processes = []
        self.subscribers = []
        self.writes_to_crash = None
        self.full_until = self.channels_down_until = 0
        # A runner was stopped or killed, or an `add` was before it could start one.
        self.deserted = False

    def time(self):
        return self.clock.time()

    def monotonic(self):
        return self.clock.monotonic()

    # What a history is made of

    def add(self, kind, says, after=None):
        """The members' targets say what is in `says`, in turn. `after` is a stored watch's story."""
        name = f"watch-{len(self.tops) + 1}"
        self.tops.append(Story(plan_for(kind, name), after=after))
        self.witness.stories |= {story.name: story for story in self.tops[-1].walk()}
        self.targets |= zip((story.name for story in self.tops[-1].walk() if not story.members), cycle(says))
        batch = _batch(self.home, name, kind, after and after.row.id)
        self._command(lambda database: watches.add(database, batch))

    def order(self, verb, story, argument=None):
        give, watch_id = getattr(self.product.commands, verb), story.row.id
        arguments = {"extend": (watch_id, argument), "pause": ([watch_id], argument)}.get(verb, ([watch_id],))
        if verb == "edit":
            # Any edit makes the runner load the watch again, which must not start a job again.
            other = {"message": "edited"} if story.members else {"every": 0.9}
            arguments = (watch_id, conditions(*argument) if story.plan.form == "file" else other)
        options = {"kill": True} if verb == "skip" and argument else {}
        self._command(lambda database: give(database, *arguments, **options), Order(verb, story, argument, self.time()))

    def _command(self, give, order=None):
        """It runs beside the runners."""

        async def command():
            with suppress(Refusal):
                await give(Database(self.home, Connection(self)))

        self.processes.append(Process(self, command(), order=order))

    def start_runner(self, *, dashboard=False):
        runner = self.product.runner(self.home, dashboard=dashboard, parts=self._parts)
        self.processes.append(Process(self, runner.run(until_idle=not dashboard), runner))
        self.deserted = False

    def runners(self):
        return [each for each in self.processes if each.runner and not (each.dead or each.main.done())]

    def kill(self, process):
        self.deserted = True
        process.kill()

    def send_events(self, delays):
        """One after each delay, to every watch that has ever listened."""
        for on_event in self.subscribers:
            for delay in delays:
                self.clock.loop.call_later(delay, on_event)

    def set_clock(self, seconds):
        self.witness.clock_jumps += 1
        self.witness.latest_time()
        self.clock.offset += seconds
        self.witness.latest_time()

    def pass_time(self, seconds):
        self.clock.run(asyncio.sleep(seconds))

    def check(self):
        for process in self.processes:
            if process.main.done() and not process.dead:
                self.witness.require(not process.main.exception(), NO_BUGS, repr(process.main.exception()))
        if not (self.deserted or any(not process.main.done() for process in self.processes)):
            self.witness.require(not read_counts(self.home).work, NOT_STRANDED, "every process has left")
        assert not self.witness.breaches, self.witness.breaches[0]

    def come_to_rest(self):
        """Every fault ends, and the user comes back and starts a runner."""
        self.writes_to_crash, self.full_until, self.channels_down_until = None, 0, 0
        self.targets = dict.fromkeys(self.targets, "ok")
        for process in self.runners():
            if process.runner.dashboard:
                process.runner.stop(hand_over=True)
        self._run_to_end()
        if self.deserted:
            self.start_runner()
            self._run_to_end()
        self.witness.conclude()
        self.check()

    def _run_to_end(self):
        give_up = self.monotonic() + 120
        while self.monotonic() < give_up and (alive := [each.main for each in self.processes if not each.main.done()]):
            self.clock.run(asyncio.wait(alive, timeout=5))
            if not all(main.done() for main in alive):  # past a retry or a resumption that the clock put off
                self.set_clock(3600 if read_counts(self.home).paused else 60)

    def end(self):
        try:
            self._kill_everything()
        finally:
            self._clock_patch.undo()

    def _kill_everything(self):
        for process in self.processes:
            process.kill()
        while tasks := asyncio.all_tasks(self.clock.loop):
            for task in tasks:
                task.cancel()
            self.clock.run(asyncio.wait(tasks, timeout=1))
        self.clock.loop.close()

    # The edges, as the product meets them

    def crash_point(self):
        if self.writes_to_crash == 0:
            self.writes_to_crash = None
            self.sqlite.rollback()
            self.kill(me())
            raise asyncio.CancelledError
        if self.writes_to_crash:
            self.writes_to_crash -= 1

    def thread_started(self):
        self.witness.require(False, NO_BUGS, "a real thread would race with the virtual clock; patch its `in_thread`")

    def disk_full(self):
        return self.monotonic() < self.full_until

    @asynccontextmanager
    async def open_database(self, home, as_runner):
        yield Database(home, Connection(self))

    def ensure_runner(self, home):
        if not has_active_runner(home):
            self.hand_over(home)

    def hand_over(self, home):
        if not self._caller_is_dead():
            self.start_runner()

    def _caller_is_dead(self):
        try:
            return not me()
        except asyncio.CancelledError:
            return True

    async def send(self, url, title, body, success):
        await asyncio.sleep(_SEND_SECONDS)
        me()
        if self.monotonic() < self.channels_down_until:
            raise WatchtuiError("connection refused")
        name, state = title.split(": ")
        if state.endswith("may have failed"):
            self.witness.action_in_doubt(name, state.split()[0])
        else:
            self.witness.message(name, url.rpartition("/")[2], state.replace(" ", "_"))
        await asyncio.sleep(_SEND_SECONDS)

    async def run_program(self, argv, **_):
        me()
        self.witness.action(argv[1], argv[0])
        await asyncio.sleep(_ACTION_SECONDS)
        return Finished(0, b"", b"", False)


def _log_that_tells_the_witness(world):
    class Log(ProblemLog):
        def log(self, text):
            pass

        def bug(self, error, mask):
            world.witness.require(False, NO_BUGS, repr(error))

    return Log


class _InPlace:
    """Stands in for a thread."""

    async def run(self, work):
        return work()


def _cached_by_text(parse, arguments=3):
    """Only the first `arguments` differ from call to call."""
    known = {}

    def cached(*given):
        if (text := repr(given[:arguments])) not in known:
            known[text] = parse(*given)
        return known[text]

    return cached


async def _at_once(work):
    return work()


@contextmanager
def simulated_world(product=REAL):
    in_memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(dir=in_memory) as folder, pytest.MonkeyPatch.context() as patch:
        world = World(Home(folder, folder), product)
        # The edges that `RunnerParts` doesn't reach.
        patch.setattr(channels, "check_channel", lambda name, url: None)
        patch.setattr(channels, "send", world.send)
        patch.setattr(watches, "ensure_runner", world.ensure_runner)
        patch.setattr(watches, "in_thread", _at_once)
        patch.setattr(probe, "open_target", lambda spec, _: Target(world, spec.path))
        patch.setattr(context, "LiveConfig", lambda home: lambda: CONFIG)
        patch.setattr(database, "in_thread", _at_once)
        patch.setattr(sync_reads, "connect", lambda *_: world.sqlite)
        patch.setattr(polling, "SerialThread", _InPlace)
        patch.setattr(polling, "FileEvents", lambda: Events(world))
        patch.setattr(editing, "in_thread", _at_once)
        patch.setattr(editing, "load_config", lambda home: CONFIG)
        patch.setattr(type(THIS_INSTALL), "changed", lambda _: False)
        # Caches of pure functions, whose results are never changed.
        patch.setattr(stored_watches, "watch_from", lru_cache(256)(stored_watches.watch_from))
        patch.setattr(editing, "admit_edit", _cached_by_text(editing.admit_edit))
        patch.setattr(stored_watches, "define_ending", _cached_by_text(stored_watches.define_ending))
        patch.setattr(watch_task, "load_definition", _cached_by_text(product.load_definition, arguments=2))
        patch.setattr(baseline, "in_thread", _at_once)
        patch.setattr(threading.Thread, "start", world.thread_started)
        patch.setattr(child, "run", world.run_program)
        yield world
