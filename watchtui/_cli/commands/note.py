"""`watchtui note`"""

import click

from watchtui._cli.arguments.common import json_option
from watchtui._cli.loop import with_database
from watchtui._cli.printing.output import emit, say
from watchtui._control import editing
from watchtui._core.reports.record import record
from watchtui._core.text.printable import one_line


@click.command("note")
@click.argument("watch_id", metavar="ID", type=int)
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@json_option
def command(watch_id: int, words: tuple[str, ...], as_json: bool) -> None:
    """Add a note to a watch, for `show` and `report`.

    \b
    Example:
      watchtui note 7 'web07 has a bad disk; asked the hardware team'
    """
    watch = with_database(lambda database: editing.add_note(database, watch_id, " ".join(words)))
    if as_json:
        emit(record(watch))
    else:
        say(one_line(f"noted on watch {watch.id} ({watch.name})"))
