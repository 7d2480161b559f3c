"""`watchtui cancel`"""

import click

from watchtui._cli.arguments.common import ids_argument, json_option
from watchtui._cli.loop import with_database
from watchtui._cli.printing.changes import load_watches, print_changed, tell_of_jobs
from watchtui._cli.printing.output import note
from watchtui._control import jobs, watches
from watchtui._core.watch import State, Watch
from watchtui._store.database import Database


@click.command("cancel")
@ids_argument
@click.option("--kill", is_flag=True, help="Also end the job that `exec` started, even after the verdict.")
@json_option
def command(watch_ids: tuple[int, ...], kill: bool, as_json: bool) -> None:
    """Stop watching. No message is sent and no action runs.

    The job itself is not touched without --kill, and a watch that has ended stays as it is.

    \b
    Examples:
      watchtui cancel 7 8
      watchtui cancel --kill 9
    """

    def outcome(watch: Watch) -> str:
        return "is cancelled" if watch.state is State.CANCELLED else f"had already ended: {watch.state}"

    async def work(database: Database) -> None:
        killed = (
            jobs.running_jobs(database.home, await load_watches(database, watch_ids), leftovers=True) if kill else []
        )
        cancelled = await watches.cancel(database, watch_ids, kill=kill)
        print_changed(cancelled, outcome, as_json)
        tell_of_jobs(killed, "is killed")
        tell_of_jobs(
            jobs.running_jobs(database.home, cancelled), "is left running; `watchtui cancel --kill {id}` ends it"
        )
        if kill and not killed:
            note("there was no running job to kill")

    with_database(work)
