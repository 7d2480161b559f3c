"""`watchtui list`"""

import click

from watchtui._cli.arguments.common import json_option
from watchtui._cli.loop import with_database
from watchtui._cli.printing.listing import print_table, stored_record, table_row
from watchtui._cli.printing.output import emit, note
from watchtui._core.watch import STORED_STATES, State
from watchtui._home.install import OUTDATED
from watchtui._home.lock import lock_holder
from watchtui._store import queries
from watchtui._store.database import Database


@click.command("list")
@click.option("--state", type=click.Choice(STORED_STATES, case_sensitive=False), help="Only watches in this state.")
@click.option("--origin", help="Only watches with this origin.")
@json_option
def command(state: str | None, origin: str | None, as_json: bool) -> None:
    """List the stored watches. A * marks a verdict that is unseen.

    A group is one row; `watchtui show` lists its members.

    \b
    Example:
      watchtui list --state active --json
    """

    async def work(database: Database) -> None:
        rows, failed = [], await queries.failed_actions(database)
        async for watch in queries.watches(database, State(state) if state else None, origin):
            if as_json:
                emit(stored_record(watch, failed.get(watch.id)))
            else:
                rows.append(table_row(watch, failed.get(watch.id)))
        if rows:
            print_table([("ID", "STATE", "NAME", "POLLS", "LEFT", "NOW"), *rows])
        elif not as_json and (state or origin):
            note(" ".join(filter(None, ["no", state, "watches", origin and f'with the origin "{origin}"'])))
        elif not as_json:
            note("no watches; `watchtui add --help` shows how to add one")
        holder = lock_holder(database.home)
        if not as_json and holder and holder.trouble == OUTDATED:
            note(f"the runner (pid {holder.pid}) may not be able to poll every watch: {OUTDATED}")
        if not as_json and not holder and (await queries.counts(database)).work:
            note("NO RUNNER: nothing is being polled; open the dashboard, or start `watchtui run`")

    with_database(work)
