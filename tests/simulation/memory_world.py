"""The store in memory: under a bare engine, which takes every order but `edit` and `delete`, and under `wait`'s."""

import asyncio
from contextlib import asynccontextmanager
from functools import partial
from operator import attrgetter

from tests.simulation import invariants as rule
from tests.simulation import verdict_checks
from tests.simulation.processes import me
from tests.simulation.story import Order, Row
from tests.simulation.world import CONFIG, SimulatedHost, World
from watchtui._control.new_watches import prepared
from watchtui._core.verdicts.groups import clocks, orders
from watchtui._core.verdicts.groups.starting import renumbered, set_off
from watchtui._core.watch import with_members
from watchtui._engine.clock import Clock
from watchtui._engine.engine import Engine
from watchtui._engine.foreground import Foreground
from watchtui._engine.host import Host
from watchtui._home.environment import Environment
from watchtui._home.secrets import Secrets
from watchtui._system.supervisor.folder import JobFolder
from watchtui._targets.supervised.polling import Supervision

_row_of = attrgetter(*Row._fields)


class _Witnessed:
    """Makes a `MemoryStore` tell the witness of each transaction."""

    def __init__(self, witness, *arguments):
        super().__init__(*arguments)
        self._witness, self._written = witness, set()

    def insert(self, tree, definitions):
        super().insert(tree, definitions)
        self._written |= {each.id for each in tree.walk()}

    async def save(self, changes, deliveries):
        await super().save(changes, deliveries)
        self._written |= {change.after.id for change in changes}

    @asynccontextmanager
    async def transaction(self, *, durable=True):
        async with super().transaction(durable=durable) as watches:
            process = me()
            yield watches
            written, self._written = sorted(self._written), set()
            self._witness.committed(process, [Row._make(_row_of(self._watches[each])) for each in written])


class _Folder(JobFolder):
    def has(self, name):
        return not name


class _MemoryHost(SimulatedHost):
    def supervision(self, watch):
        return Supervision(_Folder(str(watch.id)), self.world.supervisors)


class _BareHost(_MemoryHost, Host):
    def __init__(self, world):
        super().__init__(world.readers)
        self.world, self._secrets = world, Secrets(Environment("/", {}), lambda: CONFIG)

    async def secrets(self, environment):
        return self._secrets


class MemoryWorld(World):
    """An engine that lasts for the whole history."""

    def __init__(self, home, product):
        super().__init__(home, product)
        self.store_class = type("WitnessedStore", (_Witnessed, product.store), {})

    def begin(self, *luck):
        super().begin(*luck)
        self.store, self.engine = self.store_class(self.witness, self.time), None
        self.start()

    def start(self):
        async def start_engine():
            self.engine = Engine(self.store, Clock(self.time), _BareHost(self), self.product.parts.watch_task)

        self.clock.run(self.spawn(start_engine()).main)

    async def store_batch(self, batch):
        [new] = await prepared(batch, self.readers, first_polls=False)
        await self._store(new.watch, new.definitions)

    async def store_rerun(self, verb, watch_id, options):
        earlier, watches = self.witness.by_id[watch_id], await self.store.subtree(watch_id)
        is_busy = any(each.active or (each.job_runs and each.phase != "serving") for each in watches)
        if not (is_busy or earlier.next_run):
            new = getattr(self.product, f"for_{verb}")(with_members(watches)[0], self.time(), **options)
            await self._store(new, [(await self.store.load(each.id))[1] for each in new.walk()])

    async def _store(self, watch, definitions):
        async def insert(work):
            self.store.insert(tree := renumbered(watch, len(self.store) + 1 - watch.id), definitions)
            await set_off(work, await work.tree(await work.get(tree.id)))

        await self.engine.apply(insert)

    async def carry_out(self, verb, story, argument):
        match verb:
            case "cancel":
                order = partial(orders.cancel, **dict.fromkeys(argument, True))
            case "skip":
                order = partial(orders.skip, kill="kill" in argument)
            case "approve" | "reject":
                order = partial(orders.answer, approved=verb == "approve", who="someone")
            case "pause" | "extend":
                order = partial(getattr(clocks, verb), seconds=argument)
            case "resume":
                order = clocks.resume
            case _:
                return
        await self.engine.apply(partial(order, watch_id=story.id))

    def check(self):
        if self.engine and self.engine.failure.done():
            self.witness.require(False, rule.NO_BUGS, repr(self.engine.failure.result()))
        super().check()

    def recover(self):
        pass

    def is_at_rest(self):
        is_settled = all(each.status not in ("pending", "running") for each in self.store.deliveries)
        return (
            self.all_ended()
            and is_settled
            and not self.engine.is_busy
            and all(each.main.done() for each in self.processes)
        )

    def fates_of_actions(self):
        return {each.watch_id: each.status for each in self.store.deliveries if not each.channel}


class _SimulatedForeground(_MemoryHost, Foreground):
    def __init__(self, world, batch):
        super().__init__(batch, world.home, readers=world.readers)
        self.world = world
        self._store = world.store = world.store_class(world.witness, world.time, self._on_change)


class WaitWorld(MemoryWorld):
    """One `wait`, whose only orders are answers and a Ctrl-C. What it leaves running, the real one ends as it exits."""

    stored = False

    def start(self):
        self._foreground = self._waiting = None
        self._is_interrupted = False

    async def store_batch(self, batch):
        self._waiting = asyncio.current_task()
        for story in me().adds.subtree:
            story.may_be_killed = True
        async with _SimulatedForeground(self, batch) as self._foreground:
            async for _ in self._foreground.endings():
                pass
            self._waiting = None
            await self._foreground.finish()

    def order(self, verb, story, argument=()):
        if verb in ("approve", "reject") and not self.is_at_rest():
            super().order(verb, story, argument)
        elif verb == "cancel" and self._waiting and not story.top.ending:
            self.witness.ordered(Order("interrupt", story.top, ("kill",), self.time()))
            self._waiting.cancel()
            self._waiting, self._is_interrupted = None, True

    async def carry_out(self, verb, story, argument):
        await self._foreground.answer(story.id, approved=verb == "approve", who="someone")

    def is_at_rest(self):
        return all(each.main.done() for each in self.processes)

    def conclude(self):
        self.witness.require(self.is_at_rest(), rule.ENDS_ONCE, "the wait has not returned")
        for top in self.witness.runs:
            has_cleanup = any(each.cleanup and each.ran for each in top.subtree)
            self.witness.require(top.ending or not has_cleanup, rule.CLEANED_UP, top, "was left")
        if not self._is_interrupted:
            verdict_checks.check_rest(self.witness, self.fates_of_actions(), follows_jobs=False)
