"""A runbook taken through its steps by hand: real admission and rules, no engine, and a clock that the test moves."""

import asyncio
from functools import partial

import yaml

from tests.support.story import START
from watchtui._control.admission import Request, admit
from watchtui._control.new_watches import planned
from watchtui._core.phases import FOLLOWED, Phase
from watchtui._core.reports.plan import plan_lines
from watchtui._core.reports.record import record
from watchtui._core.verdicts.groups import clocks, orders, polling, reruns
from watchtui._core.verdicts.groups.advancing import commit
from watchtui._core.verdicts.groups.members import with_verdict
from watchtui._core.verdicts.groups.polling import JobState
from watchtui._core.verdicts.groups.starting import renumbered, set_off
from watchtui._core.verdicts.groups.unit_of_work import UnitOfWork, recounted
from watchtui._core.verdicts.groups.wording import PATH_SEPARATOR, below
from watchtui._core.watch import Reason, copy_with, with_members
from watchtui._engine.memory_store import MemoryStore
from watchtui._home.config import Config
from watchtui._home.environment import Environment
from watchtui._home.paths import Home

CONFIG = Config(channels={"phone": "json://localhost/phone", "desk": "json://localhost/desk"})


def job(name, **keys):
    return {"name": name, "exec": ["run", name], **keys}


def check(name, **keys):
    return {"name": name, "tcp": "localhost:1", **keys}


def undoable(name, **keys):
    return job(name, undo=job(f"undo {name}"), **keys)


def guard(name, **keys):
    return job(name, cleanup=job(f"clean {name}"), **keys)


def hosts(names, **keys):
    """A fleet whose members are named after the letters of `names`."""
    return {"each": {"h": list(names)}, "exec": ["run", "{h}"], **keys}


def admitted(keys, stored=True):
    keys = yaml.safe_load(keys) if isinstance(keys, str) else keys
    return admit([Request(keys)], Home.find(), CONFIG, Environment("/", {}), origin="test", stored=stored)


class Runbook:
    """Jobs that are due start at once, and `started` lists them. Watches are named by their paths: "web1/deploy"."""

    def __init__(self, *, starts_jobs=True, **keys):
        self.now, self.started, self.starts_jobs = START, [], starts_jobs
        self.store = MemoryStore(lambda: self.now)
        self.store.stored = True
        keys = {"name": "release", "timeout": "2h", **keys}
        batch = admitted({key: value for key, value in keys.items() if value is not None})
        new = planned(batch.watches[0], batch, self.now)
        self.definitions = new.definitions
        self._set_off(new.watch)

    def _set_off(self, tree):
        tree = renumbered(tree, len(self.store) + 1 - tree.id)
        self.store.insert(tree, self.definitions)
        self.id = tree.id
        self.order(partial(set_off, watch=tree))

    def order(self, order):
        async def apply(order):
            result = await order(work := UnitOfWork(self.store, self.now))
            await commit(work)
            return result

        result = asyncio.run(apply(order))
        while due := next((each for each in self.whole.walk() if each.phase is Phase.STARTING), None):
            if not self.starts_jobs or due.paused_at:
                break
            if asyncio.run(apply(partial(polling.mark_started, loaded=due))):
                self.started.append(self._path_of(due))
        for each in self.whole.walk():
            assert not each.members or each.counts == recounted(each).counts
        return result

    @property
    def whole(self):
        """With the guards' copies that nobody is shown."""
        return with_members(asyncio.run(self.store.subtree(self.id)))[0]

    @property
    def watch(self):
        return self.store.tree(self.id)

    def _path_of(self, watch):
        paths = {each.watch.id: each.name.replace(PATH_SEPARATOR, "/") for each in below(self.whole)}
        return paths.get(watch.id, watch.name)

    def __getitem__(self, path):
        """The innermost watch with this path, so a wrapped one and not its wrapper."""
        return [each for each in self.whole.walk() if self._path_of(each) == path][-1]

    def ends(self, path, reason, detail, *, job=JobState.OVER, captured=None, **fields):
        watch = self[path]
        assert watch.phase is Phase.RUNNING, f"{path} is {watch.phase}"
        memory = copy_with(watch.memory, captured=captured or {})
        ended = copy_with(with_verdict(watch, reason, detail, self.now), memory=memory, **fields)
        assert self.order(partial(polling.conclude, ended=ended, job=job))
        return self

    def holds(self, *paths, **fields):
        for path in paths:
            self.ends(path, None, "exited 0", **fields)
        return self

    def fails(self, *paths, detail="exited 1", **fields):
        for path in paths:
            self.ends(path, Reason.FAIL_CONDITION, detail, **fields)
        return self

    def times_out(self, path, **fields):
        """A job goes on running."""
        return self.ends(path, Reason.DEADLINE, "not finished", job=JobState.RUNNING, **fields)

    def job_ends(self, path, code=0):
        assert self[path].phase in FOLLOWED
        self.order(partial(polling.job_ended, watch_id=self[path].id, exit_code=code, ran=True, killed=False))
        return self

    def runs_out(self, *failing):
        """Whatever is under way holds, one at a time and until nothing is, but for these."""
        while running := self.running:
            (self.fails if running[0] in failing else self.holds)(running[0])
        return self

    def passes(self, seconds):
        self.now += seconds
        while due := asyncio.run(self.store.waking(self.now)):
            self.order(partial(clocks.wake, watch_id=due[0]))
        return self

    def _id(self, path):
        return self.id if path is None else self[path].id

    def cancel(self, path=None, **how):
        self.order(partial(orders.cancel, watch_id=self._id(path), **how))
        return self

    def skip(self, path, **how):
        self.order(partial(orders.skip, watch_id=self._id(path), **how))
        return self

    def pause(self, path=None, seconds=3600):
        self.order(partial(clocks.pause, watch_id=self._id(path), seconds=seconds))
        return self

    def resume(self, path=None):
        self.order(partial(clocks.resume, watch_id=self._id(path)))
        return self.passes(0)

    def extend(self, seconds):
        self.order(partial(clocks.extend, watch_id=self.id, seconds=seconds))
        return self

    def answer(self, path=None, *, approved=True, note=""):
        self.order(partial(orders.answer, watch_id=self._id(path), approved=approved, who="ops", note=note))
        return self

    def retry(self, **how):
        self.started = []
        self._set_off(reruns.for_retry(self.whole, self.now, **how))
        return self

    def roll_back(self, **how):
        self.started = []
        self._set_off(reruns.for_rollback(self.whole, self.now, **how))
        return self

    def plan(self, tree):
        return plan_lines(tree, {each.id: stored for each, stored in zip(tree.walk(), self.definitions, strict=True)})

    @property
    def running(self):
        polled = (
            each for each in self.whole.walk() if each.phase is Phase.RUNNING and not (each.is_group or each.sleep)
        )
        return [self._path_of(each) for each in polled if each.paused_at is None]

    @property
    def record(self):
        return record(self.watch)

    @property
    def ending(self):
        """The reason, or else the state."""
        return self.record["reason"] or self.record["state"]

    @property
    def messages(self):
        return [each.payload["body"] for each in self.store.deliveries if each.channel]

    @property
    def actions(self):
        return [each.payload for each in self.store.deliveries if not each.channel]
