"""`watchtui extend`"""

import click

from watchtui._cli.arguments.common import json_option
from watchtui._cli.loop import with_database
from watchtui._cli.printing.changes import print_changed, what_is_left
from watchtui._control import client
from watchtui._core.text.durations import parse_duration
from watchtui._core.watch import Watch


@click.command("extend")
@click.argument("watch_id", metavar="ID", type=int)
@click.argument("duration")
@json_option
def command(watch_id: int, duration: str, as_json: bool) -> None:
    """Give an active watch more time.

    The deadline moves by DURATION, and max_polls grows by the polls that fit in it.

    \b
    Example:
      watchtui extend 7 30m
    """
    seconds = parse_duration(duration)
    watch = with_database(lambda database: client.extend(database, watch_id, seconds))
    print_changed([watch], _outcome, as_json)


def _outcome(watch: Watch) -> str:
    if watch.unwinding:
        return "is unwinding, and each undo and cleanup keeps its own timeout; extend one by its id"
    return f"has {what_is_left(watch) or 'more time for each of its members'}"
