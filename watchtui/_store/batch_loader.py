"""Loading the watches that a runner takes on.

With a query for each, thousands that come at once would be slow to start, and verdicts would queue behind them.

Loading takes few turns of the event loop, because each turn is long once the first watches keep the runner busy, and
the last would then never be polled.
"""

import asyncio
from typing import Any

from watchtui._core.definitions.stored import StoredDefinition
from watchtui._core.errors import UnknownWatch
from watchtui._core.watch import Watch
from watchtui._store.database import Database
from watchtui._store.rows import DEFINITION_COLUMNS, WATCH_COLUMNS, definition_from, watch_from

# The first batch is small, so that its watches start soon. Each one that must wait behind another is twice as large.
_SMALLEST_BATCH, _LARGEST_BATCH = 50, 5000
_SELECT = f"""SELECT id, {", ".join(DEFINITION_COLUMNS + WATCH_COLUMNS)}
              FROM watches LEFT JOIN definitions ON watch_id = id"""


class _Batch:
    """Watches that are asked for together. One task fetches the rows of all."""

    def __init__(self, database: Database, size: int) -> None:
        self.size, self.open = size, True
        self._database = database
        self._watch_ids: list[int] = []
        self.rows = asyncio.create_task(self._fetch())
        self.rows.add_done_callback(lambda done: done.cancelled() or done.exception())  # in case nobody waits any more

    async def row_of(self, watch_id: int) -> list[Any] | None:
        self._watch_ids.append(watch_id)
        self.open = len(self._watch_ids) < self.size
        return (await asyncio.shield(self.rows)).pop(watch_id, None)

    async def _fetch(self) -> dict[int, list[Any]]:
        self.open = False
        select = f"{_SELECT} WHERE id IN ({', '.join('?' * len(self._watch_ids))})"
        return {key: row for key, *row in await self._database.read(select, *self._watch_ids)}


class BatchLoader:
    """Combines concurrent requests for watches into one query for each batch."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._batch: _Batch | None = None

    async def load(self, watch_id: int) -> tuple[Watch, StoredDefinition]:
        """Raises UnknownWatch."""
        if not (self._batch and self._batch.open):
            size = self._batch.size * 2 if self._batch and not self._batch.rows.done() else _SMALLEST_BATCH
            self._batch = _Batch(self._database, min(size, _LARGEST_BATCH))
        if not (row := await self._batch.row_of(watch_id)):
            raise UnknownWatch(watch_id)
        return watch_from(row[len(DEFINITION_COLUMNS) :]), definition_from(*row[: len(DEFINITION_COLUMNS)])
