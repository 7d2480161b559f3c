"""`watchtui events`"""

from datetime import datetime

import click

from watchtui._cli.arguments.common import json_option
from watchtui._cli.loop import with_database
from watchtui._cli.printing.output import emit, say
from watchtui._control import waiting
from watchtui._core.reports.record import record
from watchtui._core.text.printable import one_line
from watchtui._core.verdicts.messages import message_with_caveats
from watchtui._store import queries
from watchtui._store.database import Database


@click.command("events")
@click.option("--follow", is_flag=True, help="Go on, and print each ending as it comes.")
@click.option("--origin", help="Only watches with this origin.")
@click.option("--since", metavar="SEQ", type=click.IntRange(0, 2**62), default=0, help="Only endings after this one.")
@json_option
def command(follow: bool, origin: str | None, since: int, as_json: bool) -> None:
    """Print the watches that have ended, in the order they did.

    \b
    Example:
      watchtui events --follow --json --origin chat:42 --since 118
    """

    async def work(database: Database) -> None:
        async for watch in (waiting.endings if follow else queries.endings)(database, since, origin):
            if as_json:
                emit(record(watch))
            else:
                message = message_with_caveats(watch.message, already=watch.already, late=watch.late)
                ended = datetime.fromtimestamp(watch.ended_at or 0)
                say(one_line(f"{watch.seq}  {ended:%Y-%m-%d %H:%M:%S}  watch {watch.id}  {watch.state:<9}  {message}"))

    with_database(work)
