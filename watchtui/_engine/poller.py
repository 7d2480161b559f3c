"""One watch's own timer: wait, poll, step, report."""

import asyncio
import math
from dataclasses import replace
from typing import Protocol

from watchtui._control.probe import Probe
from watchtui._core.kinds import KINDS
from watchtui._core.kinds.command import CommandSpec
from watchtui._core.kinds.tool import ToolSpec
from watchtui._core.reading import Reading
from watchtui._core.verdicts.lifecycle import GRACE, Poll, step
from watchtui._core.verdicts.pace import pace_of
from watchtui._core.watch import Watch
from watchtui._engine.clock import Clock
from watchtui._engine.extra_polls import ExtraPollBudget, ExtraPolls
from watchtui._system.threads import in_thread

# A poll that starts more than this many seconds after the deadline counts as late.
_LATE_AFTER = 1
# The time that a runner takes to start is no downtime, even if a very short timeout runs out in it.
_RUNNER_START = 3
# Judging more than this could hold up other watches, so it is done in a thread.
_SMALL_READING = 32 * 1024
_FEW_LINES = 30
_STAGGER = 0.002
# Staggered polls start in groups of this size, because a wake-up for each costs a good part of a poll.
# A file's poll is cheap and asks nothing of a server, so more of those go together.
_STAGGER_GROUP, _FILE_STAGGER_GROUP = 10, 50
# The first few start without waiting for a group.
_UNGROUPED = 3
# Among more watches than this, a second poll moves to the nearest beat, and the later ones follow it.
_CROWD, _FILE_BEAT = 20, 0.5


class PollListener(Protocol):
    """Where a poller reports."""

    def before_poll(self) -> None:
        """The last chance to cancel the poller or change its bound."""

    def progressed(self, before: Watch, watch: Watch) -> None: ...

    async def stalled(self, watch: Watch) -> None:
        """The poll has found it quiet for its `stall_after`. `progressed` follows."""

    async def concluded(self, before: Watch, watch: Watch) -> bool:
        """False if the bound has changed meanwhile, so that the poll must be judged again."""


