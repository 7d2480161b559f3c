"""`watchtui approve`"""

import click

from watchtui._cli.arguments.common import json_option
from watchtui._cli.loop import with_database
from watchtui._cli.printing.changes import print_changed
from watchtui._control import client

id_argument = click.argument("watch_id", metavar="ID", type=int)
note_option = click.option("--note", metavar="TEXT", default="", help="A remark that is kept with the answer.")


@click.command("approve")
@id_argument
@note_option
@json_option
def command(watch_id: int, note: str, as_json: bool) -> None:
    """Answer a question with yes, so that the steps after it begin.

    ID is the question's, or that of a group with exactly one question open. Who and when are recorded.

    \b
    Example:
      watchtui approve 7 --note 'graphs are flat'
    """
    answer(watch_id, approved=True, note=note, as_json=as_json)


def answer(watch_id: int, *, approved: bool, note: str, as_json: bool) -> None:
    question = with_database(lambda database: client.answer(database, watch_id, approved=approved, note=note))
    print_changed([question], lambda _: "is approved" if approved else "is rejected", as_json)
