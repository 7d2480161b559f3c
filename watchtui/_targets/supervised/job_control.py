"""Waiting for a job's end, and ending it. All that it takes is the job's folder."""

import asyncio
from contextlib import closing, suppress

from watchtui._system.process_exits import ProcessExits
from watchtui._system.supervisor.folder import ENDED, KILLED, REMOTE, JobFolder, RunStatus
from watchtui._system.threads import in_thread
from watchtui._targets.file_events import FileEvents

# Between SIGTERM and SIGKILL.
GRACE_SECONDS = 5
# For the supervisor to record the end of a job that has gone.
_RECORD_SECONDS = 2
# For a login to another host, and the ending there. If that is not enough, the supervisor goes on trying.
_REMOTE_SECONDS = 25
# Between two looks, where no event comes.
_LOOK_SECONDS = 1


async def ended(folder: JobFolder) -> RunStatus:
    """Wait until the job is over. One that is not started, and has no supervisor standing by, is over at once."""
    with closing(FolderChanges(folder)) as changes:
        while not (status := changes.status()).is_over:
            await changes.wait()
        return status


async def end_job(folder: JobFolder, grace: float = GRACE_SECONDS) -> bool:
    """End the job, and what it has left running. Returns whether nothing of it runs any more."""
    status = folder.status()
    if (group := status.group) is None:
        return True
    if status.running or folder.has(REMOTE):
        with suppress(OSError):
            folder.mark(KILLED)
    if not status.is_remote and not await in_thread(lambda: group.end(grace)):
        return False
    with suppress(TimeoutError):
        async with asyncio.timeout(_REMOTE_SECONDS if status.is_remote else _RECORD_SECONDS):
            status = await ended(folder)
    return not status.is_remote or status.exit is not None or (status.is_over and not folder.has(REMOTE))


class FolderChanges:
    """Wakes its owner when a job ends, its supervisor dies, or one of the named files changes."""

    def __init__(self, folder: JobFolder, *names: str) -> None:
        self._folder, self._names = folder, (ENDED, *names)
        self._changed = asyncio.Event()
        self._files, self._exits = FileEvents(), ProcessExits()
        self._exits.on_exit = self._changed.set
        self._files.subscribe(self._changed.set)

    def status(self) -> RunStatus:
        """How the job stands. The next `wait` returns at any change after this."""
        self._changed.clear()
        self._files.renew(self._folder.path, *self._names)
        status = self._folder.status()
        self._exits.follow([status.group.session] if status.group and status.supervised else [])
        return status

    async def wait(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_LOOK_SECONDS):
                await self._changed.wait()

    def close(self) -> None:
        self._files.close()
        self._exits.follow([])
