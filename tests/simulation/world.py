"""The real runner, store and lifecycle in a simulated world. Only the edges are stood in for: time, processes, the
connection's thread, targets, channels and the action's program."""

import asyncio
import os
import sqlite3
import tempfile
import time
from collections.abc import Callable
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from functools import cache
from typing import NamedTuple

import pytest

from tests.simulation.processes import Connection, Process, Shared, me, owned_task
from tests.simulation.virtual_time import VirtualTime
from tests.simulation.witness import CHANNELS, NO_BUGS, NOT_STRANDED, STABLE_FOR, Witness
from watchtui._control import probe, watches
from watchtui._control.admission import Request, admit, load_definition
from watchtui._core.errors import Refusal, WatchtuiError
from watchtui._core.reading import Cause, Reading
from watchtui._home.config import Config
from watchtui._home.environment import Environment
from watchtui._home.lock import has_active_runner
from watchtui._home.paths import Home
from watchtui._notify import channels
from watchtui._runner import context, watch_task
from watchtui._runner.parts import RunnerParts
from watchtui._runner.problem_log import ProblemLog
from watchtui._runner.runner import Runner
from watchtui._store import database, sync_reads
from watchtui._store.database import Database, open_database
from watchtui._store.sync_reads import read_counts
from watchtui._system import child
from watchtui._system.child import Finished

CONFIG = Config(channels={channel: f"json://localhost/{channel}" for channel in CHANNELS})
KINDS = {
    "plain": {"timeout": 4},
    "counted": {"max_polls": 3},
    "strict": {"timeout": 4, "max_errors": 1},
    "steady": {"timeout": 4, "stable_for": STABLE_FOR},
}
READINGS = {
    "ok": Reading('{"state": "ok"}'),
    "running": Reading('{"state": "running"}'),
    "failed": Reading('{"state": "failed"}'),
    "down": Reading.failed(Cause.DOWN, "connection refused"),
    "denied": Reading.failed(Cause.DENIED, "HTTP 401"),
    "hangs": None,
}
_POLL_SECONDS, _SEND_SECONDS, _ACTION_SECONDS = 0.2, 0.1, 0.7


@cache
def _batch(home, name, kind):
    actions = {key: {"run": [key, "{label}"]} for key in ("on_done", "on_fail")}
    keys = {"name": name, "file": name, "until": 'state == "ok"', "fail_when": 'state == "failed"', "max_cycles": "off"}
    keys |= {"every": 1, "poll_timeout": 2, "notify": list(CHANNELS), **actions, **KINDS[kind]}
    return admit([Request(keys)], home, CONFIG, Environment("/", {}), origin="simulation")


class Product(NamedTuple):
    """The code under test. A planted bug replaces one of these."""

    runner: type = Runner
    parts: RunnerParts = RunnerParts()
    # What a user's cancel, delete, poll_now and extend call.
    commands: object = watches
    load_definition: Callable = load_definition


REAL = Product()


class World:
    """One history at a time; `begin` starts the next."""

    def __init__(self, home, product):
        self.home, self.product = home, product
        self._definitions = {}
        self._clock_patch = pytest.MonkeyPatch()
        self._parts = product.parts._replace(
            problem_log=_log_that_tells_the_witness(self),
            open_database=self.open_database,
            start_runner=self.hand_over,
            sync_seconds=0.4,  # fewer idle turns, and more room for races
        )
        self.sqlite = sqlite3.connect(":memory:", isolation_level=None, factory=Shared)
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
        self.targets = {}
        self.processes = []
        self.writes_to_crash = None
        self.full_until = self.channels_down_until = 0
        # A runner was stopped or killed, or an `add` was before it could start one.
        self.deserted = False

    def time(self):
        return self.clock.time()

    def monotonic(self):
        return self.clock.monotonic()

    # What a history is made of

    def add(self, kind, says):
        name = f"watch-{len(self.targets) + 1}"
        self.targets[name] = says
        self.witness.stories[name].steady = kind == "steady"
        self.order(watches.add, _batch(self.home, name, kind))

    def order(self, give, *arguments):
        """A command, which runs beside the runners."""

        async def command():
            with suppress(Refusal):
                await give(Database(self.home, Connection(self)), *arguments)

        self.processes.append(Process(self, command()))

    def start_runner(self, *, dashboard=False):
        runner = self.product.runner(self.home, dashboard=dashboard, parts=self._parts)
        self.processes.append(Process(self, runner.run(until_idle=not dashboard), runner))
        self.deserted = False

    def runners(self):
        return [each for each in self.processes if each.runner and not (each.dead or each.main.done())]

    def kill(self, process):
        self.deserted = True
        process.kill()

    def set_clock(self, seconds):
        self.witness.latest_time = max(self.witness.latest_time, self.time())
        self.clock.offset += seconds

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
            self.set_clock(0 if all(main.done() for main in alive) else 60)  # past a retry that the clock put off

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

    def load_definition(self, keys, connector_defaults, hidden):
        """Cached, because parsing would be a tenth of the time."""
        if (text := str(keys)) not in self._definitions:
            self._definitions[text] = self.product.load_definition(keys, connector_defaults, hidden)
        return self._definitions[text]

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


class _Target:
    def __init__(self, world, name):
        self._world, self._name = world, name

    async def read(self):
        witness = self._world.witness
        witness.poll_began(self._name, me())
        says = self._world.targets[self._name]
        try:
            await asyncio.sleep(_POLL_SECONDS if READINGS[says] else 3600)
        except asyncio.CancelledError:
            says = "down"
            raise
        finally:
            witness.poll_ended(self._name, me(), says)
        return READINGS[says]

    async def close(self):
        pass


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
        patch.setattr(watch_task, "load_definition", world.load_definition)
        patch.setattr(probe, "open_target", lambda spec, _: _Target(world, spec.path))
        patch.setattr(context, "LiveConfig", lambda home: lambda: CONFIG)
        patch.setattr(database, "in_thread", _at_once)
        patch.setattr(sync_reads, "connect", lambda *_: world.sqlite)
        patch.setattr(child, "run", world.run_program)
        yield world
