"""Quick, synchronous reads, without an event loop or a thread.

`watchtui status` can't afford to import asyncio, and waiting commands check for changes many times a second.
"""

import os
import sqlite3
from typing import Any, NamedTuple

from watchtui._home.paths import Home
from watchtui._store.format import VERSION_QUERY, UnusableStore, check_writable, damaged, store_error, usable_version
from watchtui._store.hosts import ThisHost

FOLLOWED_JOBS = "work IN ('follow', 'kill')"
# Conditions on a row of the outbox, and on a row of the watches. A member's failed action is its group's.
FAILED_ACTION = "channel IS NULL AND status IN ('failed', 'outcome unknown')"
_OWN_FAILED_ACTION = f"EXISTS (SELECT 1 FROM outbox WHERE watch_id = watches.id AND {FAILED_ACTION})"
HAS_FAILED_ACTION = f"""({_OWN_FAILED_ACTION} OR EXISTS (SELECT 1 FROM watches AS member JOIN outbox
                        ON watch_id = member.id WHERE member.root = watches.id AND {FAILED_ACTION}))"""
_COUNTS = """SELECT (SELECT count(*) FROM watches WHERE state = 'active' AND {top}),
                    (SELECT count(*) FROM watches WHERE unseen),
                    (SELECT count(*) FROM outbox WHERE status IN ('pending', 'running')),
                    (SELECT count(*) FROM watches WHERE unseen AND {failed_action}),
                    (SELECT count(*) FROM watches WHERE unseen AND state NOT IN ('done', 'cancelled')), {later}"""
_PAUSED = "(SELECT count(DISTINCT coalesce(root, id)) FROM watches WHERE resume_at IS NOT NULL)"
_SINCE_FORMAT_3 = f"""(SELECT count(*) FROM watches WHERE phase = 'asking'),
                      (SELECT count(*) FROM watches WHERE {FOLLOWED_JOBS})"""
PENDING_COUNTS = _COUNTS.format(
    top="parent IS NULL", failed_action=HAS_FAILED_ACTION, later=f"{_PAUSED}, {_SINCE_FORMAT_3}"
)
# `status` upgrades nothing, so it must be able to count in the earlier formats too.
_COUNTS_IN_FORMAT = {
    1: _COUNTS.format(top="1", failed_action=_OWN_FAILED_ACTION, later="0"),
    2: _COUNTS.format(top="parent IS NULL", failed_action=HAS_FAILED_ACTION, later=_PAUSED),
}


class Counts(NamedTuple):
    """How many watches and deliveries need attention."""

    active: int = 0
    unseen: int = 0
    # Messages and actions that have yet to be settled.
    undelivered: int = 0
    # Unseen watches whose action has failed.
    failed_actions: int = 0
    # Unseen verdicts that are neither done nor cancelled.
    failed: int = 0
    # Active watches that are paused, or have a member that is.
    paused: int = 0
    # Questions that wait for a person.
    approvals: int = 0
    # Jobs and servers that still run after their verdict.
    jobs_left: int = 0

    @property
    def work(self) -> bool:
        return bool(self.active or self.undelivered or self.jobs_left)


class Counters(NamedTuple):
    """The row of the `counters` table. Each number grows with one kind of change, as schema.py says."""

    revision: int
    schedule_revision: int
    removals: int
    seq: int


def read_counts(home: Home) -> Counts:
    """Creates no database. Raises StoreError."""
    try:
        os.stat(home.database)
    except (FileNotFoundError, NotADirectoryError):
        return Counts()
    except OSError as error:
        raise store_error(home.database, error) from None
    rows = _query(home, PENDING_COUNTS)
    return Counts(*rows[0]) if rows else Counts()


def check_integrity(home: Home, *, quick: bool = False, busy_timeout: float = 2) -> None:
    """Reads the whole file, though a `quick` check doesn't compare indexes with their tables. Raises StoreError."""
    for (finding,) in _query(home, f"PRAGMA {'quick' if quick else 'integrity'}_check(1)", busy_timeout):
        if finding != "ok":
            raise damaged(home.database, " ".join(finding.split()))


def check_format(home: Home, busy_timeout: float) -> None:
    """Raises StoreError."""
    _query(home, "SELECT 1 FROM counters", busy_timeout)


def _query(home: Home, query: str, busy_timeout: float = 2) -> list[Any]:
    """No rows if the database has no tables yet. The file is left as it is, whatever is wrong with it."""
    check_writable(home.database)
    try:
        with ThisHost(home):
            connection = connect(home, busy_timeout)
            try:
                version = usable_version(home.database, *connection.execute(VERSION_QUERY).fetchone())
                query = _COUNTS_IN_FORMAT.get(version, query) if query is PENDING_COUNTS else query
                return connection.execute(query).fetchall() if version else []
            finally:
                connection.close()
    except sqlite3.Error as error:
        raise store_error(home.database, error) from None


def connect(home: Home, busy_timeout: float) -> sqlite3.Connection:
    # The last connection to close folds the log into the database, unless it is read-only. With no log to fold in, a
    # read-only one would leave an empty one behind.
    mode = "ro" if os.path.exists(home.database + "-wal") else "rw"
    path = home.database.replace("%", "%25").replace("?", "%3F").replace("#", "%23")
    return sqlite3.connect(f"file://{path}?mode={mode}", timeout=busy_timeout, uri=True)


class ChangeCounters:
    """Says what has changed in a database that this process has open. It never waits, not even behind a write."""

    def __init__(self, home: Home, *, strict: bool = False) -> None:
        """If the database is damaged, a `strict` reader raises UnusableStore, and any other returns None."""
        self._path, self._strict = home.database, strict
        try:
            self._connection = connect(home, 0)
        except sqlite3.Error as error:
            raise store_error(home.database, error) from None

    def read(self) -> Counters | None:
        """None if the database can't be read just now."""
        rows = self._rows("SELECT revision, schedule_revision, removals, seq FROM counters")
        if rows == [] and self._strict:
            raise damaged(self._path, "its counters are gone")
        return Counters(*rows[0]) if rows else None

    def controls(self, since: int | None) -> list[Any] | None:
        """Each watch's id, and the fields of its `PollControl`: of all that have work, or else of those for which that
        has changed `since` a `schedule_revision`. None as above."""
        chosen = "work IS NOT NULL" if since is None else f"schedule_revision > {since:d}"
        return self._rows(f"SELECT id, work, version, deadline, max_polls, poll_requests FROM watches WHERE {chosen}")

    def next_wake(self) -> float | None:
        """The earliest `wake_at`: infinity if there is none, or None as above."""
        rows = self._rows("SELECT min(wake_at) FROM watches WHERE wake_at IS NOT NULL")
        return None if rows is None else rows[0][0] or float("inf")

    def close(self) -> None:
        self._connection.close()

    def _rows(self, query: str) -> list[Any] | None:
        try:
            return self._connection.execute(query).fetchall()
        except sqlite3.Error as error:
            if self._strict and isinstance(problem := store_error(self._path, error), UnusableStore):
                raise problem from None
            return None
