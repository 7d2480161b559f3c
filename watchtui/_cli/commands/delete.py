"""`watchtui delete`"""

import click

from watchtui._cli.arguments.common import ids_argument, json_option
from watchtui._cli.loop import with_database
from watchtui._cli.printing.changes import tell_of_jobs
from watchtui._cli.printing.output import emit, say
from watchtui._control import client


@click.command("delete")
@ids_argument
@click.option("--kill", is_flag=True, help="End its job, if that is running.")
@click.option("--keep", is_flag=True, help="Leave its job running, with nobody following it.")
@json_option
def command(watch_ids: tuple[int, ...], kill: bool, keep: bool, as_json: bool) -> None:
    """Remove watches and their history, cancelling active ones.

    A running job needs --kill or --keep. A watch with cleanup steps still to run must be cancelled first.

    \b
    Example:
      watchtui delete 7 8
    """
    if kill and keep:
        raise click.UsageError("give --kill or --keep, not both")
    given_up = with_database(lambda database: client.delete(database, watch_ids, kill=kill, keep=keep))
    for watch_id in dict.fromkeys(watch_ids):
        if as_json:
            emit({"id": watch_id, "deleted": True})
        else:
            say(f"watch {watch_id} is deleted")
    tell_of_jobs(given_up, deleted=True)
