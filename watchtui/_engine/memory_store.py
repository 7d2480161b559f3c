"""The store of a `wait`. It lasts as long as its process, and spares that the start of SQLite."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from watchtui._core.definitions.add_context import AddContext
from watchtui._core.definitions.stored import StoredDefinition
from watchtui._core.errors import UnknownWatch
from watchtui._core.phases import GIVEN_UP
from watchtui._core.verdicts.groups.polling import with_progress
from watchtui._core.verdicts.groups.timers import PollControl, control_of, wake_at
from watchtui._core.verdicts.groups.unit_of_work import WatchChange, Watches, id_of
from watchtui._core.verdicts.groups.wording import PATH_SEPARATOR
from watchtui._core.verdicts.outbox import Delivery, Status, failure_messages, has_failed
from watchtui._core.watch import Watch, copy_with


class MemoryStore:
    """A `Store`, and also the `Watches` of its own transactions: nothing is written until a unit of work is saved."""

    stored = False

    def __init__(self, now: Callable[[], float], on_change: Callable[[Watch], None] = lambda watch: None) -> None:
        """`on_change` is given each watch that a poll or a transaction has changed, without its members."""
        self.next_wake = math.inf
        self.deliveries: list[Delivery] = []
        self._now, self._on_change = now, on_change
        self._watches: dict[int, Watch] = {}
        self._definitions: dict[int, StoredDefinition] = {}
        self._members: dict[int, list[int]] = {}
        self._wakes: dict[int, float] = {}
        # By the id of a step, the watches whose baseline was due before it.
        self._baselines: dict[int | None, list[int]] = {}
        self._new_controls: dict[int, PollControl | None] | None = None
        self._turn = asyncio.Lock()

    def __len__(self) -> int:
        return len(self._watches)

    def insert(self, tree: Watch, definitions: Sequence[StoredDefinition]) -> None:
        """A queued watch whose ids follow on from those that are here. `definitions` are in the order of `walk`."""
        for watch, definition in zip(tree.walk(), definitions, strict=True):
            self._watches[id_of(watch)] = copy_with(watch, members=())
            self._definitions[id_of(watch)] = definition
            self._members[id_of(watch)] = [id_of(member) for member in watch.members]
            self._baselines.setdefault(watch.baseline_due, []).append(id_of(watch))

    def tree(self, watch_id: int) -> Watch:
        """The watch with the members that a person is shown."""
        members = (self.tree(each) for each in self._members[watch_id] if self._watches[each].is_shown)
        return copy_with(watch, members=tuple(members)) if (watch := self._watches[watch_id]).is_group else watch

    def path_to(self, watch: Watch) -> str:
        """The names that lead from its outermost group to it. Empty for a watch that is in none."""
        names = []
        while watch.parent is not None:
            group = self._watches[watch.parent]
            names += [] if group.policy and group.policy.wraps and not watch.role.unwinds else [watch.name]
            watch = group
        return PATH_SEPARATOR.join(reversed(names))

    # The `Store`.

    @asynccontextmanager
    async def transaction(self, *, durable: bool = True) -> AsyncIterator[Watches]:
        async with self._turn:
            yield self

    def new_controls(self) -> Mapping[int, PollControl | None] | None:
        controls, self._new_controls = self._new_controls, None
        if controls is not None:
            self.next_wake = min(self._wakes.values(), default=math.inf)
        return controls

    async def load(self, watch_id: int) -> tuple[Watch, StoredDefinition]:
        return await self.get(watch_id), self._definitions[watch_id]

    async def waking(self, now: float) -> Sequence[int]:
        return sorted(watch_id for watch_id, moment in self._wakes.items() if moment <= now)

    def note_progress(self, before: Watch, watch: Watch, *, asked_for: bool = False) -> None:
        if (kept := self._watches[id_of(watch)]).active and kept.version == watch.version:
            kept = self._watches[id_of(watch)] = with_progress(kept, watch)
            self._on_change(kept)

    async def baselines_due(self, watch: Watch) -> Sequence[int]:
        steps = [id_of(watch)]
        while (parent := self._watches[steps[-1]].parent) is not None:
            steps.append(parent)
        return [id_of(each) for each in await self.waiting_for_baseline(steps)]

    async def pending_deliveries(self) -> Sequence[Delivery]:
        return [each for each in self.deliveries if each.status is Status.PENDING]

    async def with_given_up_jobs(self, watch_ids: Collection[int]) -> Collection[int]:
        return {watch_id for watch_id in watch_ids if self._watches[watch_id].phase in GIVEN_UP}

    async def claim(self, action: Delivery) -> bool:
        assert action.id is not None
        if claimed := self.deliveries[action.id - 1] == action:
            self.deliveries[action.id - 1] = replace(action, status=Status.RUNNING)
        return claimed

    async def settle(self, delivery: Delivery, status: Status, outcome: str, due_at: float = 0) -> None:
        assert delivery.id is not None
        attempts, due_at = delivery.attempts + 1, due_at or delivery.due_at
        settled = replace(delivery, status=status, outcome=outcome, attempts=attempts, due_at=due_at)
        self.deliveries[delivery.id - 1] = settled
        if has_failed(settled):
            self._queue(failure_messages(settled, self._now()))

    # The `Watches`.

    async def get(self, watch_id: int) -> Watch:
        if watch_id not in self._watches:
            raise UnknownWatch(watch_id)
        return self._watches[watch_id]

    async def member(self, group_id: int, position: int) -> Watch:
        return self._watches[self._members[group_id][position]]

    async def subtree(self, watch_id: int) -> Sequence[Watch]:
        return list(self._below(watch_id))

    async def waiting_for(self, watch_id: int) -> Sequence[Watch]:
        return ()

    async def waiting_for_baseline(self, step_ids: Collection[int]) -> Sequence[Watch]:
        found = ((step, self._watches[each]) for step in step_ids for each in self._baselines.get(step, ()))
        return [watch for step, watch in found if watch.active and watch.baseline_due == step]

    async def keys(self, watch_id: int) -> tuple[Mapping[str, Any], AddContext]:
        return self._definitions[watch_id].keys, self._definitions[watch_id].add_context

    async def save(self, changes: Sequence[WatchChange], deliveries: Sequence[Delivery]) -> None:
        controls = self._new_controls = self._new_controls or {}
        for before, watch in changes:
            self._watches[watch_id := id_of(watch)] = watch
            if (control := control_of(watch)) != control_of(before):
                controls[watch_id] = control
            if watch.baseline_due != before.baseline_due:
                self._baselines.setdefault(watch.baseline_due, []).append(watch_id)
            self._wakes.pop(watch_id, None)
            if (moment := wake_at(watch)) is not None:
                self._wakes[watch_id] = moment
        self._queue(deliveries)
        for watch in sorted((change.after for change in changes), key=id_of):
            self._on_change(watch)

    def _queue(self, deliveries: Sequence[Delivery]) -> None:
        for each in deliveries:
            self.deliveries.append(replace(each, id=len(self.deliveries) + 1))

    def _below(self, watch_id: int) -> Iterator[Watch]:
        yield self._watches[watch_id]
        for member_id in self._members[watch_id]:
            yield from self._below(member_id)
