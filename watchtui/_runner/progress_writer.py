"""Routine progress, written in batches: a commit per poll would cost twenty times as much."""

import asyncio
import time
from collections import deque

from watchtui._core.secrets.masking import Mask
from watchtui._core.watch import Watch
from watchtui._runner.problem_log import ProblemLog
from watchtui._runner.retry import Retrier
from watchtui._store import runner_writes
from watchtui._store.database import Database
from watchtui._store.format import StoreError
from watchtui._store.rows import Change

_BATCH_SECONDS = 0.1


class ProgressWriter:
    """Buffers the latest state of each active watch, and writes the buffer in one transaction."""

    def __init__(self, database: Database, problem_log: ProblemLog, retrier: Retrier) -> None:
        self._database = database
        self._problem_log = problem_log
        self._retrier = retrier
        self._watches: dict[int, Watch] = {}
        self._changes: dict[int, deque[Change]] = {}
        self._waiting = asyncio.Event()

    def note(self, before: Watch, watch: Watch) -> None:
        assert watch.id is not None
        self._watches[watch.id] = watch
        if watch.explanation.changes != before.explanation.changes:
            changes = self._changes.setdefault(watch.id, deque(maxlen=runner_writes.MAX_CHANGES))
            changes.append(runner_writes.change_in(watch, time.time()))
        self._waiting.set()

    def changes_with(self, before: Watch, watch: Watch) -> list[tuple[int, Change]]:
        """The unwritten history of a watch. It is stored with the verdict, as an ended watch accepts none."""
        assert watch.id is not None
        changes = list(self._changes.get(watch.id, ()))
        if watch.explanation.changes != before.explanation.changes:
            changes.append(runner_writes.change_in(watch, watch.ended_at or time.time()))
        return [(watch.id, change) for change in changes]

    async def run(self) -> None:
        while True:
            await self._waiting.wait()
            await self._retrier.retry(self.flush)
            await asyncio.sleep(_BATCH_SECONDS)

    async def flush(self) -> None:
        """Write the buffer. Entries leave it only after the write has succeeded."""
        self._waiting.clear()
        if not (watches := dict(self._watches)):
            return
        await self._save(list(watches.values()))
        for watch_id, watch in watches.items():
            if self._watches.get(watch_id) is watch:
                del self._watches[watch_id]
            noted = self._changes.get(watch_id, deque())
            while noted and noted[0].number <= watch.explanation.changes:
                noted.popleft()
            if not noted:
                self._changes.pop(watch_id, None)

    async def _save(self, watches: list[Watch]) -> None:
        """Write these watches, halving the batch on a bug so that one bad watch doesn't block the others."""
        changes = [(watch.id, change) for watch in watches if watch.id for change in self._changes.get(watch.id, ())]
        try:
            await runner_writes.save_progress(self._database, watches, changes)
        except StoreError:
            raise
        except Exception as error:
            if len(watches) == 1:
                self._problem_log.bug(error, Mask())
            else:
                await self._save(watches[::2])
                await self._save(watches[1::2])
