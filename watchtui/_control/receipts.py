"""Gathering what is kept: of one watch for its receipt, and of all for the report."""

from dataclasses import replace

from watchtui._core.reports.handover import Handover, belongs_in_report, report_text
from watchtui._core.reports.history import History
from watchtui._core.reports.receipt import receipt
from watchtui._core.text.plurals import counted
from watchtui._core.verdicts.groups.telling import with_secrets_masked
from watchtui._core.verdicts.outbox import failure_of
from watchtui._core.watch import Watch
from watchtui._home.lock import runner_pid
from watchtui._store import queries
from watchtui._store.database import Database


async def history_of(database: Database, watch_id: int, known: History | None = None) -> History:
    """What can't have changed since the `known` history is not read again. Raises UnknownWatch."""
    watch = await queries.watch(database, watch_id)
    if known is None or known.watch.version != watch.version:  # an edit changes the definition
        stored = await queries.definition(database, watch_id)
        known = History(
            watch,
            with_secrets_masked(stored.keys),
            with_secrets_masked(stored.add_context.preset),
            stored.folder,
            (),
            (),
        )
    changes = known.changes
    if watch.explanation.changes != (changes[-1].number if changes else 0):
        # The runner may have written more since the watch was read.
        changes = [
            each for each in await queries.changes(database, watch_id) if each.number <= watch.explanation.changes
        ]
    deliveries = await queries.deliveries(database, watch_id)
    return replace(
        known, watch=watch, changes=changes, deliveries=deliveries, next_run=await _next_run(database, watch)
    )


async def _next_run(database: Database, watch: Watch) -> str | None:
    if watch.active or watch.parent is not None or not (later := await queries.next_run(database, watch.id or 0)):
        return None
    run = await queries.watch(database, later, members=False)
    return f"{'rollback' if run.rollback_of else 'retry'} in watch {run.id} ({run.state})"


async def receipt_for(database: Database, watch_id: int, now: float) -> str:
    """Raises UnknownWatch."""
    return receipt(await history_of(database, watch_id), now)


async def handover_since(database: Database, since: float, now: float) -> Handover:
    """It marks nothing as seen."""
    watches, older, warnings = [], 0, []
    async for watch in queries.watches(database):
        if belongs_in_report(watch, since):
            watches.append(watch)
        else:
            older += watch.unseen and watch.went_badly
    counts = await queries.counts(database)
    if counts.work and runner_pid(database.home) is None:
        warnings.append("NO RUNNER: nothing is being polled, and no message is sent.")
    if older:
        warnings.append(f"From before this time, and still unseen: {counted(older, 'bad verdict')}.")
    failed = {watch_id: failure_of(action) for watch_id, action in (await queries.failed_actions(database)).items()}
    return Handover(watches, since, now, failed, warnings)


async def report_for(database: Database, since: float, now: float, *, markdown: bool = False) -> str:
    return report_text(await handover_since(database, since, now), markdown=markdown)
