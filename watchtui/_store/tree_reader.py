"""Following one watch and its members, for a screen that shows them every second."""

import asyncio
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from watchtui._core.errors import UnknownWatch
from watchtui._core.watch import Watch, with_members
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
_CHANGED_BY_ANY_POLL = ("polls", "memory", "explanation")
_standing_in = itemgetter(*(at for at, column in enumerate(WATCH_COLUMNS) if column not in _CHANGED_BY_ANY_POLL))


class TreeReader:
    """Reads only the rows that were written since it last read. No watch that it gives has its `last` reading.

    A member of a fleet that runs all at once is decoded again only when its standing changes, so its `polls`,
    `memory` and `explanation` may be out of date.
    """

    def __init__(self, database: Database, watch_id: int) -> None:
        self.watch_id = watch_id
        self._database = database
        self._revision = -1
        self._last_id: int | None = None
        self._watches: dict[int, Watch] = {}
        self._standings: dict[int, object] = {}
        self._tree: Watch | None = None

    async def read(self) -> Watch:
        """The same object for as long as nothing changes. Raises UnknownWatch, but only on the first call."""
        if self._last_id is None:
            [(self._last_id,)] = await self._database.read(_LAST_ID, self.watch_id)
        rows = await self._database.read(_SELECT, self._revision, self.watch_id, self._last_id)
        self._revision = max((row[-1] for row in rows), default=self._revision)
        for count, row in enumerate(news := [row for row in rows if self._is_news(row)], 1):
            self._watches[row[_ID]] = watch_from(row[:-1])
            if not count % _DECODED_AT_A_TIME:
                await asyncio.sleep(0)
        if news:
            self._tree = with_members([self._watches[watch_id] for watch_id in sorted(self._watches)])[0]
        if self._tree is None:
            raise UnknownWatch(self.watch_id)
        return self._tree

    def _is_news(self, row: Sequence[Any]) -> bool:
        before, standing = self._standings.get(row[_ID]), (_standing_in(row), row[_POLLS] > 0)
        self._standings[row[_ID]] = standing
        if standing != before:
            return True
        group = self._watches.get(self._watches[row[_ID]].parent or 0)
        return group is None or group.policy is None or group.policy.is_paced or group.policy.wraps
