"""The connection: opening, migrating, and transactions."""

import asyncio
import os
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext, suppress
from functools import partial
from pkgutil import resolve_name
from typing import Any

import aiosqlite

from watchtui._home.detach import ensure_runner, pass_to_runner
from watchtui._home.handover import HandoverFailed, take_over
from watchtui._home.lock import RunnerLock, runner_pid
from watchtui._home.paths import Home, private
from watchtui._store.connection import Brief, ThreadedConnection
from watchtui._store.format import VERSION_QUERY, StoreError, UnusableStore, store_error, usable_version
from watchtui._store.hosts import ThisHost
from watchtui._store.schema import APPLICATION_ID, MIGRATIONS, REWRITES
from watchtui._store.sync_reads import check_format, check_integrity
from watchtui._system.threads import in_thread

# How long to wait for another writer. A runner tries again, and meanwhile has other things to read.
_BUSY_TIMEOUT, _RUNNER_BUSY_TIMEOUT = 10, 3
# Commands check a database of up to this size for damage. A runner checks it at any size.
_CHECKED_BYTES = 16 * 1024 * 1024
# These mean a bug in the statement or its values, so a retry can't help.
_PROGRAMMING_ERRORS = (sqlite3.ProgrammingError, sqlite3.InterfaceError, sqlite3.IntegrityError, sqlite3.DataError)
_ACTION_WAIT_SECONDS = 20


