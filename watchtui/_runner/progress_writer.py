"""Routine progress, written in batches: a commit per poll would cost twenty times as much."""

import asyncio
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import fields
from operator import attrgetter

from watchtui._core.poll_state import Memory
from watchtui._core.secrets.masking import Mask
from watchtui._core.watch import Watch
from watchtui._runner.problem_log import ProblemLog
from watchtui._runner.retry import Retrier
from watchtui._store import progress
from watchtui._store.database import Database
from watchtui._store.format import StoreError
from watchtui._store.rows import Change

_BATCH_SECONDS = 0.1
# A poll that found nothing new is only counted, and that can wait: longer if many watches do so, as each row that
# is written must also be read and drawn.
_QUIET_SECONDS, _CROWDED_QUIET_SECONDS = 1, 4
_CROWD = 20
_QUIET_ROWS_A_SECOND = 500
_shown = attrgetter("error", "sees", "progress", "last", "explanation", "exit_code")
# The states for oscillation grow by a repeated one too. A different one shows in the explanation, and so is news.
_MOVED_BY_ANY_POLL = ("polled_at", "due_at", "errors", "extra_polls", "states", "states_shown")
_remembered = attrgetter(*(field.name for field in fields(Memory) if field.name not in _MOVED_BY_ANY_POLL))


class ProgressWriter:
    """Buffers the latest state of each active watch, and writes the buffer in one transaction."""

    def __init__(self, database: Database, problem_log: ProblemLog, retrier: Retrier) -> None:
        self._database = database
        self._problem_log = problem_log
        self._retrier = retrier
        self._watches: dict[int, Watch] = {}
        self._changes: dict[int, deque[Change]] = {}
        # The buffered watches that have more to store than a count.
        self._with_news: set[int] = set()
        self._waiting = asyncio.Event()
        self._quiet_timer: asyncio.TimerHandle | None = None
        self._quiet_seconds: float = _QUIET_SECONDS
        self._quiet_due = False

    def note(self, before: Watch, watch: Watch, *, asked_for: bool = False) -> None:
        """A poll that a user has `asked_for` is news, whatever it found."""
        assert watch.id is not None
        self._watches[watch.id] = watch
        if watch.explanation.changes != before.explanation.changes:
            changes = self._changes.setdefault(watch.id, deque(maxlen=progress.MAX_CHANGES))
            changes.append(progress.change_in(watch, self._database.now()))
        if asked_for or _has_news(before, watch):
            self._with_news.add(watch.id)
            self._waiting.set()
        elif self._quiet_timer is None:
            self._quiet_timer = asyncio.get_running_loop().call_later(self._quiet_seconds, self._end_quiet_wait)

    def unwritten_changes(self, watch_id: int) -> Sequence[Change]:
        """They are stored with the verdict, as an ended watch accepts none."""
        return list(self._changes.get(watch_id, ()))

    async def run(self) -> None:
        while True:
            await self._waiting.wait()
            everything, self._quiet_due = self._quiet_due, False
            await self._retrier.retry(self.flush if everything else self._flush_news)
            await asyncio.sleep(_BATCH_SECONDS)

    async def flush(self) -> None:
        """Write the whole buffer."""
        await self._flush(self._watches)

    async def _flush_news(self) -> None:
        await self._flush(self._with_news)

    def _end_quiet_wait(self) -> None:
        self._quiet_timer, self._quiet_due = None, True
        crowded_seconds = max(_CROWDED_QUIET_SECONDS, len(self._watches) / _QUIET_ROWS_A_SECOND)
        self._quiet_seconds = crowded_seconds if len(self._watches) > _CROWD else _QUIET_SECONDS
        self._waiting.set()

    async def _flush(self, watch_ids: Collection[int]) -> None:
        """Entries leave the buffer only after the write has succeeded."""
        if not self._quiet_due:
            self._waiting.clear()
        if not (watches := {watch_id: self._watches[watch_id] for watch_id in watch_ids}):
            return
        await self._save(list(watches.values()))
        for watch_id, watch in watches.items():
            if self._watches.get(watch_id) is watch:
                del self._watches[watch_id]
                self._with_news.discard(watch_id)
            noted = self._changes.get(watch_id, deque())
            while noted and noted[0].number <= watch.explanation.changes:
                noted.popleft()
            if not noted:
                self._changes.pop(watch_id, None)

    async def _save(self, watches: list[Watch]) -> None:
        """Write these watches, halving the batch on a bug so that one bad watch doesn't block the others."""
        changes = [(watch.id, change) for watch in watches if watch.id for change in self._changes.get(watch.id, ())]
        with_news = [watch for watch in watches if watch.id in self._with_news]
        quiet = [watch for watch in watches if watch.id not in self._with_news]
        try:
            await progress.save_progress(self._database, with_news, changes, quiet=quiet)
        except StoreError:
            raise
        except Exception as error:
            if len(watches) == 1:
                self._problem_log.bug(error, Mask())
            else:
                await self._save(watches[::2])
                await self._save(watches[1::2])


def _has_news(before: Watch, watch: Watch) -> bool:
    """The count is news too where it bounds the watch, since the next runner goes on from the stored one."""
    return (
        watch.max_polls is not None
        or _shown(watch) != _shown(before)
        or _remembered(watch.memory) != _remembered(before.memory)
    )
