"""One stored watch in a runner's care: loaded, polled, and its verdict written."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from watchtui._control.admission import redefine
from watchtui._core.definition import Definition
from watchtui._core.lifecycle import abandon
from watchtui._core.masking import Hidden, Mask
from watchtui._core.outbox import Delivery, deliveries
from watchtui._core.watch import Watch
from watchtui._runner.poller import Poller
from watchtui._runner.probe import Probe
from watchtui._runner.shift import LOST_SURROUNDINGS, Shift
from watchtui._store import queries, results
from watchtui._store.format import StoreError, UnusableStore
from watchtui._store.rows import Bound, StoredDefinition


class Duty:
    def __init__(
        self,
        shift: Shift,
        watch_id: int,
        bound: Bound,
        place: int,
        heed_orders: Callable[..., Awaitable[None]],
        on_verdict: Callable[[], None],
    ) -> None:
        self._shift = shift
        self._bound = bound
        self._heed_orders = heed_orders
        self._on_verdict = on_verdict
        self._poller: Poller | None = None
        self._stored: StoredDefinition | None = None
        self._definition: Definition | None = None
        self._concluding = self._dismissed = False
        self.task = asyncio.create_task(self._run(watch_id, place))

    def rebound(self, bound: Bound) -> None:
        if self._poller:
            self._poller.rebound(bound.deadline, bound.max_polls)
            if bound.nudges != self._bound.nudges:
                self._poller.poll_now()
        self._bound = bound

    def dismiss(self) -> None:
        """Stop, though not in the middle of writing a verdict."""
        if not (self._dismissed or self._concluding):
            self.task.cancel()
        self._dismissed = True

    async def _run(self, watch_id: int, place: int) -> None:
        database, persist = self._shift.database, self._shift.trouble.persist
        try:
            watch = await persist(lambda: queries.watch(database, watch_id))
            self._stored = await persist(lambda: queries.definition(database, watch_id))
        except queries.UnknownWatch:
            return
        if watch.active and (problem := await self._poll(watch, self._stored, place)):
            watch = self._poller.watch if self._poller else watch
            while watch.active:
                watch = replace(watch, deadline=self._bound.deadline, max_polls=self._bound.max_polls)
                if await self.concluded(watch, abandon(watch, problem, time.time())):
                    return

    async def _poll(self, watch: Watch, stored: StoredDefinition, place: int) -> str | None:
        """Returns why the watch can't be polled, if it can't. A bug here must end this watch and no other."""
        shift = self._shift
        secrets = await shift.secrets(stored.surroundings)
        try:
            self._definition = redefine(
                stored.keys, stored.supplement, Hidden(secrets.surroundings.hidden if secrets else {})
            )
            if secrets is None:
                return LOST_SURROUNDINGS
            probe = Probe(self._definition, watch.memory.cursor, secrets, shift.home, shift.config)
            self._poller = Poller(probe, watch, shift.clock, place)
            self.rebound(self._bound)
            await self._poller.run(self)
        except UnusableStore:
            raise
        except Exception as error:
            return shift.trouble.bug(error, secrets.mask if secrets else Mask())
        return None

    async def before_poll(self) -> None:
        with suppress(StoreError):  # polling goes on, so that no verdict is missed
            await self._heed_orders()
        if self._dismissed:
            raise asyncio.CancelledError

    def progressed(self, before: Watch, watch: Watch) -> None:
        self._shift.journal.note(before, watch)

    async def concluded(self, before: Watch, watch: Watch) -> bool:
        shift, due = self._shift, self._deliveries(watch)
        self._concluding = True
        written = await shift.trouble.persist(
            lambda: results.save_verdict(shift.database, watch, due, shift.journal.changes_with(before, watch))
        )
        if written:
            self._on_verdict()
            return True
        await shift.trouble.persist(lambda: self._heed_orders(force=True))
        self._concluding = False
        if self._dismissed:
            raise asyncio.CancelledError
        return False

    def _deliveries(self, watch: Watch) -> list[Delivery]:
        if not (self._definition and self._stored):
            return []
        return deliveries(self._definition, {**self._stored.supplement.preset, **self._stored.keys}, watch)
