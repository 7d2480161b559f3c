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


def print_verdict(watch: Watch, as_json: bool) -> None:
    if as_json:
        emit(record(watch))
    else:
        say(message_with_caveats(watch.message, already=watch.already, late=watch.late))


async def report_verdicts(source: Source, *, as_json: bool, any_holds: bool) -> tuple[int, list[Watch]]:
    """The exit code, and the watches that were printed."""
    ended: dict[int, Watch] = {}
    with closing(Progress(as_json=as_json)) as progress:
        async with aclosing(source(progress.update)) as endings:
            async for place, watch in endings:
                ended[place] = watch
                progress.finish(place, watch)
                print_verdict(watch, as_json)
                if any_holds and watch.state is State.DONE:
                    return 0, list(ended.values())
    codes = (ENDINGS[ended[place].state].exit_code for place in sorted(ended))
    return next((code for code in codes if code), 0), list(ended.values())


async def report_stored(database: "Database", watch_ids: Sequence[int], *, as_json: bool, any_holds: bool) -> int:
    from watchtui._control import waiting, watches

    places = {watch_id: place for place, watch_id in enumerate(dict.fromkeys(watch_ids))}

    async def source(on_progress: Callable[[int, Watch], None]) -> AsyncGenerator[tuple[int, Watch], None]:
        endings = waiting.verdicts(database, list(places), lambda watch: on_progress(places[watch.id or 0], watch))
        async with aclosing(endings):
            async for watch in endings:
                yield places[watch.id or 0], watch

    code, printed = await report_verdicts(source, as_json=as_json, any_holds=any_holds)
    await watches.mark_seen(database, [watch.id for watch in printed if watch.id and watch.unseen])
    return code
