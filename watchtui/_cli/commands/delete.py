"""`watchtui delete`"""

import click

from watchtui._cli.arguments.common import ids_argument, json_option
from watchtui._cli.loop import with_database
from watchtui._cli.printing.changes import tell_of_jobs
from watchtui._cli.printing.output import emit, say
from watchtui._control import watches
from watchtui._store.database import Database


@click.command("delete")
@ids_argument
@json_option
def command(watch_ids: tuple[int, ...], as_json: bool) -> None:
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
        tell_of_jobs(running, "is left running; `kill -- -{pid}` ends it")

    with_database(work)
