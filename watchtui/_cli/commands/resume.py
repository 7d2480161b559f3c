"""`watchtui resume`"""

import click

from watchtui._cli.arguments.common import ids_argument, json_option
from watchtui._cli.loop import with_database
from watchtui._cli.printing.changes import print_changed, what_is_left
from watchtui._control import client
from watchtui._core.watch import Watch
from watchtui._store import queries
from watchtui._store.database import Database


@click.command("resume")
@ids_argument
@json_option
def command(watch_ids: tuple[int, ...], as_json: bool) -> None:
    """Go on with paused watches.

    \b
    Example:
      watchtui resume 7
    """

    async def work(database: Database) -> None:
        before = await queries.several(database, watch_ids)
        paused = {watch.id for watch in before if any(each.resume_at for each in watch.walk())}

        def outcome(watch: Watch) -> str:
            left = watch.active and what_is_left(watch)
            return "was not paused" if watch.id not in paused else "is resumed" + (f", with {left}" if left else "")

        print_changed(await client.resume(database, watch_ids), outcome, as_json)

    with_database(work)
