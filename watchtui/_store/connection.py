"""aiosqlite's connection, which spares a transaction's brief statements the way to its thread and back.

That way takes several times as long as the statement, and far longer on a busy machine. The members of a fleet would
queue behind it, as transactions take turns.
"""

import asyncio
import sqlite3
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import aiosqlite

_FEW_ROWS = 20


class Brief(str):
    """A statement that reaches a few rows by an index. Use it only in a transaction, where it waits for no lock."""


class ThreadedConnection(aiosqlite.Connection):
    """Any other statement runs in the connection's thread, since it may take long or wait for a lock or the disk."""

    def __init__(self, path: str, busy_timeout: float) -> None:
        connect = partial(sqlite3.connect, path, busy_timeout, isolation_level=None, check_same_thread=False)
        super().__init__(connect, iter_chunk_size=64)

    async def execute_fetchall(self, sql: str, parameters: Sequence[object] = ()) -> Iterable[Any]:  # type: ignore[override]
        if not isinstance(sql, Brief):
            return await super().execute_fetchall(sql, parameters)
        await asyncio.sleep(0)  # a transaction may have thousands of them
        return self._conn.execute(sql, parameters).fetchall()

    async def executemany(self, sql: str, parameters: Iterable[Sequence[object]]) -> None:  # type: ignore[override]
        if isinstance(sql, Brief) and len(parameters := list(parameters)) <= _FEW_ROWS:
            self._conn.executemany(sql, parameters)
        else:
            await super().executemany(sql, parameters)
