"""The room of deleted watches goes back to the disk."""

import os
import time
from glob import glob

import pytest

from tests.support.stored import add, end, sql
from watchtui._control import client
from watchtui._store import housekeeping, queries


@pytest.mark.parametrize("how", ["delete", "prune"])
async def test_the_files_shrink_while_the_database_is_open(database, how):
    def size():
        return sum(map(os.path.getsize, glob(database.home.database + "*")))

    kept, *others = [await add(database) for _ in range(9)]
    ids = [watch.id for watch in others]
    for watch in others:
        await end(database, watch)
    await client.mark_seen(database, ids)
    sql("UPDATE watches SET last = hex(zeroblob(500000)) WHERE id != ?", kept.id)
    assert size() > 8_000_000
    if how == "delete":
        await client.delete(database, ids)
    else:
        await housekeeping.prune(database, time.time() + 1)
    assert size() < 300_000
    assert await queries.ids(database) == {kept.id}
    assert (await add(database)).id == 10
