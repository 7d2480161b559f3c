"""The real engine and rules in a simulated world. Only the edges are stood in for, each through a seam of the product:
time, processes, targets, jobs' supervisors, channels and an action's program."""

import asyncio
import traceback
import zlib
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from tests.simulation import invariants as rule
from tests.simulation import undo_checks, verdict_checks
from tests.simulation.jobs import Supervisors
from tests.simulation.plans import CHANNELS, definition_of
from tests.simulation.processes import Process, me, owned_task
from tests.simulation.story import Effects, Order, Story
from tests.simulation.targets import SimulatedReaders
from tests.simulation.virtual_time import START, VirtualTime
from tests.simulation.witness import Witness
from watchtui._control import client
from watchtui._control.admission import Request, admit
from watchtui._control.new_watches import planned
from watchtui._core.errors import Refusal, WatchtuiError
from watchtui._core.verdicts.groups import reruns
from watchtui._core.verdicts.outbox import Status
from watchtui._engine.memory_store import MemoryStore
from watchtui._home.config import Config
from watchtui._home.environment import Environment
from watchtui._runner.parts import RunnerParts
from watchtui._runner.runner import Runner

CONFIG = Config(channels={channel: f"json://localhost/{channel}" for channel in CHANNELS})
_SEND_SECONDS, _ACTION_SECONDS = 0.1, 0.7
_CACHED_PLANS = 50
# A person's answer to a question, and how long that takes.
_ANSWERS, _BAD_ANSWERS = (("approve", 0.05), ("approve", 0.4)), (("reject", 0.2), ("reject", 0.2), ("approve", 30))


class Product(NamedTuple):
    """The code under test. A planted bug replaces one of these."""

    readers: type = SimulatedReaders
    parts: RunnerParts = RunnerParts()
    # These two are the database's.
    runner: type = Runner
    client: object = client
    # And these are for the store in memory.
    store: type = MemoryStore
    for_retry: Callable = reruns.for_retry
    for_rollback: Callable = reruns.for_rollback


REAL = Product()


def _described(error):
    return error and f"{error!r} in {traceback.extract_tb(error.__traceback__)[-1]}"


class SimulatedHost:
    """The part of an engine's `Host` that reaches the world."""

    async def send(self, message):
        await asyncio.sleep(_SEND_SECONDS)
        me()
        if self.world.clock.monotonic() < self.world.channels_down_until:
            return Status.PENDING, "connection refused"
        self.world.witness.message(message.watch_id, message.channel, message.payload["title"], message.payload["body"])
        await asyncio.sleep(_SEND_SECONDS)
        return Status.DONE, "sent"

    async def perform(self, action, secrets):
        me()
        self.world.witness.action(action.watch_id, action.payload["key"])
        await asyncio.sleep(_ACTION_SECONDS)
        return Status.DONE, "exit code 0"

    def bug(self, error, mask):
        self.world.witness.require(False, rule.NO_BUGS, _described(error))
        return repr(error)

    def log(self, text):
        self.world.witness.require("can't be stored yet" in text, rule.NO_BUGS, text)


