"""`watchtui cancel`"""

import click

from watchtui._cli.arguments.common import ids_argument, json_option
from watchtui._cli.loop import with_database
from watchtui._cli.printing.changes import print_changed, tell_of_jobs
from watchtui._cli.printing.output import note
from watchtui._control import client
from watchtui._core.watch import State, Watch


@click.command("cancel")
@ids_argument
@click.option("--kill", is_flag=True, help="End its job too, even after the verdict.")
@click.option("--keep", is_flag=True, help="Leave its job running, and follow that to its end.")
@click.option("--now", is_flag=True, help="Run no cleanup step.")
@json_option
def command(watch_ids: tuple[int, ...], kill: bool, keep: bool, now: bool, as_json: bool) -> None:
    """Stop watching. No message is sent and no action runs.

    A running job needs --kill or --keep. Cleanup steps run, and no undo does. A watch that has ended stays as it is.

    \b
    Examples:
      watchtui cancel 7 8
      watchtui cancel --kill 9
    """
    if kill and keep:
        raise click.UsageError("give --kill or --keep, not both")
    given_up = with_database(lambda database: client.cancel(database, watch_ids, kill=kill, keep=keep, now=now))
    print_changed(given_up.watches, _outcome, as_json)
    tell_of_jobs(given_up)
    if kill and not given_up.killed:
        note("there was no running job to kill")


def _outcome(watch: Watch) -> str:
    if watch.active:
        return f"ends once it has cleaned up; `watchtui wait --id {watch.id}` waits for that"
    if watch.state is not State.CANCELLED:
        return f"had already ended: {watch.state}"
    left = (watch.detail or "").partition("; ")[2] if watch.policy and watch.policy.unwinds else ""
    return "is cancelled" + (f"; {left}" if left else "")
