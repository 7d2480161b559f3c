"""`watchtui reject`"""

import click

from watchtui._cli.arguments.common import json_option
from watchtui._cli.commands.approve import answer, id_argument, note_option


@click.command("reject")
@id_argument
@note_option
@json_option
def command(watch_id: int, note: str, as_json: bool) -> None:
    """Answer a question with no, which fails it.

    Nothing after it begins, and its runbook is undone as after any failure. ID is as for `approve`.

    \b
    Example:
      watchtui reject 7 --note 'error rate has doubled'
    """
    answer(watch_id, approved=False, note=note, as_json=as_json)