class World:
    """One history at a time; `begin` starts the next. A subclass supplies the store, and carries out the orders."""

    stored = True

    def __init__(self, home, product):
        self.home, self.product = home, product
        # Parsing costs more than a history does, so many histories share a plan.
        self._admitted, self.definitions = {}, {}

    def begin(self, seed, bad_luck, fates):
        """`bad_luck` is the share of targets that misbehave, and `fates` names some whatever the luck."""
        self._seed, self._bad_luck, self._fates = seed, bad_luck, fates
        self.clock = VirtualTime()
        self.time = self.clock.time
        self.clock.loop.set_task_factory(owned_task)
        self.clock.loop.set_exception_handler(self._on_unhandled)
        self.witness = Witness(self.clock, self._on_question)
        self.readers, self.supervisors = self.product.readers(self, CONFIG), Supervisors(self)
        # How each job stands, by its folder.
        self.statuses = {}
        self.processes = []
        self.channels_down_until = 0

    def end(self):
        for process in self.processes:
            process.kill()
        while tasks := asyncio.all_tasks(self.clock.loop):
            for task in tasks:
                task.cancel()
            self.clock.run(asyncio.wait(tasks, timeout=1))
        self.clock.loop.close()

    # What a history is made of

    def add(self, plan, after=None):
        """`after` is a stored watch's story."""
        if admitted := self._admit(plan, after and after.id):
            batch, skeleton = admitted
            top = Story(plan, skeleton, effects := defaultdict(Effects))
            top.after, top.remake = after, lambda: Story(plan, skeleton, effects)
            self.witness.expect(top)
            self.spawn(self.store_batch(batch), adds=top)

    def _admit(self, plan, after):
        if (key := (plan.name, id(plan), after)) not in self._admitted:
            if len(self._admitted) >= _CACHED_PLANS:
                self._admitted.clear()
                self.definitions.clear()
            request = Request(definition_of(plan) | ({"after": after} if after else {}))
            place = Environment("/", {})
            batch = admit([request], self.home, CONFIG, place, origin="test", stored=self.stored, can_ask=lambda: True)
            self._admitted[key] = plan, None
            with suppress(Refusal):  # its `at` may come after a group's timeout
                self._admitted[key] = plan, (batch, planned(batch.watches[0], batch, START).watch)
        return self._admitted[key][1]

    def order(self, verb, story, argument=()):
        self.spawn(self.carry_out(verb, story, argument), order=Order(verb, story, argument, self.time()))

    def rerun(self, verb, earlier, *, start_from=None, skip=None):
        """A retry or a rollback. The two options are stories of the earlier run."""
        top = earlier.remake()
        top.made_by, top.run, top.earlier_run, top.remake = verb, earlier.run + 1, earlier, earlier.remake
        top.after = earlier.after if verb == "retry" and earlier.row and earlier.row.phase == "unreached" else None
        top.lets_off = skip.offset if skip and verb == "rollback" else None
        options = {"skip": [str(skip.id)] if skip else []}
        options |= {"start_from": start_from and str(start_from.id)} if verb == "retry" else {}
        top.options = options
        undo_checks.note_dead_servers(top)
        self.witness.expect(top)
        self.spawn(self.store_rerun(verb, earlier.id, options), adds=top)

    def spawn(self, work, **purpose):
        async def command():
            with suppress(WatchtuiError):  # a refusal, or a job that can't be killed
                await work

        self.processes.append(process := Process(self.clock.loop, command(), **purpose))
        process.main.add_done_callback(lambda _: work.close())
        return process

    def send_events(self, delays):
        """One after each delay, to every watch that has ever listened."""
        for on_event in self.readers.subscribers:
            for delay in delays:
                self.clock.loop.call_later(delay, on_event)

    def set_clock(self, seconds):
        self.witness.clock_jumps += 1
        self.witness.latest_time()
        self.clock.offset += seconds
        self.witness.latest_time()

    def pass_time(self, seconds):
        self.clock.run(asyncio.sleep(seconds))

    def pass_time_until(self, is_so, seconds):
        async def look_often():
            give_up = self.clock.monotonic() + seconds
            while not (is_so() or self.witness.breaches) and self.clock.monotonic() < give_up:
                await asyncio.sleep(0.5)

        self.clock.run(look_often())
        return is_so()

    def all_ended(self):
        return all(top.ending for top in self.witness.runs)

    def check(self):
        for process in self.processes:
            if process.main.done() and not (process.dead or process.main.cancelled()):
                self.witness.require(not process.main.exception(), rule.NO_BUGS, _described(process.main.exception()))
        assert not self.witness.breaches, self.witness.breaches[0]

    def come_to_rest(self):
        """Every fault ends, and all the time passes that any bound or pause may need. Nobody gives another order."""
        self.channels_down_until = 0
        for _ in range(12):
            self.recover()
            if self.all_ended():
                self._end_jobs_that_are_left()
            moment = self.time()
            if self.pass_time_until(self.is_at_rest, 2 if self.all_ended() else 5):
                break
            verdict_checks.check_bounds(self.witness, moment)
            self.check()
            self.set_clock(60 if self.all_ended() else 3700)
        self.conclude()
        self.check()

    def conclude(self):
        verdict_checks.check_rest(self.witness, self.fates_of_actions())

    def _end_jobs_that_are_left(self):
        for story in self.witness.by_id.values():
            if story.job and story.job.runs and (story.deleted or story.row.phase != "killing"):
                is_spared = story.deleted or story.job.was_signalled or not story.must_be_killed
                self.witness.require(is_spared, rule.FOLLOWED, story, "was not killed")
                story.job.end("ok")

    # The edges

    def fate_of(self, story, good, bad):
        """The same for a target throughout a run, whatever else the history holds."""
        number = zlib.crc32(f"{self._seed} {story.name} {story.role} {story.top.run}".encode()) * 2654435761 >> 16
        choices = bad if number % 1000 < self._bad_luck * 1000 else good
        return self._fates.get((story.name, story.top.run)) or choices[number // 1000 % len(choices)]

    def set_status(self, folder, status):
        self.statuses[folder.path] = status

    def _on_question(self, story):
        verb, seconds = self.fate_of(story, _ANSWERS, _BAD_ANSWERS)
        self.clock.loop.call_later(seconds, self.order, verb, story)

    def _on_unhandled(self, loop, context):
        if "handle" in context:  # any other report comes from the garbage collector, at no fixed moment
            self.witness.require(False, rule.NO_BUGS, repr(context.get("exception")))
