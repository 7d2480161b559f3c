"""Simulated processes. They share one event loop, and each can die at any write."""

import asyncio
import sqlite3
from contextvars import ContextVar, copy_context

from watchtui._system.threads import thread_stand_in

_WRITES = ("INSERT", "UPDATE", "DELETE", "COMMIT")
# Between transactions a process is slow enough for another to get in.
_LATENCY = 0.02

_current = ContextVar("process")


def me():
    """The calling process. One that is dead gets no further, so its clean-up changes nothing."""
    process = _current.get()
    if process.dead:
        raise asyncio.CancelledError
    return process


def is_dead():
    return _current.get().dead


def my_runner():
    """None in a store in memory, whose engine lasts as long as the store."""
    return process if (process := me()).runner else None


def owned_task(loop, work, **options):
    """A task factory."""
    task = asyncio.Task(work, loop=loop, **options)
    context = options.get("context")
    if process := context.get(_current) if context else _current.get(None):
        process.tasks.append(task)
    return task


class Process:
    """A runner, or a command with its order, or with the story that it adds."""

    def __init__(self, loop, work, runner=None, order=None, adds=None):
        self.runner, self.order, self.adds = runner, order, adds
        self.dead = False
        self.tasks = []
        context = copy_context()
        context.run(_current.set, self)
        context.run(thread_stand_in.set, lambda work: work())
        self.main = loop.create_task(work, context=context)

    def kill(self):
        self.dead = True
        if self.runner:
            self.runner.lock.release()
        for task in self.tasks:
            task.cancel()


class Connection:
    """What `Database` uses of aiosqlite. All share one of SQLite's, which is safe as a transaction never yields."""

    def __init__(self, world):
        self._world = world
        self._sqlite = world.sqlite

    async def execute_fetchall(self, statement, values=()):
        if statement.startswith("PRAGMA synchronous"):
            await asyncio.sleep(_LATENCY)
            return []
        self._before(statement)
        rows = self._sqlite.execute(statement, values).fetchall()
        if statement == "COMMIT":
            self._world.committed(me())
            self._world.crash_point()
        if not self._sqlite.in_transaction:
            await asyncio.sleep(_LATENCY)
        return rows

    async def executemany(self, statement, rows):
        self._before(statement)
        self._sqlite.executemany(statement, rows)

    async def rollback(self):
        self._sqlite.rollback()

    def _before(self, statement):
        process = me()
        if statement.startswith(_WRITES):
            self._world.crash_point()
            if process.runner and self._world.disk_full():
                raise sqlite3.OperationalError("database or disk is full")
