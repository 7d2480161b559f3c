"""`add` and `get`: stored watches, through the same client as the command line's."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any, TypeVar

from watchtui._api.arguments import Arguments
from watchtui._api.engine_thread import EngineThread, real_clock
from watchtui._api.results import BadDefinition, Result
from watchtui._api.verdicts import error_of, result_of
from watchtui._control import client
from watchtui._core.verdicts.groups.unit_of_work import id_of
from watchtui._core.watch import Watch
from watchtui._home.paths import Home
from watchtui._store import queries
from watchtui._store.database import Database, open_database

T = TypeVar("T")

__tracebackhide__ = True

_LARGEST_ID = 2**63 - 1


@dataclass(frozen=True)
class StoredWatch:
    """A watch in the database. `id` is the one that `watchtui list` shows."""

    id: int

    def __post_init__(self) -> None:
        if type(self.id) is not int or not 0 < self.id <= _LARGEST_ID:
            raise BadDefinition(f"{self.id!r} is not the id of a watch; `watchtui list` shows them all")

    def result(self) -> Result:
        """How it stands now, without waiting. Until its verdict, `state` is "active"."""
        return result_of(_with_database(lambda database: queries.watch(database, self.id)))

    def wait(self) -> Result:
        """Wait for its verdict, and return or raise as `watchtui.wait` does. An interrupt leaves the watch running."""

        async def verdict(database: Database) -> Watch:
            async with aclosing(client.wait(database, [self.id])) as endings:
                watch = await anext(endings)
            await client.mark_seen(database, [self.id] if watch.unseen else [])
            return watch

        result = result_of(watch := _with_database(verdict))
        if error := error_of(watch, result):
            raise error
        return result

    def cancel(self, *, kill: bool = False, keep: bool = False) -> Result:
        """Stop watching, as `watchtui cancel` does. A watch that has ended stays as it is.

        While its job runs, this raises `BadDefinition` unless `kill` ends the job or `keep` leaves it running.
        """
        if kill and keep:
            raise BadDefinition("give kill or keep, not both")
        given_up = _with_database(lambda database: client.cancel(database, [self.id], kill=kill, keep=keep))
        return result_of(given_up.watches[0])


def add(targets: Sequence[object], keywords: Mapping[str, Any]) -> StoredWatch:
    engine: EngineThread[list[Watch]] = EngineThread()
    arguments = Arguments(targets, keywords, engine)

    async def store() -> list[Watch]:
        batch, _ = arguments.admit(stored=True)
        return await _opened(lambda db: client.add(db, batch, start=not arguments.no_start, again=arguments.again))

    return StoredWatch(id_of(engine.run(store())[0]))


def _with_database(work: Callable[[Database], Awaitable[T]]) -> T:
    engine: EngineThread[T] = EngineThread()
    return engine.run(_opened(work))


async def _opened(work: Callable[[Database], Awaitable[T]]) -> T:
    async with open_database(Home.find()) as database:
        database.now = real_clock()
        return await work(database)
