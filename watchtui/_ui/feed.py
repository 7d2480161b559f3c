"""Keeps the board in step with the database."""

import asyncio
import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from enum import Enum

from watchtui._core.phases import Phase
from watchtui._core.watch import State
from watchtui._home.lock import lock_holder
from watchtui._store import queries
from watchtui._store.database import Database
from watchtui._store.format import StoreError, UnusableStore
from watchtui._store.summaries import Summary, summaries
from watchtui._store.sync_reads import ChangeCounters, Counters
from watchtui._ui.board import Board
from watchtui._ui.runner_link import RunnerLink

# Routine progress is shown once a tick, all together. Verdicts and users' changes are shown as soon as they are seen.
_TICK_SECONDS = 1
_CHECK_SECONDS = 0.5
# Another process's runner can't wake us, so its verdicts have to be looked for.
_VIEWER_CHECK_SECONDS = 0.025
# A fleet's members may end by the hundred. Drawing each by itself would take the processor from the runner.
_MEMBER_SECONDS = 0.25


class Notice(Enum):
    """News of a watch, other than its verdict, that is worth a toast. The value is the toast's title."""

    QUESTION = "Waits for approval"
    ACTION_FAILED = "action failed"
    JOB_ENDED = "A job has ended after its verdict"
    STALLED = "Stalled"


def _notices_of(watch: Summary, known: Summary | None) -> Iterator[Notice]:
    if watch.phase is Phase.ASKING and not (known and known.phase is Phase.ASKING):
        yield Notice.QUESTION
    if watch.action_failed and watch.parent is None and not (known and known.action_failed):
        yield Notice.ACTION_FAILED
    elif watch.unseen and known and not (known.unseen or known.active or watch.action_failed):
        yield Notice.JOB_ENDED
    if watch.stalled and not (known and known.stalled):
        yield Notice.STALLED


class Feed:
    """Reads changes from the database into the board, and tracks which process is polling."""

    def __init__(self, database: Database, runner: RunnerLink | None) -> None:
        self.board = Board()
        # "here", "pid 123", "starting" or "none"
        self.runner = "none"
        self._database = database
        self._link = runner
        self._counters = Counters(-1, 0, 0, 0)
        self._announced = 0
        self._notices: dict[Notice, list[Summary]] = {}
        self._store_trouble: str | None = None
        self._others_trouble: str | None = None
        self._woken = asyncio.Event()
        self._urgent = False

    @property
    def trouble(self) -> str | None:
        return self._store_trouble or self._others_trouble or (self._link.trouble if self._link else None)

    def take_notices(self) -> dict[Notice, list[Summary]]:
        """What has happened since this was last asked, and to which watches."""
        notices, self._notices = self._notices, {}
        return notices

    def wake(self) -> None:
        """Look for changes at once."""
        self._urgent = True
        self._woken.set()

    def wake_for_runner(self) -> None:
        """Look at once, unless only a member of a group has ended and the last look was a moment ago."""
        self._woken.set()

    async def load(self) -> None:
        """Raises StoreError."""
        with closing(ChangeCounters(self._database.home)) as changes:
            await self._catch_up(changes.read() or self._counters)
        self._notices.clear()  # the digest, the banner and the rows report these
        self._find_runner()

    async def follow(self, on_change: Callable[[list[Summary]], None], on_time: Callable[[], None]) -> None:
        """Calls `on_change` with any new verdicts, and `on_time` on each other tick while a watch is active."""
        tick, trouble = time.monotonic() + _TICK_SECONDS, None
        shown_at = -math.inf
        with closing(ChangeCounters(self._database.home)) as changes:
            while True:
                woken = await self._pause(tick - time.monotonic())
                counters = changes.read()
                urgent, self._urgent = self._urgent, False
                if woken and not urgent:
                    tick = min(tick, shown_at + _MEMBER_SECONDS)
                on_tick = time.monotonic() >= tick
                if on_tick:
                    tick = time.monotonic() + _TICK_SECONDS
                if urgent or on_tick or (counters and counters[1:] != self._counters[1:]):
                    before = self._counters, self.runner
                    verdicts = await self._refresh(counters)
                    if urgent or before != (self._counters, self.runner) or trouble != self.trouble:
                        trouble = self.trouble
                        on_change(verdicts)
                    elif self.board.active:
                        on_time()
                    shown_at = time.monotonic()

    async def _pause(self, at_most: float) -> bool:
        viewing = self.board.active and self.runner != "here"
        with suppress(TimeoutError):
            async with asyncio.timeout(min(_VIEWER_CHECK_SECONDS if viewing else _CHECK_SECONDS, at_most)):
                await self._woken.wait()
        woken = self._woken.is_set()
        self._woken.clear()
        return woken

    async def _refresh(self, counters: Counters | None) -> list[Summary]:
        self._find_runner()
        try:
            self._database.check_in_place()
            # Without counters something is wrong, and a real query will say what.
            verdicts = await self._catch_up(counters or self._counters) if counters != self._counters else []
        except StoreError as error:
            self._store_trouble = (
                f"{error}; quit and open watchtui again" if isinstance(error, UnusableStore) else str(error)
            )
            return []
        self._store_trouble = None
        return verdicts

    async def _catch_up(self, counters: Counters) -> list[Summary]:
        changed = await summaries(self._database, self._counters.revision)
        removed = counters.removals != self._counters.removals and self.board.watches
        kept = await queries.ids(self._database) if removed else None
        for watch in changed:
            if watch.unseen or watch.stalled or watch.action_failed or watch.phase is Phase.ASKING:
                for notice in _notices_of(watch, self.board.watches.get(watch.id)):
                    self._notices.setdefault(notice, []).append(watch)
        self.board.update(changed)
        if kept is not None:
            self.board.remove(self.board.watches.keys() - kept)
        self._counters = counters
        ended = {watch.seq: watch for watch in changed if watch.seq and watch.seq > self._announced}
        self._announced = max(ended, default=self._announced)
        return [ended[seq] for seq in sorted(ended) if ended[seq].state is not State.CANCELLED]

    def _find_runner(self) -> None:
        link, holder = self._link, None
        if not (link and link.running):
            with suppress(OSError):  # the runner meets the same trouble with the lock, and reports it
                holder = lock_holder(self._database.home)
        self._others_trouble = holder.trouble if holder else None
        if link and link.running:
            self.runner = "here"
        elif holder and not (link and holder.pid == os.getpid()):
            self.runner = f"pid {holder.pid}"
        else:
            self.runner = "starting" if link and not link.trouble else "none"