class Poller:
    """Polls one watch on its schedule until it has a verdict."""

    # A deadline that passed before this poller was there has been missed, by however little.
    late_at_start_after: float = 0

    def __init__(self, probe: Probe, watch: Watch, clock: Clock, budget: ExtraPollBudget, position: int = 0) -> None:
        """Pollers that start together give their `position` in line, so that their polls are spread out."""
        self.watch = watch
        self._probe = probe
        self._clock = clock
        self._loop = asyncio.get_running_loop()
        self._deadline, self._max_polls = watch.deadline, watch.max_polls
        self._due = max(
            self._staggered_start(position), self._loop.time() + max(self._interval_left(), self._retry_after_left())
        )
        self._wakeup: asyncio.Future[None] | None = None
        self._cut_off: asyncio.Timeout | None = None
        self._late_since: float | None = None
        pace = pace_of(probe.definition)
        self._extra_polls = pace and ExtraPolls(pace, watch.every, budget)
        self._subscribed = False
        # Nobody was listening since the first look of `add`, or since the last poll of a job that may have ended.
        if watch.polls == 1 or (watch.polls and KINDS[probe.definition.kind].supervised):
            self._on_event()

    def set_bound(self, deadline: float | None, max_polls: int | None) -> None:
        if (deadline, max_polls) != (self._deadline, self._max_polls):
            self._deadline, self._max_polls = deadline, max_polls
            self._wake()

    def poll_now(self) -> None:
        self._due = -math.inf
        self._wake()

    async def run(self, listener: PollListener) -> Watch:
        self._clock.sleepers.add(self._wake)
        try:
            late_after = self.late_at_start_after if self._until_deadline() < 0 else _LATE_AFTER
            while self.watch.active:
                extra = await self._wait()
                listener.before_poll()
                await self._poll(listener, late_after, extra=extra)
                late_after = _LATE_AFTER
            return self.watch
        finally:
            self._clock.sleepers.discard(self._wake)
            if self._extra_polls:
                self._extra_polls.close()
                self._extra_polls = None
            await self._probe.close()

    async def _wait(self) -> bool:
        """Wait until a poll is due. True if it is an extra one."""
        while (delay := min(self._due - self._loop.time(), self._until_deadline())) > 0:
            if self._extra_polls:
                delay = min(delay, max(self._extra_polls.due() - self._loop.time(), self._retry_after_left()))
                if delay <= 0:
                    return True
            self._wakeup = self._loop.create_future()
            timer = self._loop.call_later(delay, self._wake)
            try:
                await self._wakeup
            finally:
                timer.cancel()
        return False

    def _on_event(self) -> None:
        if self._extra_polls and self._extra_polls.note_event():
            self._wake()

    def _wake(self) -> None:
        if self._wakeup and not self._wakeup.done():
            self._wakeup.set_result(None)
        if self._cut_off and not self._cut_off.expired():
            self._cut_off.reschedule(self._cut_off_time())

    async def _poll(self, listener: PollListener, late_after: float, *, extra: bool) -> None:
        started, began, interruptions = self._clock.now(), self._loop.time(), self._clock.interruptions()
        late = -self._until_deadline() > late_after
        self._late_since = self._loop.time() if late else None
        only_just_added = not self.watch.polls and started - self.watch.started_at < _RUNNER_START
        if not extra:
            # Keeping to the planned times keeps polls spread out; after a real delay, the pause starts afresh.
            on_time = 0 <= began - self._due < max(0.02, min(self.watch.every / 10, 0.1))
            self._due = (self._due if on_time else began) + self.watch.every
            if not self.watch.polls and len(self._clock.sleepers) > _CROWD:
                self._due = self._on_shared_beat(self._due)
        if self._extra_polls:
            self._extra_polls.poll_began(began, extra=extra)
        cached = True
        while True:
            reading = await self._read(cached=cached)
            interrupted = self._clock.interruptions() != interruptions
            if interrupted and not late and (reading is None or reading.failure):
                self._due = -math.inf  # a suspend may have caused the failure, so poll again
                return
            poll = Poll(started, reading, interrupted, late and not only_just_added, extra)
            if not await self._judge(listener, poll):
                cached = False
                continue
            if not (self.watch.active and reading and reading.more):
                break
        if retry_after := self._retry_after_left():
            self._due = max(self._due, self._loop.time() + retry_after)
        if self._extra_polls and self.watch.active:
            age = self._clock.now() - self.watch.started_at
            self._extra_polls.poll_ended(reading, began, self._loop.time(), age, self._due)
            if not self._subscribed:  # only now, so that a watch which its first poll decides pays nothing for events
                self._subscribed = True
                self._probe.subscribe(self._on_event)

    async def _read(self, *, cached: bool) -> Reading | None:
        if (cut_off := self._cut_off_time()) is not None and cut_off <= self._loop.time():
            return None
        try:
            async with asyncio.timeout_at(cut_off) as self._cut_off:
                return await self._probe.read(cached=cached)
        except TimeoutError:
            return None
        finally:
            self._cut_off = None

    async def _judge(self, listener: PollListener, poll: Poll) -> bool:
        """False if a cached reading would decide something, so that the target itself must be asked."""
        definition, now, reading = self._probe.definition, self._clock.now(), poll.reading
        size = sum(len(line) for _, line in reading.lines[:_FEW_LINES]) if reading and reading.lines else 0
        heavy = reading is not None and (
            definition.costly
            or size + len(reading.text or "") > _SMALL_READING
            or len(reading.lines or ()) > _FEW_LINES
        )

        def judged() -> Watch:
            return step(definition, self.watch, poll, now, self._probe.mask)

        while True:
            if (self.watch.deadline, self.watch.max_polls) != (self._deadline, self._max_polls):
                self.watch = replace(self.watch, deadline=self._deadline, max_polls=self._max_polls)
            watch = await in_thread(judged) if heavy else judged()
            if reading and reading.cached and (not watch.active or watch.memory.stage != self.watch.memory.stage):
                return False
            if watch.active:
                if watch.memory.stalled_at and not self.watch.memory.stalled_at:
                    await listener.stalled(watch)
                listener.progressed(self.watch, watch)
            elif not await listener.concluded(self.watch, watch):
                continue
            self.watch = watch
            return True

    def _until_deadline(self) -> float:
        return math.inf if self._deadline is None else self._deadline - self._clock.now()

    def _cut_off_time(self) -> float | None:
        if self._deadline is None:
            return None
        cut_off = self._loop.time() + self._until_deadline() + GRACE
        if self._late_since is None:
            return cut_off
        if isinstance(self._probe.definition.target, CommandSpec | ToolSpec):
            return None  # it may have to wait for its turn first, and then its own time limit ends it
        # A late poll has its whole time; the margin lets its own time limit be the one that ends it.
        return max(cut_off, self._late_since + self._probe.definition.poll_timeout + 0.1)

    def _staggered_start(self, position: int) -> float:
        group = _FILE_STAGGER_GROUP if self._probe.definition.kind == "file" else _STAGGER_GROUP
        turn, beat = self._loop.time() + position * _STAGGER % self.watch.every, group * _STAGGER
        return turn if position < _UNGROUPED else math.ceil(turn / beat) * beat

    def _on_shared_beat(self, due: float) -> float:
        """A fleet's members begin one by one, and would each wake the process for ever after."""
        beat = _FILE_BEAT if self._probe.definition.kind == "file" else _STAGGER_GROUP * _STAGGER
        return round(due / beat) * beat if self.watch.every >= 2 * beat else due

    def _interval_left(self) -> float:
        """A change of runner must not hurry the next poll, which would use up `max_polls` early."""
        since_last = self._clock.now() - (self.watch.memory.polled_at or -math.inf)
        return self.watch.every - since_last if 0 <= since_last < self.watch.every else 0

    def _retry_after_left(self) -> float:
        """The seconds left of a Retry-After."""
        memory = self.watch.memory
        if memory.not_before is None or memory.polled_at is None:
            return 0
        return max(memory.not_before - max(self._clock.now(), memory.polled_at), 0)
