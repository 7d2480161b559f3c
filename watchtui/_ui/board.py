"""Every watch's summary, and the order that they are listed in. A change costs in step with its own group's size."""

import math
from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar, cast

from watchtui._core.phases import Phase
from watchtui._core.watch import State
from watchtui._store.summaries import Summary

T = TypeVar("T")
# Ends with the watch's id, so no two are equal.
_SortKey = tuple[Any, ...]

ORDERS: dict[str, Callable[[Summary], _SortKey]] = {
    # The active ones as they were added, then the latest ending first.
    "state": lambda watch: (0, watch.id) if watch.seq is None else (1, -watch.seq, watch.id),
    "name": lambda watch: (watch.name.casefold(), watch.id),
    "target": lambda watch: (watch.target.casefold(), watch.id),
    "polls": lambda watch: (watch.polls, watch.id),
    "left": lambda watch: (watch.seq is not None, watch.deadline or math.inf, watch.id),
    "id": lambda watch: (watch.id,),
}
_RESORT_ABOVE = 500
_WORST_FIRST = (
    *("failed", "errored", "timed_out", "approval", "unwinding", "active"),
    *("paused", "queued", "cancelled", "not run", "done"),
)
_RANKS = {status: rank for rank, status in enumerate(_WORST_FIRST)}


class _OpenGroup(NamedTuple):
    """An outermost group that is listed with rows below it."""

    row: int
    # Its place among the outermost watches alone.
    place: int
    below: list[int]


