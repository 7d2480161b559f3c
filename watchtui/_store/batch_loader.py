"""Loading the watches that a runner takes on.

With a query for each, thousands that come at once would be slow to start, and verdicts would queue behind them.
"""

import asyncio
from typing import Any

from watchtui._core.watch import Watch
from watchtui._store.database import Database
from watchtui._store.queries import UnknownWatch
from watchtui._store.rows import DEFINITION_COLUMNS, WATCH_COLUMNS, StoredDefinition, definition_from, watch_from

_BATCH_SIZE = 50
_SELECT = f"""SELECT id, {", ".join(DEFINITION_COLUMNS + WATCH_COLUMNS)}
              FROM watches LEFT JOIN definitions ON watch_id = id"""


class _Batch:
    """Watches that are asked for together. Whoever comes first fetches the rows of all."""

    def __init__(self, database: Database) -> None:
        self.open = True
        self._database = database
        self._watch_ids: list[int] = []
        self._mutex = asyncio.Lock()
        self._rows: dict[int, list[Any]] | None = None

    async def row_of(self, watch_id: int) -> list[Any] | None:
        self._watch_ids.append(watch_id)
        self.open = len(self._watch_ids) < _BATCH_SIZE
        async with self._mutex:
            if self._rows is None:
                await asyncio.sleep(0)  # for the others to join
                self.open = False
                select = f"{_SELECT} WHERE id IN ({', '.join('?' * len(self._watch_ids))})"
                self._rows = {key: row for key, *row in await self._database.read(select, *self._watch_ids)}
        return self._rows.pop(watch_id, None)


class BatchLoader:
    """Combines concurrent requests for watches into one query for each batch."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._batch = _Batch(database)

    async def load(self, watch_id: int) -> tuple[Watch, StoredDefinition]:
        """Raises UnknownWatch."""
        if not self._batch.open:
            self._batch = _Batch(self._database)
        if not (row := await self._batch.row_of(watch_id)):
            raise UnknownWatch(watch_id)
        return watch_from(row[len(DEFINITION_COLUMNS) :]), definition_from(*row[: len(DEFINITION_COLUMNS)])
