"""`watchtui retry`"""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

import click

from watchtui._cli.arguments.common import json_option
from watchtui._cli.arguments.definitions import DRY_RUN_HELP
from watchtui._cli.loop import with_database
from watchtui._cli.printing.added import report_added
from watchtui._cli.printing.dry_run import print_plan
from watchtui._control import reruns
from watchtui._home.config import Config, load_config
from watchtui._store.database import Database

F = TypeVar("F", bound=Callable[..., object])


def rerun_options(function: F) -> F:
    for option in (
        json_option,
        click.option("--here", is_flag=True, help="Use this folder and environment, and not the watch's own."),
        click.option("--dry-run", is_flag=True, help=DRY_RUN_HELP),
        click.option("--wait", is_flag=True, help="Then wait for the verdict, and exit with its code."),
        click.argument("watch_id", metavar="ID", type=int),
    ):
        function = option(function)
    return function


@click.command("retry")
@click.option("--from", "start_from", metavar="NAME", help="Run again from this step, also if it held.")
@click.option("--skip", metavar="NAME", multiple=True, help="Let this step or member off.")
@click.option("--yes", is_flag=True, help="Go on though a job's outcome is unknown, or on_fail has run.")
@rerun_options
def command(watch_id: int, start_from: str | None, skip: tuple[str, ...], yes: bool, here: bool, **flags: bool) -> int:
    """Go on with a watch that has ended, as a new watch.

    What held stays so. What didn't hold runs again, and so does all from the first step that was undone.

    \b
    Examples:
      watchtui retry 7 --dry-run
      watchtui retry 7 --skip web05 --wait
    """
    return rerun(
        partial(reruns.plan_retry, watch_id=watch_id, start_from=start_from, skip=skip, yes=yes, here=here), **flags
    )


def rerun(
    plan: Callable[[Database, Config], Awaitable[reruns.Rerun]], *, wait: bool, dry_run: bool, as_json: bool
) -> int:
    async def work(database: Database) -> int:
        config = load_config(database.home)
        planned = await plan(database, config)
        if dry_run:
            return print_plan(planned.watch, planned.definitions, as_json)
        return await report_added(database, [await reruns.start(database, config, planned)], wait=wait, as_json=as_json)

    return with_database(work)