class Transaction:
    """Runs statements on the connection. Every statement passes through here."""

    def __init__(self, connection: aiosqlite.Connection) -> None:
        self._connection = connection

    async def run(self, statement: str, *values: object) -> list[Any]:
        return list(await self._connection.execute_fetchall(statement, values))

    async def change(self, statement: str, *values: object) -> bool:
        """Whether any row was changed."""
        await self.run(statement, *values)
        return bool((await self.run("SELECT changes()"))[0][0])

    async def run_many(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        await self._connection.executemany(statement, rows)


class Database:
    """One connection, shared by tasks that take turns. SQLite errors become StoreError."""

    def __init__(
        self,
        home: Home,
        connection: aiosqlite.Connection,
        now: Callable[[], float] = time.time,
        ensure_runner: Callable[[Home], object] = ensure_runner,
    ) -> None:
        """`now` is the clock of the orders that are given through it, and `ensure_runner` gets them a runner."""
        self.home, self.now, self.ensure_runner = home, now, ensure_runner
        self._connection = connection
        self._statements = Transaction(connection)
        # Tasks share the connection, and none may see or join another's transaction.
        self._mutex = asyncio.Lock()
        # Durable transactions line up here first. Each waits for the disk, and hundreds may be due at once, as when a
        # fleet holds; reads and routine progress then wait for one of them, not for all.
        self._durable_turn = asyncio.Lock()
        self._inode = os.stat(home.database).st_ino

    def check_in_place(self) -> None:
        """Raise UnusableStore if the file was deleted or replaced: SQLite would go on writing to the old one."""
        try:
            if os.stat(self.home.database).st_ino == self._inode:
                return
        except OSError as error:
            if not isinstance(error, FileNotFoundError):  # it can't be seen just now, which proves nothing
                return
        raise UnusableStore(f"{self.home.database} was deleted or replaced while it was in use")

    async def read(self, statement: str, *values: object) -> list[Any]:
        async with self._exclusive():
            return await self._statements.run(statement, *values)

    @asynccontextmanager
    async def transaction(self, *, durable: bool = True) -> AsyncIterator[Transaction]:
        """All or nothing. A `durable` one survives a power cut; any other survives a crash of the process."""
        async with self._durable_turn if durable else nullcontext(), self._exclusive():
            try:
                await self._statements.run(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                await self._statements.run("BEGIN IMMEDIATE")
                # A newer release may have upgraded the database since this process opened it.
                usable_version(self.home.database, *(await self._statements.run(Brief(VERSION_QUERY)))[0])
                yield self._statements
                await self._statements.run("COMMIT")
            except BaseException:
                await self._connection.rollback()
                raise

    @asynccontextmanager
    async def _exclusive(self) -> AsyncIterator[None]:
        async with self._mutex:
            try:
                yield
            except _PROGRAMMING_ERRORS:
                raise
            except (sqlite3.Error, OSError) as error:
                raise store_error(self.home.database, error) from None


@asynccontextmanager
async def open_database(home: Home, *, as_runner: bool = False) -> AsyncIterator[Database]:
    """Create or migrate the database if need be. A runner holds its lock already. Raises StoreError."""
    busy_timeout = _RUNNER_BUSY_TIMEOUT if as_runner else _BUSY_TIMEOUT
    async with AsyncExitStack() as opened:
        try:
            _create(home)
            opened.enter_context(ThisHost(home))
            if as_runner or os.path.getsize(home.database) <= _CHECKED_BYTES:
                await in_thread(lambda: check_integrity(home, quick=True, busy_timeout=busy_timeout))
            else:
                await in_thread(lambda: check_format(home, busy_timeout))
            connection = await opened.enter_async_context(ThreadedConnection(home.database, busy_timeout))
            connection.text_factory = partial(str, encoding="utf-8", errors="replace")
            database = Database(home, connection)
            await _use_wal(database)
            await _upgrade(database, as_runner)
        except (sqlite3.Error, OSError) as error:
            raise store_error(home.database, error) from None
        await database.read("PRAGMA foreign_keys = ON")
        await database.read("PRAGMA journal_size_limit = 4194304")
        yield database


def _create(home: Home) -> None:
    home.make_state_folder()
    # Closing any descriptor of the file would drop the locks of this process's other connections.
    with suppress(FileExistsError):
        os.close(private(home.database, os.O_CREAT | os.O_EXCL))
        os.chmod(home.state, 0o700)


async def _use_wal(database: Database) -> None:
    # When several processes create the database at once, SQLite refuses this switch without waiting.
    for _ in range(20):
        with suppress(StoreError):
            await database.read("PRAGMA journal_mode = WAL")
            return
        await asyncio.sleep(0.05)
    await database.read("PRAGMA journal_mode = WAL")


@asynccontextmanager
async def outdated_runner_replaced(home: Home, *, any_runner: bool = False) -> AsyncIterator[bool]:
    """For writes that an outdated runner must not see. If there is one, it hands over first, this process holds the
    lock meanwhile, and a runner of this install goes on afterwards. Yields whether that is so. Raises StoreError."""
    lock = RunnerLock(home)
    try:
        taken = await in_thread(lambda: take_over(home, lock, from_any=any_runner))
    except HandoverFailed as error:
        raise StoreError(str(error)) from None
    except OSError as error:
        raise store_error(home.lock, error) from None
    try:
        yield taken
    finally:
        if taken:
            with suppress(OSError):  # the lock is then free, and `status` says NO RUNNER
                await in_thread(lambda: pass_to_runner(home, lock))


async def _upgrade(database: Database, as_runner: bool) -> None:
    """Under the runner lock, as an older runner would go on writing the old format. A new database has none."""
    home = database.home
    lock = RunnerLock(home)
    for _ in range(40):
        # Whoever holds the lock may be doing this very upgrade.
        version = usable_version(home.database, *(await database.read(VERSION_QUERY))[0])
        if version == len(MIGRATIONS):
            return
        if as_runner or not version or lock.acquire():
            try:
                await _migrate(database)
            finally:
                lock.release()
            return
        await asyncio.sleep(0.05)
    # A runner that knew the new format would have upgraded the database by now.
    async with outdated_runner_replaced(home, any_runner=True) as taken:
        if taken:
            await _let_actions_finish(database)
            await _migrate(database)
    if usable_version(home.database, *(await database.read(VERSION_QUERY))[0]) == len(MIGRATIONS):
        return
    raise StoreError(
        f"{home.database} must be upgraded, but an older runner (pid {runner_pid(home)}) is using it; "
        "quit its dashboard or run `watchtui stop`, and try again"
    )


async def _let_actions_finish(database: Database) -> None:
    """The runner that has handed over can't record an action's outcome once the format has changed."""
    for _ in range(_ACTION_WAIT_SECONDS * 10):
        if not await database.read("SELECT 1 FROM outbox WHERE status = 'running'"):
            return
        await asyncio.sleep(0.1)


async def _migrate(database: Database) -> None:
    async with database.transaction() as transaction:
        version = usable_version(database.home.database, *(await transaction.run(VERSION_QUERY))[0])
        for number, statements in enumerate(MIGRATIONS[version:], version + 1):
            for statement in statements:
                await transaction.run(statement)
            if version and number in REWRITES:
                await resolve_name(REWRITES[number])(transaction)
        await transaction.run(f"PRAGMA application_id = {APPLICATION_ID}")
        await transaction.run(f"PRAGMA user_version = {len(MIGRATIONS)}")
