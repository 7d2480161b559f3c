"""Shrinking the database file after watches are deleted."""

from contextlib import suppress

from watchtui._store.database import Database
from watchtui._store.format import StoreError

# Rewriting the file costs in step with what is left in it, so it waits until a fair share of it is free.
_MIN_FREE_BYTES, _MIN_FREE_SHARE = 256 * 1024, 0.2


async def release_free_pages(database: Database) -> None:
    """A failure, as on a disk with no room for the copy, changes nothing, and the next prune tries again."""
    with suppress(StoreError):
        [(free, pages, page_size)] = await database.read(
            "SELECT * FROM pragma_freelist_count, pragma_page_count, pragma_page_size"
        )
        if free * page_size >= _MIN_FREE_BYTES and free >= pages * _MIN_FREE_SHARE:
            await database.read("VACUUM")
            # The file shrinks only when the log is folded in, which would otherwise wait for the runner to leave.
            await database.read("PRAGMA wal_checkpoint(TRUNCATE)")
