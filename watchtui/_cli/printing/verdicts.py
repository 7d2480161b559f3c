"""Printing verdicts as they come, and the exit code that follows from them."""

from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing, closing
from typing import TYPE_CHECKING

from watchtui._cli.printing.output import emit, say
from watchtui._cli.printing.progress import Progress
from watchtui._core.reports.record import record
from watchtui._core.verdicts.messages import message_with_caveats
from watchtui._core.watch import ENDINGS, State, Watch

if TYPE_CHECKING:
    from watchtui._store.database import Database

# Given a function to report progress to, yields each watch as it ends, with its place in the list.
Source = Callable[[Callable[[int, Watch], None]], AsyncGenerator[tuple[int, Watch], None]]


def print_verdict(watch: Watch, progress: Progress) -> None:
    if progress.as_json:
        emit(record(watch, ids=progress.stored))
    elif not (progress.quiet and watch.state is State.DONE):
        say(message_with_caveats(watch.message, already=watch.already, late=watch.late))


async def report_verdicts(source: Source, progress: Progress, *, any_holds: bool) -> tuple[int, list[Watch]]:
    """The exit code, and the watches that were reported."""
    ended: dict[int, Watch] = {}
    async with aclosing(source(progress.update)) as endings:
        async for place, watch in endings:
            ended[place] = watch
            progress.finish(place, watch)
            print_verdict(watch, progress)
            if any_holds and watch.state is State.DONE:
                return 0, list(ended.values())
    codes = (ENDINGS[ended[place].state].exit_code for place in sorted(ended))
    return next((code for code in codes if code), 0), list(ended.values())


async def report_stored(
    database: "Database", watch_ids: Sequence[int], *, as_json: bool, any_holds: bool, quiet: bool = False
) -> int:
    from watchtui._control import client

    places = {watch_id: place for place, watch_id in enumerate(dict.fromkeys(watch_ids))}

    async def source(on_progress: Callable[[int, Watch], None]) -> AsyncGenerator[tuple[int, Watch], None]:
        endings = client.wait(database, list(places), lambda watch: on_progress(places[watch.id or 0], watch))
        async with aclosing(endings):
            async for watch in endings:
                yield places[watch.id or 0], watch

    with closing(Progress(as_json=as_json, quiet=quiet, stored=True)) as progress:
        code, printed = await report_verdicts(source, progress, any_holds=any_holds)
    await client.mark_seen(database, [watch.id for watch in printed if watch.id and watch.unseen])
    return code
