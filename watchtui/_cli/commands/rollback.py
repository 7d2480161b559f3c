"""`watchtui rollback`"""

from functools import partial

import click

from watchtui._cli.commands.retry import rerun, rerun_options
from watchtui._control import reruns


@click.command("rollback")
@click.option("--skip", metavar="NAME", multiple=True, help="Leave out the undo of this step or member.")
@rerun_options
def command(watch_id: int, skip: tuple[str, ...], here: bool, **flags: bool) -> int:
    """Run the undo steps of a watch that has ended, as a new watch.

    Those that have held are not run again. It works for a runbook that held too.

    \b
    Examples:
      watchtui rollback 7 --dry-run
      watchtui rollback 7 --wait
    """
    return rerun(partial(reruns.plan_rollback, watch_id=watch_id, skip=skip, here=here), **flags)
