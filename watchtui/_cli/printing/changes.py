"""What the commands that change stored watches say about them."""

import time
from collections.abc import Callable, Iterable, Sequence

from watchtui._cli.printing.output import emit, note, say
from watchtui._control import jobs
from watchtui._core.reports.record import record
from watchtui._core.text.durations import spell_duration
from watchtui._core.text.plurals import counted
from watchtui._core.text.printable import one_line
from watchtui._core.watch import Watch
from watchtui._store import queries
from watchtui._store.database import Database


async def load_watches(database: Database, watch_ids: Sequence[int]) -> list[Watch]:
    return [await queries.watch(database, watch_id) for watch_id in dict.fromkeys(watch_ids)]


def print_changed(changed: Iterable[Watch], outcome: Callable[[Watch], str], as_json: bool) -> None:
    for watch in changed:
        if as_json:
            emit(record(watch))
        else:
            say(one_line(f"watch {watch.id} ({watch.name}) {outcome(watch)}"))


def tell_of_jobs(running: Iterable[jobs.RunningJob], fate: str) -> None:
    for job in running:
        note(f"the job of watch {job.watch.id} (pid {job.pid}) {fate.format(id=job.watch.id, pid=job.pid)}")


def what_is_left(watch: Watch) -> str:
    seconds = watch.deadline - (watch.paused_at or time.time()) if watch.deadline else watch.timeout
    bounds = [seconds and spell_duration(seconds), watch.max_polls and counted(watch.max_polls - watch.polls, "poll")]
    left = " or ".join(part for part in bounds if part)
    return left and f"{left} left" + " once it begins" * watch.queued
