"""The commands that change stored watches: `cancel`, `skip`, `delete`, `extend`, `pause` and `resume`."""

import time
from collections.abc import Callable, Iterable, Sequence

import click

from watchtui._cli.loop import with_database
from watchtui._cli.output import emit, json_option, note, say
from watchtui._control import jobs, watches
from watchtui._core.reports.history import local_time
from watchtui._core.reports.record import record
from watchtui._core.text.durations import parse_duration, spell_duration
from watchtui._core.text.plurals import counted
from watchtui._core.text.printable import one_line
from watchtui._core.watch import State, Watch
from watchtui._store import queries
from watchtui._store.database import Database

_ids = click.argument("watch_ids", metavar="ID...", type=int, nargs=-1, required=True)


def _print(changed: Iterable[Watch], outcome: Callable[[Watch], str], as_json: bool) -> None:
    for watch in changed:
        if as_json:
            emit(record(watch))
        else:
            say(one_line(f"watch {watch.id} ({watch.name}) {outcome(watch)}"))


async def _load(database: Database, watch_ids: Sequence[int]) -> list[Watch]:
    return [await queries.watch(database, watch_id) for watch_id in dict.fromkeys(watch_ids)]


def _tell_of(running: Iterable[jobs.RunningJob], fate: str) -> None:
    for job in running:
        note(f"the job of watch {job.watch.id} (pid {job.pid}) {fate.format(id=job.watch.id, pid=job.pid)}")


@click.command("cancel")
@_ids
@click.option("--kill", is_flag=True, help="Also end the job that `exec` started, even after the verdict.")
@json_option
def cancel(watch_ids: tuple[int, ...], kill: bool, as_json: bool) -> None:
    """Stop watching. No message is sent and no action runs.

    The job itself is not touched without --kill, and a watch that has ended stays as it is.

    \b
    Examples:
      watchtui cancel 7 8
      watchtui cancel --kill 9
    """

    def outcome(watch: Watch) -> str:
        return "is cancelled" if watch.state is State.CANCELLED else f"had already ended: {watch.state}"

    async def work(database: Database) -> None:
        killed = jobs.running_jobs(database.home, await _load(database, watch_ids), leftovers=True) if kill else []
        cancelled = await watches.cancel(database, watch_ids, kill=kill)
        _print(cancelled, outcome, as_json)
        _tell_of(killed, "is killed")
        _tell_of(jobs.running_jobs(database.home, cancelled), "is left running; `watchtui cancel --kill {id}` ends it")
        if kill and not killed:
            note("there was no running job to kill")

    with_database(work)


@click.command("skip")
@_ids
@click.option("--kill", is_flag=True, help="End its job, if that is running.")
@json_option
def skip(watch_ids: tuple[int, ...], kill: bool, as_json: bool) -> None:
    """Take members out of their group's count, so that the rest can hold.

    The step after a skipped one begins at once. `watchtui show GROUP` gives the members' ids.

    \b
    Example:
      watchtui skip 19
    """

    def outcome(watch: Watch) -> str:
        return "is skipped" + ("" if watch.state is State.CANCELLED else f", and keeps its verdict: {watch.state}")

    async def work(database: Database) -> None:
        running = jobs.running_jobs(database.home, await _load(database, watch_ids), leftovers=kill)
        _print(await watches.skip(database, watch_ids, kill=kill), outcome, as_json)
        _tell_of(running, "is killed")

    with_database(work)


@click.command("delete")
@_ids
@json_option
def delete(watch_ids: tuple[int, ...], as_json: bool) -> None:
    """Remove watches and their history, cancelling active ones.

    \b
    Example:
      watchtui delete 7 8
    """

    async def work(database: Database) -> None:
        running = await watches.delete(database, watch_ids)
        for watch_id in dict.fromkeys(watch_ids):
            if as_json:
                emit({"id": watch_id, "deleted": True})
            else:
                say(f"watch {watch_id} is deleted")
        _tell_of(running, "is left running; `kill -- -{pid}` ends it")

    with_database(work)


@click.command("extend")
@click.argument("watch_id", metavar="ID", type=int)
@click.argument("duration")
@json_option
def extend(watch_id: int, duration: str, as_json: bool) -> None:
    """Give an active watch more time.

    The deadline moves by DURATION, and max_polls grows by the polls that fit in it.

    \b
    Example:
      watchtui extend 7 30m
    """
    seconds = parse_duration(duration)
    watch = with_database(lambda database: watches.extend(database, watch_id, seconds))
    _print([watch], lambda watch: f"has {_what_is_left(watch) or 'more time for each of its members'}", as_json)


def _what_is_left(watch: Watch) -> str:
    seconds = watch.deadline - (watch.paused_at or time.time()) if watch.deadline else watch.timeout
    bounds = [seconds and spell_duration(seconds), watch.max_polls and counted(watch.max_polls - watch.polls, "poll")]
    left = " or ".join(part for part in bounds if part)
    return left and f"{left} left" + " once it begins" * watch.queued


@click.command("pause")
@_ids
@click.option("--for", "duration", metavar="DURATION", help="Resume by itself after this long (default 24h).")
@json_option
def pause(watch_ids: tuple[int, ...], duration: str | None, as_json: bool) -> None:
    """Stop the polls and the clock for a while.

    No step begins, and the deadline moves by the pause. A job that is running goes on.

    \b
    Example:
      watchtui pause 7 --for 30m
    """
    seconds = None if duration is None else parse_duration(duration)

    def outcome(watch: Watch) -> str:
        until = local_time(watch.resume_at or 0, "%Y-%m-%d %H:%M:%S")
        return f"is paused until {until}, or until `watchtui resume {watch.id}`"

    async def work(database: Database) -> None:
        paused = await watches.pause(database, watch_ids, seconds)
        _print(paused, outcome, as_json)
        _tell_of(jobs.running_jobs(database.home, paused), "goes on running")

    with_database(work)


@click.command("resume")
@_ids
@json_option
def resume(watch_ids: tuple[int, ...], as_json: bool) -> None:
    """Go on with paused watches.

    \b
    Example:
      watchtui resume 7
    """

    async def work(database: Database) -> None:
        before = await _load(database, watch_ids)
        paused = {watch.id for watch in before if any(each.resume_at for each in watch.walk())}

        def outcome(watch: Watch) -> str:
            left = watch.active and _what_is_left(watch)
            return "was not paused" if watch.id not in paused else "is resumed" + (f", with {left}" if left else "")

        _print(await watches.resume(database, watch_ids), outcome, as_json)

    with_database(work)
