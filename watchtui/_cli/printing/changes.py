"""What the commands that change stored watches say about them."""

import time
from collections.abc import Callable, Iterable

from watchtui._cli.printing.output import emit, note, say
from watchtui._control.client import GivenUp
from watchtui._core.reports.record import record
from watchtui._core.text.durations import spell_duration
from watchtui._core.text.plurals import counted
from watchtui._core.text.printable import one_line
from watchtui._core.watch import Watch


def print_changed(changed: Iterable[Watch], outcome: Callable[[Watch], str], as_json: bool) -> None:
    for watch in changed:
        if as_json:
            emit(record(watch))
        else:
            say(one_line(f"watch {watch.id} ({watch.name}) {outcome(watch)}"))


def tell_of_jobs(given_up: GivenUp, *, deleted: bool = False) -> None:
    for job in given_up.killed:
        note(f"{job} is killed")
    for job in given_up.left_running:
        how = (job.pid and f"kill -- -{job.pid}") if deleted else f"watchtui cancel --kill {job.watch.id}"
        note(f"{job} is left running" + (f"; `{how}` ends it" if how else ""))


def what_is_left(watch: Watch) -> str:
    seconds = watch.deadline - (watch.paused_at or time.time()) if watch.deadline else watch.timeout
    bounds = [seconds and spell_duration(seconds), watch.max_polls and counted(watch.max_polls - watch.polls, "poll")]
    left = " or ".join(part for part in bounds if part)
    return left and f"{left} left" + ("" if watch.begun else " once it begins")
