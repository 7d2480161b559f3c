"""The commands that change stored watches: `cancel`, `delete` and `extend`."""

import time

import click

from watchtui._cli.loop import with_database
from watchtui._cli.output import emit, json_option, say
from watchtui._control import watches
from watchtui._core.reports.record import record
from watchtui._core.text.durations import parse_duration, spell_duration
from watchtui._core.text.plurals import counted
from watchtui._core.text.printable import one_line
from watchtui._core.watch import State

_ids = click.argument("watch_ids", metavar="ID...", type=int, nargs=-1, required=True)


@click.command("cancel")
@_ids
@json_option
def cancel(watch_ids: tuple[int, ...], as_json: bool) -> None:
    """Stop watching. No message is sent and no action runs.

    The job itself is not touched, and a watch that has ended stays as it is.

    \b
    Example:
      watchtui cancel 7 8
    """
    for watch in with_database(lambda database: watches.cancel(database, watch_ids)):
        if as_json:
            emit(record(watch))
        else:
            outcome = "is cancelled" if watch.state is State.CANCELLED else f"had already ended: {watch.state}"
            say(one_line(f"watch {watch.id} ({watch.name}) {outcome}"))


@click.command("delete")
@_ids
@json_option
def delete(watch_ids: tuple[int, ...], as_json: bool) -> None:
    """Remove watches and their history, cancelling active ones.

    \b
    Example:
      watchtui delete 7 8
    """
    with_database(lambda database: watches.delete(database, watch_ids))
    for watch_id in dict.fromkeys(watch_ids):
        if as_json:
            emit({"id": watch_id, "deleted": True})
        else:
            say(f"watch {watch_id} is deleted")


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
    if as_json:
        emit(record(watch))
    else:
        left = [
            watch.deadline and spell_duration(watch.deadline - time.time()),
            watch.max_polls and counted(watch.max_polls - watch.polls, "poll"),
        ]
        say(one_line(f"watch {watch.id} ({watch.name}) has {' or '.join(part for part in left if part)} left"))
