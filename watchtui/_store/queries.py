"""Reading watches."""

from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import suppress

from watchtui._core.definitions.stored import StoredDefinition
from watchtui._core.errors import Refusal, UnknownWatch
from watchtui._core.verdicts.outbox import Delivery
from watchtui._core.watch import State, Watch, with_members
from watchtui._store.database import Database, Transaction
from watchtui._store.rows import (
    DEFINITION_COLUMNS,
    DELIVERY_COLUMNS,
    SHOWN,
    WATCH_COLUMNS,
    Change,
    definition_from,
    delivery_from,
    watch_from,
)
from watchtui._store.sync_reads import FAILED_ACTION, FOLLOWED_JOBS, PENDING_COUNTS, Counts

SELECT_WATCH = f"SELECT {', '.join(WATCH_COLUMNS)} FROM watches"
SELECT_ONE = f"{SELECT_WATCH} WHERE id = ?"
# A watch and all below it, in one statement so that they agree with one another.
SELECT_TREE = f"""WITH RECURSIVE tree (member) AS (SELECT ? UNION SELECT id FROM watches JOIN tree ON parent = member)
                  {SELECT_WATCH} WHERE id IN tree ORDER BY id"""
_SELECT_SHOWN = SELECT_TREE.replace("ORDER BY", f"AND {SHOWN} ORDER BY")
SELECT_DELIVERY = f"SELECT {', '.join(DELIVERY_COLUMNS)} FROM outbox"
_PAGE = 200


async def watch(database: Database, watch_id: int, *, members: bool = True) -> Watch:
    """Raises UnknownWatch."""
    rows = await database.read(_SELECT_SHOWN if members else SELECT_ONE, watch_id) if 0 < watch_id < 2**63 else []
    if not rows:
        raise UnknownWatch(watch_id)
    return with_members([watch_from(row) for row in rows])[0]


async def several(database: Database, watch_ids: Sequence[int]) -> list[Watch]:
    """Each with its members, and once. Raises UnknownWatch."""
    ids = list(dict.fromkeys(watch_ids))
    found: dict[int | None, Watch] = {}
    for start in range(0, len(ids), _PAGE):
        some = [watch_id for watch_id in ids[start : start + _PAGE] if 0 < watch_id < 2**63]
        rows = await database.read(
            f"{SELECT_WATCH} WHERE policy IS NULL AND id IN ({', '.join('?' * len(some))})", *some
        )
        found |= {each.id: each for each in map(watch_from, rows)}
    return [found.get(watch_id) or await watch(database, watch_id) for watch_id in ids]


async def definition(database: Database, watch_id: int) -> StoredDefinition:
    """Raises UnknownWatch."""
    select = f"SELECT {', '.join(DEFINITION_COLUMNS)} FROM watches LEFT JOIN definitions ON watch_id = id WHERE id = ?"
    if not (rows := await database.read(select, watch_id)):
        raise UnknownWatch(watch_id)
    return definition_from(*rows[0])


def watches(database: Database, state: State | None = None, origin: str | None = None) -> AsyncIterator[Watch]:
    """In the order that they were added. A group comes whole, and its members don't come by themselves."""
    return _paged(database, "id", 0, state, origin)


def endings(database: Database, since: int = 0, origin: str | None = None) -> AsyncIterator[Watch]:
    """The watches that ended after ending number `since`, in that order."""
    return _paged(database, "seq", since, None, origin)


async def _paged(
    database: Database, order: str, after: int, state: State | None, origin: str | None
) -> AsyncIterator[Watch]:
    select = f"""{SELECT_WATCH} WHERE {order} > ? AND coalesce(state = ?, 1) AND (? IS NULL OR origin = ?)
                 AND parent IS NULL ORDER BY {order} LIMIT {_PAGE}"""
    while rows := await database.read(select, after, state, origin, origin):
        for row in rows:
            found = watch_from(row)
            after = getattr(found, order)
            with suppress(UnknownWatch):  # it was deleted meanwhile
                yield await watch(database, found.id or 0) if found.is_group else found


async def ids(database: Database) -> set[int]:
    return {watch_id for (watch_id,) in await database.read("SELECT id FROM watches")}


