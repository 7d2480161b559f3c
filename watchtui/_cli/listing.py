"""The commands that look at stored watches: `list`, `show`, `events` and `status`."""

import time
from datetime import datetime

import click

from watchtui._cli.loop import with_database
from watchtui._cli.output import emit, json_option, note, say
from watchtui._cli.status_line import report_status
from watchtui._control import waiting, watches
from watchtui._core.reports.record import record
from watchtui._core.reports.standing import latest_with_names, state_word
from watchtui._core.text.durations import spell_duration
from watchtui._core.text.printable import cut, one_line
from watchtui._core.verdicts.messages import message_with_caveats
from watchtui._core.verdicts.outbox import Delivery, failure_of
from watchtui._core.watch import STORED_STATES, State, Watch
from watchtui._home.install import OUTDATED
from watchtui._home.lock import lock_holder
from watchtui._store import queries
from watchtui._store.database import Database


@click.command("list")
@click.option("--state", type=click.Choice(STORED_STATES, case_sensitive=False), help="Only watches in this state.")
@click.option("--origin", help="Only watches with this origin.")
@json_option
def list_watches(state: str | None, origin: str | None, as_json: bool) -> None:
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
                emit(_record(watch, failed.get(watch.id)))
            else:
                rows.append(_row(watch, failed.get(watch.id)))
        if rows:
            _print_table([("ID", "STATE", "NAME", "POLLS", "LEFT", "NOW"), *rows])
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


def _record(watch: Watch, failed_action: Delivery | None) -> dict[str, object]:
    return record(watch) | ({"failed_action": failure_of(failed_action)} if failed_action else {})


def _row(watch: Watch, failed_action: Delivery | None) -> tuple[str, ...]:
    now, polls = latest_with_names(watch), sum(each.polls for each in watch.walk() if not each.tally)
    if failed_action:
        now = f"{failure_of(failed_action)}; {now}"
    return (
        f"{watch.id}{'*' * watch.unseen}",
        state_word(watch) if watch.active else watch.state,
        cut(one_line(watch.name), 40),
        f"{watch.polls}/{watch.max_polls}" if watch.max_polls else str(polls),
        spell_duration(watch.deadline - (watch.paused_at or time.time())) if watch.active and watch.deadline else "-",
        message_with_caveats(cut(one_line(now), 80), already=watch.already, late=watch.late),
    )


def _print_table(rows: list[tuple[str, ...]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    say("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))


@click.command("show")
@click.argument("watch_ids", metavar="ID...", type=int, nargs=-1, required=True)
@json_option
def show(watch_ids: tuple[int, ...], as_json: bool) -> None:
    """Print watches' receipts, and mark their verdicts as seen.

    A group's receipt lists its members, whose ids work here too.

    \b
    Example:
      watchtui show 7 8
    """

    async def work(database: Database) -> None:
        found = {watch_id: await queries.watch(database, watch_id) for watch_id in watch_ids}
        failed = await queries.failed_actions(database)
        for position, (watch_id, watch) in enumerate(found.items()):
            if as_json:
                emit(_record(watch, failed.get(watch_id)))
            else:
                from watchtui._control.receipts import receipt_for

                say("\n" * bool(position) + await receipt_for(database, watch_id, time.time()))
            if watch.unseen:
                await watches.mark_seen(database, [watch_id], failures_too=watch_id in failed)

    with_database(work)


@click.command("events")
@click.option("--follow", is_flag=True, help="Go on, and print each ending as it comes.")
@click.option("--origin", help="Only watches with this origin.")
@click.option("--since", metavar="SEQ", type=click.IntRange(0, 2**62), default=0, help="Only endings after this one.")
@json_option
def events(follow: bool, origin: str | None, since: int, as_json: bool) -> None:
    """Print the watches that have ended, in the order they did.

    \b
    Example:
      watchtui events --follow --json --origin chat:42 --since 118
    """

    async def work(database: Database) -> None:
        async for watch in (waiting.endings if follow else queries.endings)(database, since, origin):
            if as_json:
                emit(record(watch))
            else:
                message = message_with_caveats(watch.message, already=watch.already, late=watch.late)
                ended = datetime.fromtimestamp(watch.ended_at or 0)
                say(one_line(f"{watch.seq}  {ended:%Y-%m-%d %H:%M:%S}  watch {watch.id}  {watch.state:<9}  {message}"))

    with_database(work)


@click.command("status")
@json_option
def status(as_json: bool) -> int:
    """Print one short line for a status bar.

    It says NO RUNNER if there is work and nothing to do it.

    \b
    Example, in ~/.tmux.conf:
      set -g status-right '#(watchtui status)'
    """
    return report_status(as_json=as_json)