class Board:
    """The summaries of all watches, indexed by their row in the sorted and filtered list."""

    def __init__(self) -> None:
        self.watches: dict[int, Summary] = {}
        # These three hold no members.
        self.outermost: dict[int, Summary] = {}
        self.active: dict[int, Summary] = {}
        self.unseen: dict[int, Summary] = {}
        # These hold members too: the open questions, the jobs that still run after their verdicts, and the paused.
        self.questions: dict[int, Summary] = {}
        self.followed: dict[int, Summary] = {}
        self.paused: dict[int, Summary] = {}
        self.order = "state"
        self.filter = ""
        self._reversed = False
        self._words: list[str] = []
        self._member_ids: dict[int, list[int]] = {}
        # What `members` and `derived` have returned, until one of the members changes.
        self._members: dict[int, list[Summary]] = {}
        self._derived: dict[int, dict[Callable[..., Any], Any]] = {}
        self._unfolded: set[int] = set()
        # By the id of a run, the retry or rollback that goes on from it.
        self._next_run: dict[int, int] = {}
        # Of the outermost watches that are listed: their keys in order and by id, and the rows below the open ones.
        self._sort_keys: list[_SortKey] = []
        self._key_of: dict[int, _SortKey] = {}
        self._below: dict[int, list[int]] = {}
        self._open_groups: list[_OpenGroup] = []

    def __len__(self) -> int:
        """How many rows there are."""
        return self._row_at(len(self._sort_keys))

    def __getitem__(self, row: int) -> Summary:
        place = row
        if before := bisect_left(self._open_groups, row, key=lambda group: group.row):
            group = self._open_groups[before - 1]
            if row - group.row <= len(group.below):
                return self.watches[group.below[row - group.row - 1]]
            place = group.place + row - group.row - len(group.below)
        return self.watches[self._sort_keys[-1 - place if self._reversed else place][-1]]

    def __iter__(self) -> Iterator[Summary]:
        return (self[row] for row in range(len(self)))

    @property
    def outermost_listed(self) -> int:
        return len(self._sort_keys)

    @property
    def reversed(self) -> bool:
        return self._reversed

    @reversed.setter
    def reversed(self, value: bool) -> None:
        self._reversed = value
        self._place_open_groups()

    def row_of(self, watch_id: int) -> int | None:
        watch = self.watches.get(watch_id)
        if watch is None or (top := watch.root or watch_id) not in self._key_of:
            return None
        row, below = self._row_at(self._place_of(top)), self._below.get(top, [])
        return row if top == watch_id else row + 1 + below.index(watch_id) if watch_id in below else None

    def members(self, group_id: int) -> Sequence[Summary]:
        """Steps come in their order, and other members with trouble first. `undo` and `cleanup` steps come last."""
        if group_id not in self._members:
            members = [self.watches[member_id] for member_id in self._member_ids.get(group_id, ())]
            policy = self.watches[group_id].policy
            size = policy.size if policy else 0
            if policy and not (policy.in_order or policy.wraps):
                members[:size] = sorted(members[:size], key=_trouble_first)
            self._members[group_id] = members
        return self._members[group_id]

    def steps(self, group: Summary) -> Sequence[Summary]:
        """Its members, less its `undo` and `cleanup` steps."""
        return self.members(group.id)[: group.policy.size] if group.policy else ()

    def derived(self, make: Callable[..., T], group: Summary, *more: object) -> T:
        """`make(group, board, *more)`, worked out once for as long as no member changes. `more` must not vary."""
        known = self._derived.setdefault(group.id, {})
        if make not in known:
            known[make] = make(group, self, *more)
        return cast(T, known[make])

    def next_run(self, watch: Summary) -> Summary | None:
        """The retry or rollback that goes on from it."""
        return self.watches.get(self._next_run.get(watch.id, 0))

    def newest_run(self, watch: Summary) -> Summary:
        """Its outermost group, or the last of the retries and rollbacks that go on from that."""
        watch = self.watches.get(watch.root or watch.id, watch)
        while later := self.next_run(watch):
            watch = later
        return watch

    def jobs_left_by(self, watch: Summary) -> list[Summary]:
        """Its own job and its members', as far as they still run after their verdicts."""
        return [job for job in self.followed.values() if watch.id in self.ids_above(job)]

    def groups_above(self, watch: Summary) -> list[Summary]:
        """The nearest comes first."""
        group = self.watches.get(watch.parent or 0)
        return [group, *self.groups_above(group)] if group else []

    def ids_above(self, watch: Summary) -> set[int]:
        """Its own and its groups'."""
        return {watch.id, *(group.id for group in self.groups_above(watch))}

    def is_found(self, watch: Summary) -> bool:
        """False for a group that is listed only because the filter has found a member of it."""
        words = self._words
        for group in reversed(self.groups_above(watch)):
            words = _words_for_members(group, words)
        return _matches(watch, words)

    def found(self) -> Iterator[Summary]:
        return filter(self.is_found, self)

    def is_open(self, group: Summary) -> bool:
        return group.is_group and (group.id in self._unfolded or not self.is_found(group))

    def set_unfolded(self, group: Summary, unfolded: bool) -> None:
        (self._unfolded.add if unfolded else self._unfolded.discard)(group.id)
        self._relist([group.root or group.id])

    def unfold_to_fill(self, rows: int) -> None:
        """Open the active groups, as far as the list then has no more than so many rows."""
        for group in [watch for watch in self.active.values() if watch.is_group]:
            if len(self) + len(self._member_ids.get(group.id, ())) <= rows:
                self.set_unfolded(group, True)

    def update(self, changed: Collection[Summary]) -> None:
        for watch in sorted(changed, key=lambda watch: watch.id):
            if watch.parent is not None and watch.id not in self.watches:
                self._member_ids.setdefault(watch.parent, []).append(watch.id)
            self._keep(watch)
        # A group's summary is a new object once a member has changed, so that whatever was made from it is made again.
        for parent in {watch.parent for watch in changed if watch.parent} & self.watches.keys():
            for group in (self.watches[parent], *self.groups_above(self.watches[parent])):
                self._keep(group._replace())
        self._relist({watch.root or watch.id for watch in changed})

    def remove(self, watch_ids: Collection[int]) -> None:
        """A group is removed together with all its members."""
        for watch_id in watch_ids:
            summaries = (
                self.watches,
                self.outermost,
                self.active,
                self.unseen,
                self.questions,
                self.followed,
                self.paused,
            )
            for index in (*summaries, self._member_ids, self._members, self._derived, self._next_run):
                index.pop(watch_id, None)
        self._unfolded.difference_update(watch_ids)
        self._relist(watch_ids)

    def sort_by(self, order: str) -> None:
        self.order, self._reversed = order, False
        self._relist(list(self._key_of), afresh=True)

    def filter_by(self, text: str) -> None:
        """List only the watches that have each word in their id, state, name or target, or in their group's name."""
        narrower = text.startswith(self.filter)
        self.filter, self._words = text, text.casefold().split()
        self._relist(list(self._key_of if narrower else self.outermost), afresh=True)

    def _keep(self, watch: Summary) -> None:
        self.watches[watch.id] = watch
        self._derived.pop(watch.id, None)
        indexes = [(self.questions, watch.phase is Phase.ASKING), (self.followed, watch.is_followed)]
        indexes.append((self.paused, watch.paused_at is not None and watch.active))
        if watch.parent is not None:
            self._members.pop(watch.parent, None)
        else:
            indexes += (self.outermost, True), (self.active, watch.active), (self.unseen, watch.unseen)
            earlier = self.watches.get(watch.retry_of or watch.rollback_of or 0)
            if earlier and self._next_run.get(earlier.id) != watch.id:
                self._next_run[earlier.id] = watch.id
                self._keep(earlier._replace())
        for index, belongs in indexes:
            if belongs:
                index[watch.id] = watch
            else:
                index.pop(watch.id, None)

    def _relist(self, watch_ids: Collection[int], *, afresh: bool = False) -> None:
        """Work out again whether, and where, these outermost watches are listed."""
        afresh = afresh or len(watch_ids) > _RESORT_ABOVE
        for watch_id in watch_ids:
            before, watch = self._key_of.pop(watch_id, None), self.outermost.get(watch_id)
            self._below.pop(watch_id, None)
            if watch and (rows := self._rows_for(watch, self._words)):
                self._key_of[watch_id] = ORDERS[self.order](watch)
                if below := rows[1:]:
                    self._below[watch_id] = below
            if not afresh and before != (after := self._key_of.get(watch_id)):
                if before:
                    del self._sort_keys[bisect_left(self._sort_keys, before)]
                if after:
                    insort(self._sort_keys, after)
        if afresh:
            self._sort_keys = sorted(self._key_of.values())
        self._place_open_groups()

    def _rows_for(self, watch: Summary, words: Sequence[str]) -> list[int]:
        """Its id and those listed below it, or nothing if the filter finds neither it nor any of its members."""
        matches = _matches(watch, words)
        if not watch.is_group or (matches and watch.id not in self._unfolded):
            return [watch.id] if matches else []
        words = _words_for_members(watch, words)
        below = [row for member in self.members(watch.id) for row in self._rows_for(member, words)]
        return [watch.id, *below] if matches or below else []

    def _place_open_groups(self) -> None:
        self._open_groups, rows_added = [], 0
        for place, below in sorted((self._place_of(group_id), below) for group_id, below in self._below.items()):
            self._open_groups.append(_OpenGroup(place + rows_added, place, below))
            rows_added += len(below)

    def _place_of(self, watch_id: int) -> int:
        place = bisect_left(self._sort_keys, self._key_of[watch_id])
        return len(self._sort_keys) - 1 - place if self._reversed else place

    def _row_at(self, place: int) -> int:
        if before := bisect_right(self._open_groups, place - 1, key=lambda group: group.place):
            group = self._open_groups[before - 1]
            return group.row + len(group.below) + place - group.place
        return place


def _trouble_first(member: Summary) -> tuple[int, bool, int]:
    if member.phase is Phase.QUEUED and member.paused_at is None:  # most of a large release are queued, or done
        return _RANKS["queued"], True, member.id
    if member.state is State.DONE and not member.skipped:
        return _RANKS["done"], True, member.id
    in_trouble = member.active and bool(member.error or member.stalled or (member.is_group and member.counts.not_held))
    return _RANKS.get(member.state if member.went_badly else member.status, len(_RANKS)), not in_trouble, member.id


def _matches(watch: Summary, words: Sequence[str]) -> bool:
    if not words:
        return True
    text = f"{watch.id} {watch.state} {watch.status} {watch.name} {watch.target}".casefold()
    return all(map(text.__contains__, words))


def _words_for_members(group: Summary, words: Sequence[str]) -> list[str]:
    """All the members of a group that matches are listed. Otherwise its name may supply some of the words."""
    return [] if _matches(group, words) else [word for word in words if word not in group.name.casefold()]
