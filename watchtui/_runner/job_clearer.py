"""Clearing up after jobs and streams whose watches have ended, however they ended."""

import asyncio

from watchtui._control.jobs import clear_up
from watchtui._store.database import Database
from watchtui._store.format import StoreError

# A fleet's members end in quick succession, and one round serves them all.
_PAUSE_SECONDS = 0.2


class JobClearer:
    """Runs `clear_up` in the background whenever it is woken."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._due = asyncio.Event()

    def wake(self) -> None:
        self._due.set()

    async def run(self) -> None:
        while True:
            await self._due.wait()
            self._due.clear()
            try:
                await clear_up(self._database)
            except StoreError:
                self._due.set()
            await asyncio.sleep(_PAUSE_SECONDS)
