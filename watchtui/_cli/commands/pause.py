"""`watchtui pause`"""

import click

from watchtui._cli.arguments.common import ids_argument, json_option
from watchtui._cli.loop import with_database
from watchtui._cli.printing.changes import print_changed
from watchtui._cli.printing.output import note
from watchtui._control import client, jobs
from watchtui._core.reports.history import local_time
from watchtui._core.text.durations import parse_duration
from watchtui._core.watch import Watch
from watchtui._store.database import Database


@click.command("pause")
@ids_argument
@click.option("--for", "duration", metavar="DURATION", help="Resume by itself after this long (default 24h).")
@json_option
def command(watch_ids: tuple[int, ...], duration: str | None, as_json: bool) -> None:
    """Stop the polls and the clock for a while.

    No step begins, and the deadline moves by the pause. A job that is running goes on.

    \b
    Example:
      watchtui pause 7 --for 30m
    """
    seconds = None if duration is None else parse_duration(duration)

    def outcome(watch: Watch) -> str:
        until = local_time(watch.resume_at or 0, "%Y-%m-%d %H:%M:%S")
        return f"is paused until {until}, or until `watchtui resume {watch.id}`"

    async def work(database: Database) -> None:
        paused = await client.pause(database, watch_ids, seconds)
        print_changed(paused, outcome, as_json)
        for job in jobs.running_jobs(database.home, paused):
            note(f"{job} goes on running")

    with_database(work)
