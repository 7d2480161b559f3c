"""`watchtui output`"""

import asyncio
import sys
from contextlib import closing, suppress

import click

from watchtui._cli.loop import with_database
from watchtui._cli.printing.output import note, say
from watchtui._cli.printing.streams import stdout_failed
from watchtui._core.errors import Refusal, UnknownWatch
from watchtui._core.kinds import KINDS
from watchtui._core.text.printable import printable
from watchtui._core.watch import Watch
from watchtui._store import queries
from watchtui._store.database import Database
from watchtui._store.jobs import folder_of
from watchtui._targets.supervised.job_output import JobOutput

_FOLLOW_SECONDS = 0.1


@click.command("output")
@click.argument("watch_id", metavar="ID", type=int)
@click.option("-f", "--follow", is_flag=True, help="Go on printing until the job or the stream ends.")
def command(watch_id: int, follow: bool) -> None:
    """Show what a job or a stream has printed, with secrets masked.

    For a group with one job, give the group's id or the job's. For a log or a failed command, it shows the last lines.

    \b
    Example:
      watchtui output 7 --follow
    """

    async def show(database: Database) -> None:
        watch = await _where_it_ran(database, _with_output(await queries.watch(database, watch_id)))
        if _is_supervised(watch):
            await _print_output(database, watch, follow)
        else:
            say(_last_lines(watch))

    with_database(show)


async def _where_it_ran(database: Database, watch: Watch) -> Watch:
    """A step that a retry or a rollback has kept has the same place in the run before."""
    while watch.kept and watch.ran and watch.id and watch.root:
        run, earlier = await queries.watch(database, watch.root, members=False), None
        with suppress(UnknownWatch):
            earlier = await queries.watch(database, watch.id - watch.root + (run.retry_of or run.rollback_of or 0))
        if not earlier or earlier.created_at != watch.created_at or earlier.id == watch.id:
            raise Refusal(f"watch {watch.id} ran in an earlier run, whose output is no longer kept")
        watch = earlier
    return watch


def _is_supervised(watch: Watch) -> bool:
    return watch.kind in KINDS and KINDS[watch.kind].supervised


def _last_lines(watch: Watch) -> str:
    return watch.explanation.output or "\n".join(line for _, line in watch.explanation.tail)


def _with_output(watch: Watch) -> Watch:
    """The watch itself, or the one member of it that has output."""
    supervised = [each for each in watch.walk() if _is_supervised(each)]
    if len(begun := [each for each in supervised if each.ran]) == 1 and not watch.active:
        supervised = begun
    elif watch.policy and watch.policy.wraps and len(own := [each for each in watch.steps if each.is_job]) == 1:
        supervised = own  # and not its `undo` or `cleanup`
    if len(supervised) > 1:
        listed = ", ".join(f"{each.id} ({each.name})" for each in supervised[:10]) + ", …" * (len(supervised) > 10)
        raise Refusal(f"watch {watch.id} has several jobs or streams; give the id of one: {listed}")
    if not supervised and not _last_lines(watch):
        raise Refusal(f"watch {watch.id} runs no job or stream; `watchtui show {watch.id}` has what it last saw")
    return supervised[0] if supervised else watch


async def _print_output(database: Database, watch: Watch, follow: bool) -> None:
    folder = folder_of(database.home, watch)
    with closing(JobOutput(folder)) as output:
        while True:
            status = folder.status()
            more_to_come = status.supervised or (watch.active and not (watch.is_job and status.group))
            final = not (follow and more_to_come)
            for block in output.new_blocks(final=final):
                _print(block)
                await asyncio.sleep(0)  # for Ctrl-C
            if final:
                break
            await asyncio.sleep(_FOLLOW_SECONDS)
            watch = await queries.watch(database, watch.id or 0)
    if watch.is_job and not status.group:
        note(f"the job of watch {watch.id} {'has not started yet' if watch.active else 'was not run'}")


def _print(block: bytes | None) -> None:
    if block is None:
        note("watchtui: some output is missing here, since only the last 100 MB are kept")
        return
    if sys.stdout.isatty():
        # A carriage return is kept, so that a progress bar redraws its line.
        text = "\r".join(map(printable, block.decode(errors="replace").split("\r")))
        block = text.encode(sys.stdout.encoding, "replace")
    try:
        click.echo(block, nl=False)
    except OSError as error:
        raise stdout_failed(error) from None
