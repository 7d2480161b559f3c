"""Every watch's summary, and the order that they are listed in. A change costs in step with its own size."""

import math
from bisect import bisect_left, insort
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

from watchtui._core.watch import State
from watchtui._store.rows import Summary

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


class Board:
    """The summaries of all watches, indexed by their row in the sorted and filtered list."""

    def __init__(self) -> None:
        self.watches: dict[int, Summary] = {}
        self.active: dict[int, Summary] = {}
        self.unseen: dict[int, Summary] = {}
        self.order = "state"
        self.reversed = False
        self.filter = ""
        self._words: list[str] = []
        self._sort_keys: list[_SortKey] = []

    def __len__(self) -> int:
        """How many are listed."""
        return len(self._sort_keys)

    def __getitem__(self, row: int) -> Summary:
        return self.watches[self._sort_keys[-1 - row if self.reversed else row][-1]]

    def __iter__(self) -> Iterator[Summary]:
        return (self[row] for row in range(len(self)))

    def row_of(self, watch_id: int) -> int | None:
        watch = self.watches.get(watch_id)
        if watch is None or not self._passes(watch):
            return None
        row = bisect_left(self._sort_keys, ORDERS[self.order](watch))
        return len(self) - 1 - row if self.reversed else row

    def update(self, changed: Collection[Summary]) -> None:
        many = len(changed) > _RESORT_ABOVE
        for watch in sorted(changed):
            if not many:
                self._move(self.watches.get(watch.id), watch)
            self.watches[watch.id] = watch
            for group, belongs in ((self.active, watch.state is State.ACTIVE), (self.unseen, watch.unseen)):
                if belongs:
                    group[watch.id] = watch
                else:
                    group.pop(watch.id, None)
        if many:
            self._arrange()

    def remove(self, watch_ids: Iterable[int]) -> None:
        for watch_id in watch_ids:
            self._move(self.watches.pop(watch_id), None)
            self.active.pop(watch_id, None)
            self.unseen.pop(watch_id, None)

    def sort_by(self, order: str) -> None:
        self.order, self.reversed = order, False
        self._arrange()

    def filter_by(self, text: str) -> None:
        """List only the watches that have each word in their id, state, name or target."""
        narrower = text.startswith(self.filter)
        self.filter, self._words = text, text.casefold().split()
        if narrower:
            self._sort_keys = [key for key in self._sort_keys if self._passes(self.watches[key[-1]])]
        else:
            self._arrange()

    def _arrange(self) -> None:
        self._sort_keys = sorted(map(ORDERS[self.order], filter(self._passes, self.watches.values())))

    def _move(self, old: Summary | None, new: Summary | None) -> None:
        before, after = (ORDERS[self.order](each) if each and self._passes(each) else None for each in (old, new))
        if before != after:
            if before:
                del self._sort_keys[bisect_left(self._sort_keys, before)]
            if after:
                insort(self._sort_keys, after)

    def _passes(self, watch: Summary) -> bool:
        if not self._words:
            return True
        text = f"{watch.id} {watch.state} {watch.name} {watch.target}".casefold()
        return all(map(text.__contains__, self._words))