async def active_ids(database: Database) -> set[int]:
    return {watch_id for (watch_id,) in await database.read("SELECT id FROM watches WHERE state = 'active'")}


async def next_run(reader: Database | Transaction, watch_id: int) -> int | None:
    """The retry or rollback that goes on from this watch."""
    select = "SELECT id FROM watches WHERE retry_of = ?1 UNION SELECT id FROM watches WHERE rollback_of = ?1"
    read = reader.read if isinstance(reader, Database) else reader.run
    return max((later for (later,) in await read(select, watch_id)), default=None)


async def newest_run(reader: Database | Transaction, watch_id: int) -> int:
    """The last of the retries and rollbacks that go on from this watch, or else the watch itself.

    Raises Refusal if that has been deleted, since only it knew which jobs have run and which were undone.
    """
    while 0 < watch_id < 2**63 and (later := await next_run(reader, watch_id)):
        watch_id = later
    read = reader.read if isinstance(reader, Database) else reader.run
    select = "SELECT continued_by FROM watches WHERE id = ? AND continued_by IS NOT NULL"
    for (deleted,) in await read(select, watch_id) if 0 < watch_id < 2**63 else ():
        raise Refusal(
            f"watch {deleted} has gone on from watch {watch_id}, and the record of what it did and undid "
            "was deleted with it; check how things stand, and add the watch anew"
        )
    return watch_id


async def ids_of_jobs(database: Database, targets: Collection[str]) -> list[int]:
    """The jobs, ended or not, whose command is shown as one of these targets."""
    rows = await database.read("SELECT id, target FROM watches WHERE kind IN ('exec', 'serve') ORDER BY id")
    return [watch_id for watch_id, target in rows if target in targets]


async def followed_jobs(database: Database) -> list[Watch]:
    """The jobs that have their verdict, and whose end is not on record."""
    return [watch_from(row) for row in await database.read(f"{SELECT_WATCH} WHERE {FOLLOWED_JOBS} ORDER BY id")]


async def definitions(database: Database, watch_id: int) -> dict[int | None, StoredDefinition]:
    """Of the watch and all below it, by their ids."""
    rows = await database.read(
        f"""WITH RECURSIVE tree (member) AS (SELECT ? UNION SELECT id FROM watches JOIN tree ON parent = member)
            SELECT member, {", ".join(DEFINITION_COLUMNS)} FROM tree LEFT JOIN definitions ON watch_id = member""",
        watch_id,
    )
    return {row[0]: definition_from(*row[1:]) for row in rows}


async def changes(database: Database, watch_id: int) -> list[Change]:
    """The first change and the latest ones, oldest first."""
    select = f"SELECT {', '.join(Change._fields)} FROM changes WHERE watch_id = ? ORDER BY number"
    return [Change(*row) for row in await database.read(select, watch_id)]


async def deliveries(database: Database, watch_id: int) -> list[Delivery]:
    rows = await database.read(f"{SELECT_DELIVERY} WHERE watch_id = ? ORDER BY id", watch_id)
    return [delivery_from(row) for row in rows]


async def failed_actions(database: Database) -> dict[int | None, Delivery]:
    """By the id of their watch, and also of its outermost group."""
    root = "(SELECT root FROM watches WHERE id = watch_id)"
    rows = await database.read(f"SELECT {root}, {', '.join(DELIVERY_COLUMNS)} FROM outbox WHERE {FAILED_ACTION}")
    actions = [(row[0], delivery_from(row[1:])) for row in rows]
    return {key: action for root_id, action in actions for key in (root_id, action.watch_id) if key}


async def actions_of_runs(database: Database, watch_id: int) -> list[Delivery]:
    """Those of the watch and its members. For a rollback, also those of the runs back to the one that it rolls back."""
    rows = await database.read(
        f"""WITH RECURSIVE runs (run) AS (SELECT ? UNION SELECT rollback_of FROM watches JOIN runs ON id = run)
            {SELECT_DELIVERY} WHERE channel IS NULL
            AND watch_id IN (SELECT id FROM watches WHERE id IN runs OR root IN runs)""",
        watch_id,
    )
    return [delivery_from(row) for row in rows]


async def counts(database: Database) -> Counts:
    return Counts(*(await database.read(PENDING_COUNTS))[0])
