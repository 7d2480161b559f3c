"""Telling a database that can be used from one that must be left alone."""

import os
import sqlite3

from watchtui._core.errors import WatchtuiError
from watchtui._store.schema import APPLICATION_ID, MIGRATIONS

VERSION_QUERY = """SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)
                   FROM pragma_application_id, pragma_user_version"""

_REMEDIES = {
    sqlite3.SQLITE_BUSY: "another program keeps it locked; try again when that has finished",
    sqlite3.SQLITE_FULL: "free some space on its disk",
    sqlite3.SQLITE_READONLY: "make its folder and the files there writable",
    sqlite3.SQLITE_CANTOPEN: "check that it and its folder are writable, and that file descriptors aren't used up",
    sqlite3.SQLITE_IOERR: "check its disk for space and faults",
}
_MOVE_ASIDE = "It was left untouched; restore it from a backup, or move it aside to start afresh"


class StoreError(WatchtuiError):
    """The database can't be used just now. Nothing was written."""


class UnusableStore(StoreError):
    """The database is damaged, foreign, too new or in use on another host. A retry won't help."""


def usable_version(path: str, application: int, version: int, tables: int) -> int:
    if tables and application != APPLICATION_ID and version <= len(MIGRATIONS):
        raise UnusableStore(f"{path} is not a watchtui database. {_MOVE_ASIDE}")
    if version > len(MIGRATIONS):
        raise UnusableStore(
            f"{path} is from a newer release of watchtui (format {version}; this one knows {len(MIGRATIONS)}). "
            "It was left untouched; upgrade watchtui"
        )
    return version


def check_writable(path: str) -> None:
    """Refuse a read-only file. SQLite would open it read-only, and leave read-only side files behind."""
    if not os.access(path, os.W_OK):
        raise StoreError(f"can't use {path} (it is read-only): {_REMEDIES[sqlite3.SQLITE_READONLY]}")


def damaged(path: str, finding: str) -> UnusableStore:
    return UnusableStore(f"{path} is damaged ({finding}). {_MOVE_ASIDE}")


def store_error(path: str, error: sqlite3.Error | OSError) -> StoreError:
    if isinstance(error, OSError):
        return StoreError(f"can't use {error.filename or path}: {error.strerror}")
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or str(error).startswith("no such "):
        return damaged(path, str(error))
    if code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN) and _is_full(os.path.dirname(path)):
        return StoreError(f"can't use {path} (the disk is full): {_REMEDIES[sqlite3.SQLITE_FULL]}")
    return StoreError(f"can't use {path} ({error})" + (f": {_REMEDIES[code]}" if code in _REMEDIES else ""))


def _is_full(folder: str) -> bool:
    try:
        return os.statvfs(folder).f_bavail == 0
    except OSError:
        return False
