"""The active watches, each with its poller, kept in step with the database."""

import asyncio
from collections.abc import Callable
from functools import partial

from watchtui._runner.duty import Duty
from watchtui._runner.shift import Shift
from watchtui._store.format import UnusableStore
from watchtui._store.glance import Bound


class Roster:
    def __init__(self, shift: Shift, on_verdict: Callable[[], None]) -> None:
        self._shift = shift
        self._on_verdict = on_verdict
        self._duties: dict[int, Duty] = {}
        self._orders = -1
        self._stopping = False
        # What a duty found that leaves the database beyond use.
        self.fatal: UnusableStore | None = None

    def __len__(self) -> int:
        return len(self._duties)

    def heed_orders(self) -> None:
        """Catch up with what other processes have added, cancelled or extended. It costs little if there is nothing."""
        pulse = self._shift.pulse
        counters = pulse.read()
        if counters and counters.orders != self._orders and (bounds := pulse.bounds()) is not None:
            self._orders = counters.orders
            self._follow(bounds)

    def _follow(self, bounds: dict[int, Bound]) -> None:
        for watch_id in self._duties.keys() - bounds.keys():
            self._duties[watch_id].dismiss()
        for watch_id in self._duties.keys() & bounds.keys():
            self._duties[watch_id].rebound(bounds[watch_id])
        for place, watch_id in enumerate([] if self._stopping else sorted(bounds.keys() - self._duties.keys())):
            self._duties[watch_id] = duty = Duty(
                self._shift, watch_id, bounds[watch_id], place, self.heed_orders, self._on_verdict
            )
            duty.task.add_done_callback(partial(self._leave, watch_id))

    def _leave(self, watch_id: int, task: asyncio.Task[None]) -> None:
        del self._duties[watch_id]
        error = None if task.cancelled() else task.exception()
        if isinstance(error, UnusableStore):
            self.fatal = error
        elif error:
            self._shift.trouble.log(f"watch {watch_id} was put down for now: {type(error).__name__}")
            asyncio.get_running_loop().call_later(5, self._forget_orders)

    def _forget_orders(self) -> None:
        self._orders = -1

    async def stop(self) -> None:
        """Stop polling. A verdict that has been observed is written first, however long that takes."""
        self._stopping = True
        for duty in self._duties.values():
            duty.dismiss()
        await asyncio.gather(*(duty.task for duty in self._duties.values()), return_exceptions=True)
