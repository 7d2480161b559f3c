"""The changes of one transaction: the watches that it has read and changed, and the deliveries that it has made."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

from watchtui._core.definitions.add_context import AddContext
from watchtui._core.membership import GroupCounts, Role, Rollback
from watchtui._core.phases import GIVEN_UP, TRANSITIONS, Phase
from watchtui._core.verdicts.groups.policy import will_fail
from watchtui._core.verdicts.outbox import Delivery
from watchtui._core.watch import State, Watch, copy_with, with_members

_NOTHING = GroupCounts()


class WatchChange(NamedTuple):
    """A watch as it was stored, and as it is to be stored."""

    before: Watch
    after: Watch


class Watches(Protocol):
    """Where watches are kept, as one transaction sees it. No watch that it gives has its `members`."""

    # The watches outlive this process, and have ids that a user can type.
    stored: bool

    async def get(self, watch_id: int) -> Watch:
        """Raises UnknownWatch."""

    async def member(self, group_id: int, position: int) -> Watch: ...

    async def subtree(self, watch_id: int) -> Sequence[Watch]:
        """The watch and all below it, in the order of their ids."""

    async def waiting_for(self, watch_id: int) -> Sequence[Watch]:
        """The active watches whose `after` is this one."""

    async def waiting_for_baseline(self, step_ids: Collection[int]) -> Sequence[Watch]:
        """The active watches whose `baseline_due` is one of these."""

    async def keys(self, watch_id: int) -> tuple[Mapping[str, Any], AddContext]:
        """Its definition as it is kept, with tokens in place of typed secrets."""

    async def save(self, changes: Sequence[WatchChange], deliveries: Sequence[Delivery]) -> None: ...


class UnitOfWork:
    """Reads each watch once, and keeps every group's counts in step with its members."""

    def __init__(self, watches: Watches, now: float) -> None:
        self.watches = watches
        self.now = now
        self.deliveries: list[Delivery] = []
        # The watches for which something may follow from the changes so far, as an ordered set.
        self.unsettled: dict[int, None] = {}
        self._current: dict[int, Watch] = {}
        self._stored: dict[int, Watch] = {}
        self._by_position: dict[tuple[int | None, int], int] = {}
        self._subtrees: dict[int, list[int]] = {}

    async def get(self, watch_id: int | None) -> Watch:
        assert watch_id is not None
        return self._current.get(watch_id) or self.known(await self.watches.get(watch_id))

    async def linked(self, watch: Watch, link: int | None) -> Watch | None:
        return None if link is None else await self.get(id_of(watch) + link)

    async def member(self, group: Watch, position: int) -> Watch:
        if known := self._by_position.get((group.id, position)):
            return self._current[known]
        return self.known(await self.watches.member(id_of(group), position))

    async def subtree(self, watch: Watch) -> list[Watch]:
        """The watch and all below it as they are now, each group before its members."""
        if not watch.is_group:
            return [await self.get(watch.id)]
        if (watch_id := id_of(watch)) not in self._subtrees:
            self._subtrees[watch_id] = [id_of(self.known(each)) for each in await self.watches.subtree(watch_id)]
        return [self._current[each] for each in self._subtrees[watch_id]]

    async def tree(self, watch: Watch) -> Watch:
        """The watch as it is now, with all its members."""
        return with_members(await self.subtree(watch))[0]

    async def shown_tree(self, watch: Watch) -> Watch:
        """With the members that a person is shown."""
        return with_members([each for each in await self.subtree(watch) if each.is_shown or each.id == watch.id])[0]

    async def groups_above(self, watch: Watch) -> list[Watch]:
        """From its own group out to the outermost."""
        groups = []
        while watch.parent is not None:
            groups.append(watch := await self.get(watch.parent))
        return groups

    def known(self, stored: Watch) -> Watch:
        """A watch that was just read, as it is now."""
        if (watch_id := id_of(stored)) not in self._current:
            self._current[watch_id] = self._stored[watch_id] = stored
            self._by_position[stored.parent, stored.position] = watch_id
        return self._current[watch_id]

    async def update(self, watch: Watch, **changes: Any) -> Watch:
        """Change these fields of the watch as it is now, which may differ from the copy that is given."""
        return await self.put(copy_with(await self.get(watch.id), **changes))

    async def put(self, watch: Watch) -> Watch:
        watch_id = id_of(watch)
        before = await self.get(watch_id)
        if watch.phase is not before.phase and watch.phase not in TRANSITIONS[before.phase]:
            raise ValueError(f"watch {watch_id} can't go from {before.phase} to {watch.phase}")
        self._current[watch_id] = watch
        if watch.phase is not before.phase:
            self.unsettled[watch_id] = None
        if watch.parent is not None:
            group = await self.get(watch.parent)
            if (old := share_of(before, group)) != (new := share_of(watch, group)):
                counts = (count + now - was for count, was, now in zip(group.counts, old, new, strict=True))
                await self.put(copy_with(group, counts=GroupCounts(*counts)))
                self.unsettled[watch.parent] = None
        return watch

    def deliver(self, watch: Watch, deliveries: Sequence[Delivery]) -> None:
        self.deliveries += [replace(each, watch_id=watch.id) for each in deliveries]

    async def save(self) -> None:
        changes = [
            WatchChange(before, after)
            for watch_id, after in self._current.items()
            if after is not (before := self._stored[watch_id])
        ]
        if changes or self.deliveries:
            await self.watches.save(changes, self.deliveries)


def id_of(watch: Watch) -> int:
    assert watch.id is not None
    return watch.id


def is_step(member: Watch, group: Watch) -> bool:
    """It is none of the group's own `undo` and `cleanup` steps."""
    return group.policy is not None and member.position < group.policy.size


def is_counted(member: Watch, group: Watch) -> bool:
    return is_step(member, group) and member.role not in (Role.BETWEEN, Role.SERVER)


def share_of(member: Watch, group: Watch) -> GroupCounts:
    """What a member adds to its group's counts."""
    if member.phase is Phase.QUEUED:
        return _NOTHING
    counted, decided = is_counted(member, group), not (member.active or member.skipped)
    not_held = decided and member.state is not State.DONE
    serves = member.role is Role.SERVER and member.phase is Phase.RUNNING
    return GroupCounts(
        held=counted and decided and not not_held,
        not_held=counted and not_held,
        skipped=counted and member.skipped,
        under_way=(member.active and not serves) or member.phase is Phase.UNDOING,
        outlived=member.phase in GIVEN_UP,
        vetoes=is_step(member, group) and not_held and (not counted or member.rollback is Rollback.FAILED),
        questions=member.counts.questions + (member.phase is Phase.ASKING),
        failing=counted and member.active and not member.skipped and _is_failing(member),
    )


def _is_failing(member: Watch) -> bool:
    if member.unwinding:
        return member.unwinding.state != State.DONE or member.unwinding.cleanup_failed
    return member.policy is not None and member.begun and will_fail(member.policy, member.counts)


def recounted(group: Watch) -> Watch:
    """A group that is given with its members, with the counts that follow from them."""
    shares = [share_of(member, group) for member in group.members]
    return copy_with(group, counts=GroupCounts(*map(sum, zip(*shares, strict=True))))
