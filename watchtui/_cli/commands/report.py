"""`watchtui report`"""

import time

import click

from watchtui._cli.arguments.common import json_option
from watchtui._cli.loop import with_database
from watchtui._cli.printing.output import emit, say
from watchtui._control.receipts import handover_since
from watchtui._core.reports.handover import report_text, sections
from watchtui._core.reports.record import record
from watchtui._core.text.moments import parse_since


@click.command("report")
@click.option("--since", metavar="WHEN", default="12h", help="A duration, a time of day or a date (default 12h).")
@click.option("--markdown", is_flag=True, help="Write it in Markdown, for a ticket.")
@json_option
def command(since: str, markdown: bool, as_json: bool) -> None:
    """Sum up what has ended and what is still going, bad news first.

    Verdicts stay unseen.

    \b
    Examples:
      watchtui report
      watchtui report --since 20:00 --markdown
    """
    if markdown and as_json:
        raise click.UsageError("give --markdown or --json, not both")
    now = time.time()
    start = parse_since(since, now)
    handover = with_database(lambda database: handover_since(database, start, now))
    if as_json:
        for watch in (watch for watches in sections(handover).values() for watch in watches):
            emit(record(watch))
    else:
        say(report_text(handover, markdown=markdown))
