"""`watchtui add`"""

import asyncio
from typing import Any

import click

from watchtui._cli.arguments.common import json_option
from watchtui._cli.arguments.definitions import admit_given, definition_options
from watchtui._cli.loop import with_database
from watchtui._cli.printing.output import complain, emit, note, say
from watchtui._cli.printing.progress import warn
from watchtui._cli.printing.verdicts import report_stored
from watchtui._control import watches
from watchtui._control.admission import Batch
from watchtui._core.reports.record import record
from watchtui._core.text.printable import one_line
from watchtui._home.lock import runner_pid
from watchtui._home.paths import Home
from watchtui._store import queries
from watchtui._store.database import Database


@click.command("add")
@definition_options
@click.option("--any", "any_holds", is_flag=True, help="Of several targets or values, one that holds is enough.")
@click.option("--wait", is_flag=True, help="Then wait for the verdict, and exit with its code.")
@click.option("--no-start", is_flag=True, help="Start no runner.")
@json_option
def command(any_holds: bool, wait: bool, no_start: bool, as_json: bool, **given: Any) -> int:
    """Store a watch, which is then polled in the background.

    \b
    Examples:
      watchtui add --name 'deploy 4.2' --http https://app.example.com/version \\
          --until 'version == "4.2.0"' --timeout 30m --notify ops
      watchtui add --file 'dump-*.tar' --until 'file.quiet >= 60' --timeout 6h
      watchtui add --each host=@hosts.txt --tcp '{host}:22' --timeout 30m
      watchtui add @release --var version=4.2.0
      watchtui add -f watches.yaml --wait
    """
    batch = admit_given(given, Home.find(), outbox=True, any_holds=any_holds)
    if any_holds and len(batch.watches) > 1 and not wait:
        raise click.UsageError("a file's list is separate watches, so --any needs --wait; or put them under `all`")
    return store(batch, wait=wait, no_start=no_start, as_json=as_json, any_holds=any_holds)


def store(batch: Batch, *, wait: bool, no_start: bool, as_json: bool, any_holds: bool = False) -> int:
    """Store the watches and say so. Returns the exit code."""
    if wait and no_start:
        raise click.UsageError("--wait needs a runner, so it can't go with --no-start")

    async def add(database: Database) -> int:
        added = await watches.add(database, batch, start=not no_start)
        if not no_start and runner_pid(database.home) is None and (await queries.counts(database)).work:
            complain("the watch is stored, but no runner has started yet; `watchtui run` shows why")
        for watch in added:
            warnings = dict.fromkeys(warning for each in watch.walk() for warning in each.explanation.warnings)
            for warning in () if wait else warnings:  # waiting says them too
                warn(watch.name, warning)
            if as_json and not wait:
                emit(record(watch))
            elif not as_json:
                (note if wait else say)(one_line(f"added watch {watch.id}: {watch.name}"))
        if not wait:
            return 0
        ids = [watch.id for watch in added if watch.id]
        try:
            return await report_stored(database, ids, as_json=as_json, any_holds=any_holds)
        except asyncio.CancelledError:
            note(f"watching goes on in the background; `watchtui wait --id {ids[0]}` waits again")
            raise

    return with_database(add)
