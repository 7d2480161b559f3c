"""`watchtui skip`"""

import click

from watchtui._cli.arguments.common import ids_argument, json_option
from watchtui._cli.loop import with_database
from watchtui._cli.printing.changes import print_changed, tell_of_jobs
from watchtui._control import client
from watchtui._core.watch import State, Watch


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
        return "is skipped" + (
            "" if watch.state in (State.CANCELLED, State.ACTIVE) else f", and keeps its verdict: {watch.state}"
        )

    given_up = with_database(lambda database: client.skip(database, watch_ids, kill=kill))
    print_changed(given_up.watches, outcome, as_json)
    tell_of_jobs(given_up)
