"""Jobs and streams as a user meets them: whether one still runs, its output, and clearing up after it."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from watchtui._core.phases import FOLLOWED, Phase
from watchtui._core.reading import TAIL_LINES
from watchtui._core.watch import Watch, copy_with
from watchtui._home.paths import Home
from watchtui._store.database import Database
from watchtui._store.jobs import folder_of, folders_without_active_watch
from watchtui._system.supervisor.folder import IS_STREAM, SECRETS, UNWATCHED, JobFolder, segment_name
from watchtui._system.supervisor.masking import mask_if_due, mask_of
from watchtui._system.threads import in_thread

# Between SIGTERM and SIGKILL.
_STREAM_GRACE_SECONDS = 0.5
_TAIL_BYTES = 256 * 1024


class RunningJob(NamedTuple):
    """A job of which some process still runs."""

    watch: Watch
    # None on another host.
    pid: int | None

    def __str__(self) -> str:
        return f"the job of watch {self.watch.id}" + (f" (pid {self.pid})" if self.pid else "")


def running_jobs(home: Home, watches: Iterable[Watch], *, leftovers: bool = False) -> list[RunningJob]:
    """Among these watches and their members, ended or not. `leftovers` adds jobs that have exited but left children."""
    found = []
    for watch in (each for top in watches for each in top.walk() if each.is_job and each.ran):
        status = folder_of(home, watch).status()
        if status.running or (leftovers and status.group and status.group.is_alive()):
            found.append(RunningJob(watch, status.pid))
    return found


def with_job_ends(home: Home, watch: Watch) -> Watch:
    """An ended tree, with what its jobs' folders show of ends that no runner has recorded yet."""
    if watch.is_job and watch.phase in FOLLOWED and (status := (folder := folder_of(home, watch)).status()).is_over:
        phase = Phase.NOT_STARTED if folder.shows_no_start(status) else Phase.ENDED
        return copy_with(watch, phase=phase, exit_code=status.exit and status.exit.code)
    return copy_with(watch, members=tuple(with_job_ends(home, member) for member in watch.members))


def live_tail(home: Home, watch: Watch, lines: int = TAIL_LINES) -> list[str]:
    """The last lines that a job or a stream has printed, masked, also after the verdict. It reads files."""
    from watchtui._targets.log.line_filter import numbered, without_escapes

    folder = folder_of(home, watch)
    mask, end = mask_of(folder), b""
    for segment in reversed(folder.segments()):
        with suppress(FileNotFoundError), open(folder.file(segment_name(segment)), "rb") as file:
            start = file.seek(max(file.seek(0, 2) - _TAIL_BYTES, 0))
            # Half a secret could no longer be masked, so the word that was cut is left out.
            block = b"".join(file.read().split(None, 1)[1:]) if start else file.read()
            end = block + b"\n" * bool(block and not block.endswith(b"\n")) + end
            if start or end.count(b"\n") >= lines:
                break
    return [mask.text(line) for line in list(dict(numbered(without_escapes(end), 1)).values())[-lines:]]


async def clear_up(database: Database) -> None:
    """For watches that have ended, stop streams and mask the output. For those that are gone, remove the files."""
    ended, gone = await folders_without_active_watch(database)
    if ended or gone:
        await in_thread(lambda: _clear_up(ended, gone))


def _clear_up(ended: list[JobFolder], gone: list[JobFolder]) -> None:
    unmasked = [folder for folder in ended if folder.has(SECRETS)]
    for folder in unmasked:
        with suppress(OSError):  # one that fails must not hold up the others; it is tried again next time
            open(folder.open(UNWATCHED), "wb").close()
    for folder in [*unmasked, *gone]:
        with suppress(OSError):
            # A stream's supervisor stops by itself, but it may have been killed.
            if folder.has(IS_STREAM) and (status := folder.status()).group and status.running:
                status.group.end(_STREAM_GRACE_SECONDS)
    for folder in gone:
        folder.remove_all()
    for folder in unmasked:
        with suppress(OSError):
            mask_if_due(folder)
