"""Following one watch and its members, for a screen that shows them every second."""

import asyncio
from bisect import insort
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

from watchtui._core.errors import UnknownWatch
from watchtui._core.watch import Watch, copy_with
from watchtui._store.database import Database
from watchtui._store.rows import SHOWN, WATCH_COLUMNS, watch_from

_COLUMNS = ", ".join("NULL" if column == "last" else column for column in WATCH_COLUMNS)
# A tree's ids are consecutive.
_SELECT = f"""SELECT {_COLUMNS}, revision FROM watches
              WHERE revision > ? AND id BETWEEN ? AND ? AND {SHOWN} ORDER BY id"""
_LAST_ID = """WITH RECURSIVE tree (member) AS (SELECT ? UNION SELECT id FROM watches JOIN tree ON parent = member)
              SELECT max(member) FROM tree"""
# Keys get their turn between so many rows.
_DECODED_AT_A_TIME = 100
_ID = WATCH_COLUMNS.index("id")
_POLLS = WATCH_COLUMNS.index("polls")
_MEMORY = WATCH_COLUMNS.index("memory")
_CHANGED_BY_ANY_POLL = ("polls", "memory", "explanation")
_standing_in = itemgetter(*(at for at, column in enumerate(WATCH_COLUMNS) if column not in _CHANGED_BY_ANY_POLL))


class TreeReader:
    """Reads only the rows that were written since it last read. No watch that it gives has its `last` reading.

    A member is decoded again only when its standing changes, so its `polls`, `memory` and `explanation` may be out of
    date, unless it is the one that `read` is told to follow closely.
    """

    def __init__(self, database: Database, watch_id: int) -> None:
        self.watch_id = watch_id
        self._database = database
        self._revision = -1
        self._last_id: int | None = None
        # Each with its members, and the ids of those.
        self._watches: dict[int, Watch] = {}
        self._member_ids: dict[int, list[int]] = {}
        self._standings: dict[int, object] = {}

    async def read(self, closely: int | None = None) -> Watch:
        """The same object for as long as nothing changes. Raises UnknownWatch, but only on the first call."""
        if self._last_id is None:
            [(self._last_id,)] = await self._database.read(_LAST_ID, self.watch_id)
        rows = await self._database.read(_SELECT, self._revision, self.watch_id, self._last_id)
        news = {}
        for count, row in enumerate(rows, 1):
            if self._is_news(row) or row[_ID] in (self.watch_id, closely):
                news[row[_ID]] = watch_from(row[:-1])
            if not count % _DECODED_AT_A_TIME:
                await asyncio.sleep(0)
        self._revision = max((row[-1] for row in rows), default=self._revision)
        self._take(news)
        if self.watch_id not in self._watches:
            raise UnknownWatch(self.watch_id)
        return self._watches[self.watch_id]

    def _take(self, news: Mapping[int, Watch]) -> None:
        """Only the groups above these watches are put together again."""
        for watch_id in news.keys() - self._watches.keys() - {self.watch_id}:
            insort(self._member_ids.setdefault(news[watch_id].parent or 0, []), watch_id)
        self._watches.update(news)
        stale: set[int] = set()
        for watch_id in news:
            while watch_id in self._watches and watch_id not in stale:
                stale.add(watch_id)
                watch_id = self._watches[watch_id].parent or 0
        for group_id in sorted(stale & self._member_ids.keys(), reverse=True):
            members = tuple(map(self._watches.__getitem__, self._member_ids[group_id]))
            self._watches[group_id] = copy_with(self._watches[group_id], members=members)

    def _is_news(self, row: Sequence[Any]) -> bool:
        standing = _standing_in(row), row[_POLLS] > 0, '"stalled_at":null' in str(row[_MEMORY])
        before, self._standings[row[_ID]] = self._standings.get(row[_ID]), standing
        return standing != before
