"""What the engine asks of the place where watches are kept. `MemoryStore` and `DatabaseStore` supply it."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol, TypeVar

from watchtui._core.definitions.stored import StoredDefinition
from watchtui._core.verdicts.groups.timers import PollControl
from watchtui._core.verdicts.groups.unit_of_work import UnitOfWork, Watches
from watchtui._core.verdicts.outbox import Delivery, Status
from watchtui._core.watch import Watch

T = TypeVar("T")


class Apply(Protocol):
    """`Engine.apply`: carry out an order in one transaction of the store."""

    async def __call__(self, order: Callable[[UnitOfWork], Awaitable[T]], *, durable: bool = True) -> T: ...


class Store(Protocol):
    """Watches, their definitions, and the outbox."""

    # The earliest `wake_at` of any watch, as of the last call of `new_controls`. Infinity if there is none.
    next_wake: float

    def transaction(self, *, durable: bool = True) -> AbstractAsyncContextManager[Watches]:
        """All or nothing, and one at a time. A `durable` one survives a power cut."""

    def new_controls(self) -> Mapping[int, PollControl | None] | None:
        """Those that have changed since the last call. None, and at little cost, if nothing concerns the engine."""

    async def load(self, watch_id: int) -> tuple[Watch, StoredDefinition]:
        """Without its members. Raises UnknownWatch."""

    async def waking(self, now: float) -> Sequence[int]:
        """The watches whose `wake_at` has come, in the order of their ids."""

    async def baselines_due(self, watch: Watch) -> Sequence[int]:
        """The watches whose baseline is due before this one starts, or before a group around it does."""

    def note_progress(self, before: Watch, watch: Watch, *, asked_for: bool = False) -> None:
        """Keep a poll that ended nothing, soon. One that a user has `asked_for` is shown at once, whatever it found."""

    async def pending_deliveries(self) -> Sequence[Delivery]: ...

    async def with_given_up_jobs(self, watch_ids: Collection[int]) -> Collection[int]:
        """Those of these watches beside which no action may begin."""

    async def claim(self, action: Delivery) -> bool:
        """True for the one caller that may run the action."""

    async def settle(self, delivery: Delivery, status: Status, outcome: str, due_at: float = 0) -> None:
        """Keep an attempt's outcome. An action that has failed is reported, in the same transaction."""
