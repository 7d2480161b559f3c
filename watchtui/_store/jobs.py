"""The folders of jobs and streams, and which of them are still needed."""

import os
from collections.abc import Iterable
from contextlib import suppress

from watchtui._core.watch import Watch
from watchtui._home.paths import Home
from watchtui._store.database import Database
from watchtui._system.supervisor.folder import JobFolder

_IDS_AT_ONCE = 500


def folder_of(home: Home, watch: Watch) -> JobFolder:
    return JobFolder(os.path.join(_jobs_folder(home), _folder_name(watch.id or 0, watch.created_at)))


def _jobs_folder(home: Home) -> str:
    return os.path.join(home.state, "jobs")


def _folder_name(watch_id: int, created_at: float) -> str:
    """With the time, since a database that is made anew uses the ids again."""
    return f"{watch_id}-{int(created_at * 1000)}"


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
