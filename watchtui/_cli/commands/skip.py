"""`watchtui skip`"""

import click

from watchtui._cli.arguments.common import ids_argument, json_option
from watchtui._cli.loop import with_database
from watchtui._cli.printing.changes import load_watches, print_changed, tell_of_jobs
from watchtui._control import jobs, watches
from watchtui._core.watch import State, Watch
from watchtui._store.database import Database


@click.command("skip")
@ids_argument
@click.option("--kill", is_flag=True, help="End its job, if that is running.")
@json_option
def command(watch_ids: tuple[int, ...], kill: bool, as_json: bool) -> None:
    """Take members out of their group's count, so that the rest can hold.

    The step after a skipped one begins at once. `watchtui show GROUP` gives the members' ids.

    \b
    Example:
      watchtui skip 19
    """

    def outcome(watch: Watch) -> str:
        return "is skipped" + ("" if watch.state is State.CANCELLED else f", and keeps its verdict: {watch.state}")

    async def work(database: Database) -> None:
        running = jobs.running_jobs(database.home, await load_watches(database, watch_ids), leftovers=kill)
        print_changed(await watches.skip(database, watch_ids, kill=kill), outcome, as_json)
        tell_of_jobs(running, "is killed")

    with_database(work)
