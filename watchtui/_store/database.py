"""The connection: opening, migrating, and transactions."""

import asyncio
import os
import sqlite3
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

import aiosqlite

from watchtui._home.lock import RunnerLock, runner_pid
from watchtui._home.paths import Home, private
from watchtui._store.format import VERSION_QUERY, StoreError, UnusableStore, store_error, usable_version
from watchtui._store.schema import APPLICATION_ID, MIGRATIONS

_BUSY_SECONDS = 10


class Transaction:
    """The narrow seam through which every statement passes."""

    def __init__(self, connection: aiosqlite.Connection) -> None:
        self._connection = connection

    async def run(self, statement: str, *values: object) -> list[Any]:
        return list(await self._connection.execute_fetchall(statement, values))

    async def run_many(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        await self._connection.executemany(statement, rows)


class Database:
    def __init__(self, home: Home, connection: aiosqlite.Connection) -> None:
        self.home = home
        self._connection = connection
        self._statements = Transaction(connection)
        # Tasks share the connection, and none may see or join another's transaction.
        self._turn = asyncio.Lock()
        self._inode = os.stat(home.database).st_ino

    def check_in_place(self) -> None:
        """A connection goes on working on a deleted file, where nobody else would see what it writes."""
        with suppress(FileNotFoundError):
            if os.stat(self.home.database).st_ino == self._inode:
                return
        raise UnusableStore(f"{self.home.database} was deleted or replaced while it was in use")

    async def read(self, statement: str, *values: object) -> list[Any]:
        async with self._taking_turn():
            return await self._statements.run(statement, *values)

    @asynccontextmanager
    async def transaction(self, *, durable: bool = True) -> AsyncIterator[Transaction]:
        """All or nothing. A `durable` one survives a power cut; any other survives a crash of the process."""
        async with self._taking_turn():
            try:
                await self._statements.run(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                await self._statements.run("BEGIN IMMEDIATE")
                yield self._statements
                await self._statements.run("COMMIT")
            except BaseException:
                await self._connection.rollback()
                raise

    @asynccontextmanager
    async def _taking_turn(self) -> AsyncIterator[None]:
        async with self._turn:
            try:
                yield
            except (sqlite3.Error, OSError) as error:
                raise store_error(self.home.database, error) from None


@asynccontextmanager
async def open_database(home: Home) -> AsyncIterator[Database]:
    """Create or migrate the database if need be. Raises StoreError."""
    try:
        home.make_state_folder()
        # Closing any descriptor of the file would drop the locks of this process's other connections.
        with suppress(FileExistsError):
            os.close(private(home.database, os.O_CREAT | os.O_EXCL))
            os.chmod(home.state, 0o700)
        connection = await aiosqlite.connect(home.database, timeout=_BUSY_SECONDS, isolation_level=None)
    except (sqlite3.Error, OSError) as error:
        raise store_error(home.database, error) from None
    try:
        database = Database(home, connection)
        await _prepare(database)
        yield database
    finally:
        await connection.close()


async def _prepare(database: Database) -> None:
    home = database.home
    version = usable_version(home.database, *(await database.read(VERSION_QUERY))[0])
    await _use_wal(database)
    if version < len(MIGRATIONS):
        # An older runner would go on writing the old format. A new database has none.
        lock = RunnerLock(home)
        try:
            if version and not await _take(lock):
                raise StoreError(
                    f"{home.database} must be upgraded, but an older runner (pid {runner_pid(home)}) is using it; "
                    "quit its dashboard or run `watchtui stop`, and try again"
                )
            await _migrate(database)
        finally:
            lock.release()
    await database.read("PRAGMA foreign_keys = ON")
    await database.read("PRAGMA journal_size_limit = 4194304")


async def _use_wal(database: Database) -> None:
    # When several processes create the database at once, SQLite refuses this switch without waiting.
    for _ in range(20):
        with suppress(StoreError):
            await database.read("PRAGMA journal_mode = WAL")
            return
        await asyncio.sleep(0.05)
    await database.read("PRAGMA journal_mode = WAL")


async def _take(lock: RunnerLock) -> bool:
    for _ in range(40):
        if lock.acquire():
            return True
        await asyncio.sleep(0.05)
    return False


async def _migrate(database: Database) -> None:
    async with database.transaction() as transaction:
        version = usable_version(database.home.database, *(await transaction.run(VERSION_QUERY))[0])
        for statements in MIGRATIONS[version:]:
            for statement in statements:
                await transaction.run(statement)
        await transaction.run(f"PRAGMA application_id = {APPLICATION_ID}")
        await transaction.run(f"PRAGMA user_version = {len(MIGRATIONS)}")
