"""`watchtui show`"""

import time

import click

from watchtui._cli.arguments.common import json_option
from watchtui._cli.loop import with_database
from watchtui._cli.printing.listing import stored_record
from watchtui._cli.printing.output import emit, say
from watchtui._control import client
from watchtui._store import queries
from watchtui._store.database import Database


@click.command("show")
@click.argument("watch_ids", metavar="ID...", type=int, nargs=-1, required=True)
@json_option
def command(watch_ids: tuple[int, ...], as_json: bool) -> None:
    """Print watches' receipts, and mark their verdicts as seen.

    A group's receipt lists its members, whose ids work here too.

    \b
    Example:
      watchtui show 7 8
    """

    async def work(database: Database) -> None:
        found = {watch_id: await queries.watch(database, watch_id) for watch_id in watch_ids}
        failed = await queries.failed_actions(database)
        for position, (watch_id, watch) in enumerate(found.items()):
            if as_json:
                emit(stored_record(watch, failed.get(watch_id)))
            else:
                from watchtui._control.receipts import receipt_for

                say("\n" * bool(position) + await receipt_for(database, watch_id, time.time()))
            if watch.unseen:
                await client.mark_seen(database, [watch_id], failures_too=watch_id in failed)

    with_database(work)
