"""`watchtui add`"""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from watchtui._cli.arguments.common import json_option
from watchtui._cli.arguments.definitions import AGAIN_HELP, DRY_RUN_HELP, admit_given, definition_options
from watchtui._cli.loop import with_database
from watchtui._cli.printing.added import report_added
from watchtui._control import client
from watchtui._control.admission import Batch
from watchtui._home.paths import Home
from watchtui._store.database import Database
from watchtui._system.limits import allow_many_connections

F = TypeVar("F", bound=Callable[..., object])


def storing_options(function: F) -> F:
    """The flags that `store` takes."""
    for option in (
        json_option,
        click.option("--no-start", is_flag=True, help="Start no runner."),
        click.option("--again", is_flag=True, help=AGAIN_HELP),
        click.option("--dry-run", is_flag=True, help=DRY_RUN_HELP),
        click.option("--wait", is_flag=True, help="Then wait for the verdict, and exit with its code."),
    ):
        function = option(function)
    return function


def storing_flags(given: dict[str, Any]) -> dict[str, bool]:
    """Take those out of all that a command was given."""
    flags = {name: given.pop(name) for name in ("wait", "dry_run", "again", "no_start", "as_json")}
    if flags["wait"] and flags["no_start"]:
        raise click.UsageError("--wait needs a runner, so it can't go with --no-start")
    return flags


@click.command("add")
@definition_options
@click.option("--any", "any_holds", is_flag=True, help="Of several targets, one that holds is enough.")
@storing_options
def command(any_holds: bool, **given: Any) -> int:
    """Store a watch, which is then polled in the background.

    \b
    Examples:
      watchtui add --name 'deploy 4.2' --http https://app.example.com/version \\
          --until 'version == "4.2.0"' --timeout 30m --notify ops
      watchtui add --each host=@hosts.txt --tcp '{host}:22' --timeout 30m
      watchtui add @release --var version=4.2.0 --dry-run
      watchtui add -f watches.yaml --wait
    """
    flags = storing_flags(given)
    batch = admit_given(given, Home.find(), stored=True, any_holds=any_holds)
    if any_holds and len(batch.watches) > 1 and not flags["wait"]:
        raise click.UsageError("a file's list is separate watches, so --any needs --wait; or put them under `all`")
    return store(batch, any_holds=any_holds, **flags)


def store(
    batch: Batch, *, wait: bool, dry_run: bool, again: bool, no_start: bool, as_json: bool, any_holds: bool = False
) -> int:
    """Store the watches and say so. Returns the exit code."""
    if dry_run:
        from watchtui._cli.printing.dry_run import print_batch_plan

        return print_batch_plan(batch, as_json)

    async def add(database: Database) -> int:
        allow_many_connections()  # for first polls
        added = await client.add(database, batch, start=not no_start, again=again)
        return await report_added(database, added, wait=wait, as_json=as_json, any_holds=any_holds, no_start=no_start)

    return with_database(add)
