"""Saying that watches have been stored, and waiting for them if that was asked."""

import asyncio
from collections.abc import Sequence

from watchtui._cli.printing.output import complain, emit, note, say
from watchtui._cli.printing.progress import hint
from watchtui._cli.printing.verdicts import report_stored
from watchtui._core.reports.history import local_time
from watchtui._core.reports.record import record
from watchtui._core.text.durations import spell_duration
from watchtui._core.text.printable import one_line
from watchtui._core.watch import Watch
from watchtui._home.lock import runner_pid
from watchtui._store import queries
from watchtui._store.database import Database


async def report_added(
    database: Database,
    added: Sequence[Watch],
    *,
    wait: bool,
    as_json: bool,
    any_holds: bool = False,
    no_start: bool = False,
) -> int:
    """Returns the exit code."""
    if not no_start and runner_pid(database.home) is None and (await queries.counts(database)).work:
        complain("the watch is stored, but no runner has started yet; `watchtui run` shows why")
    for watch in added:
        hints = dict.fromkeys(text for each in watch.walk() if each.active for text in each.explanation.warnings)
        for text in () if wait else hints:  # waiting says them too
            hint(watch.name, text)
        if as_json and not wait:
            emit(record(watch))
        elif not as_json:
            (note if wait else say)(one_line(f"added watch {watch.id}: {watch.name}"))
        for each in (each for each in watch.walk() if each.due_at and each.active and not each.begun):
            when = f"{local_time(each.due_at or 0)}, in {spell_duration(round((each.due_at or 0) - database.now()))}"
            note(one_line(f"{each.name} starts at {when}"))
    if not wait:
        return 0
    ids = [watch.id for watch in added if watch.id]
    try:
        return await report_stored(database, ids, as_json=as_json, any_holds=any_holds)
    except asyncio.CancelledError:
        note(f"watching goes on in the background; `watchtui wait --id {ids[0]}` waits again")
        raise
