"""What the database knows of jobs and streams: the mark that a job has started, and whose folders are still needed."""

import os
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress

from watchtui._core.watch import Watch
from watchtui._home.paths import Home
from watchtui._store.database import Database
from watchtui._system.supervisor.folder import JobFolder

# A cancel, skip, pause or edit changes the state or the version.
_UNCHANGED = "id = ? AND version = ? AND state = 'active'"
_SET_MARK = "UPDATE watches SET job_started_at = ?, revision = (SELECT revision FROM counters)"
_IDS_AT_ONCE = 500


def folder_of(home: Home, watch: Watch) -> JobFolder:
    return JobFolder(os.path.join(_jobs_folder(home), _folder_name(watch.id or 0, watch.created_at)))


def _jobs_folder(home: Home) -> str:
    return os.path.join(home.state, "jobs")


def _folder_name(watch_id: int, created_at: float) -> str:
    """With the time, since a database that is made anew uses the ids again."""
    return f"{watch_id}-{int(created_at * 1000)}"


async def mark_started(database: Database, watch: Watch, now: float) -> bool:
    """Durably. False if it is marked already, or the watch has changed since it was loaded."""
    async with database.transaction() as transaction:
        await transaction.run("UPDATE counters SET revision = revision + 1")
        update = f"{_SET_MARK} WHERE {_UNCHANGED} AND job_started_at IS NULL"
        return await transaction.change(update, now, watch.id, watch.version)


@asynccontextmanager
async def changes_held_off(database: Database, watch: Watch) -> AsyncIterator[bool]:
    """Holds the write lock, so that no cancel, skip or pause can return meanwhile. Yields whether none came before."""
    async with database.transaction(durable=False) as transaction:
        yield bool(await transaction.run(f"SELECT 1 FROM watches WHERE {_UNCHANGED}", watch.id, watch.version))


async def take_mark_back(database: Database, watch: Watch) -> None:
    """Only for whoever has set the mark, and has not told the supervisor to go."""
    async with database.transaction() as transaction:
        await transaction.run("UPDATE counters SET revision = revision + 1")
        await transaction.run(f"{_SET_MARK} WHERE id = ?", None, watch.id)


async def folders_without_active_watch(database: Database) -> tuple[list[JobFolder], list[JobFolder]]:
    """The folders of watches that have ended, and those of watches that are gone."""
    root, names = _jobs_folder(database.home), []
    # Listed first: a folder is made only after its watch is stored.
    with suppress(OSError):
        names = [name for name in os.listdir(root) if name.replace("-", "", 1).isdecimal()]
    states: dict[str, str] = {}
    for start in range(0, len(names), _IDS_AT_ONCE):
        ids = [name.partition("-")[0] for name in names[start : start + _IDS_AT_ONCE]]
        select = f"SELECT id, created_at, state FROM watches WHERE id IN ({', '.join('?' * len(ids))})"
        states |= {_folder_name(*row[:2]): row[2] for row in await database.read(select, *ids)}

    def folders(chosen: Iterable[str]) -> list[JobFolder]:
        return [JobFolder(os.path.join(root, name)) for name in chosen]

    return folders(name for name in names if states.get(name, "active") != "active"), folders({*names} - {*states})
