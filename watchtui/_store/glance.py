"""Questions that take microseconds, asked without an event loop or a thread.

`watchtui status` can't afford to import asyncio, and those who wait for a change ask many times a second.
"""

import os
import sqlite3
from typing import Any, NamedTuple

from watchtui._home.paths import Home
from watchtui._store.format import VERSION_QUERY, damaged, store_error, usable_version

PENDING_COUNTS = """SELECT (SELECT count(*) FROM watches WHERE state = 'active'),
                           (SELECT count(*) FROM watches WHERE unseen),
                           (SELECT count(*) FROM outbox WHERE status IN ('pending', 'running'))"""


class Counts(NamedTuple):
    active: int = 0
    unseen: int = 0
    # Messages and actions that have yet to be settled.
    undelivered: int = 0

    @property
    def work(self) -> bool:
        return bool(self.active or self.undelivered)


class Counters(NamedTuple):
    revision: int
    orders: int
    removals: int
    seq: int


def read_counts(home: Home) -> Counts:
    """Creates nothing. Raises StoreError."""
    if not os.path.exists(home.database):
        return Counts()
    rows = _ask(home, PENDING_COUNTS)
    return Counts(*rows[0]) if rows else Counts()


def check_integrity(home: Home) -> None:
    """Reads the whole file. Raises StoreError."""
    for (finding,) in _ask(home, "PRAGMA integrity_check(1)"):
        if finding != "ok":
            raise damaged(home.database, " ".join(finding.split()))


def _ask(home: Home, query: str) -> list[Any]:
    """No rows if the database has no tables yet."""
    try:
        connection = sqlite3.connect(home.database, timeout=2)
        try:
            version = usable_version(home.database, *connection.execute(VERSION_QUERY).fetchone())
            return connection.execute(query).fetchall() if version else []
        finally:
            connection.close()
    except sqlite3.Error as error:
        raise store_error(home.database, error) from None


class Pulse:
    """Says whether anything has changed in a database that a `Store` has opened. It never waits."""

    def __init__(self, home: Home) -> None:
        try:
            self._connection = sqlite3.connect(home.database, timeout=0)
        except sqlite3.Error as error:
            raise store_error(home.database, error) from None

    def read(self) -> Counters | None:
        """None if the database can't be read just now."""
        try:
            rows: list[Any] = self._connection.execute(
                "SELECT revision, orders, removals, seq FROM counters"
            ).fetchall()
        except sqlite3.Error:
            return None
        return Counters(*rows[0])

    def close(self) -> None:
        self._connection.close()
