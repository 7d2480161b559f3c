import asyncio
from unittest import mock

import pytest

from tests.support.stored import add
from watchtui._store import queries
from watchtui._store.batch_loader import BatchLoader


async def test_watches_that_are_asked_for_together_share_queries_and_each_gets_its_own(database):
    ids = [(await add(database, name=f"job {number}")).id for number in range(60)]
    expected = [(await queries.watch(database, each), await queries.definition(database, each)) for each in ids]
    with mock.patch.object(database, "read", wraps=database.read) as read:
        assert await asyncio.gather(*map(BatchLoader(database).load, ids)) == expected
    assert read.call_count == 2


async def test_one_that_is_cancelled_or_gone_keeps_no_other_from_loading(database):
    batch_loader, first, last = BatchLoader(database), await add(database), await add(database)
    cancelled, gone, kept = (asyncio.create_task(batch_loader.load(each)) for each in (first.id, 99, last.id))
    await asyncio.sleep(0)
    cancelled.cancel()
    with pytest.raises(queries.UnknownWatch):
        await gone
    assert (await kept)[0].id == last.id
    assert (await batch_loader.load(first.id))[0].id == first.id


async def test_thousands_load_in_few_turns_of_the_event_loop():
    class NoWatches:
        def __init__(self):
            self._one_at_a_time = asyncio.Lock()

        async def read(self, *_):
            async with self._one_at_a_time:
                await asyncio.sleep(0)
                return []

    loading, turns = asyncio.gather(*map(BatchLoader(NoWatches()).load, range(10_000)), return_exceptions=True), 0
    while not loading.done():
        await asyncio.sleep(0)
        turns += 1
    assert turns < 40
    assert {type(each) for each in loading.result()} == {queries.UnknownWatch}
