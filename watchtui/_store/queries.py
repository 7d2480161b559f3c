"""Reading watches."""

from collections.abc import AsyncIterator
from contextlib import suppress

from watchtui._core.errors import Refusal
from watchtui._core.verdicts.outbox import Delivery
from watchtui._core.watch import State, Watch
from watchtui._store.database import Database
from watchtui._store.rows import (
    DEFINITION_COLUMNS,
    DELIVERY_COLUMNS,
    WATCH_COLUMNS,
    Change,
    StoredDefinition,
    definition_from,
    delivery_from,
    watch_from,
    with_members,
)
from watchtui._store.sync_reads import BOUNDS, FAILED_ACTION, PENDING_COUNTS, Bound, Counts

SELECT_WATCH = f"SELECT {', '.join(WATCH_COLUMNS)} FROM watches"
SELECT_ONE = f"{SELECT_WATCH} WHERE id = ?"
# A watch and all below it, in one statement so that they agree with one another.
SELECT_TREE = f"""WITH RECURSIVE tree (member) AS (SELECT ? UNION SELECT id FROM watches JOIN tree ON parent = member)
                  {SELECT_WATCH} WHERE id IN tree ORDER BY id"""
SELECT_DELIVERY = f"SELECT {', '.join(DELIVERY_COLUMNS)} FROM outbox"
_PAGE = 200


class UnknownWatch(Refusal):
    """No stored watch has this id."""

    def __init__(self, watch_id: int) -> None:
        super().__init__(f"there is no watch {watch_id}; `watchtui list` shows them all")


async def watch(database: Database, watch_id: int, *, members: bool = True) -> Watch:
    """Raises UnknownWatch."""
    rows = await database.read(SELECT_TREE if members else SELECT_ONE, watch_id) if 0 < watch_id < 2**63 else []
    if not rows:
        raise UnknownWatch(watch_id)
    return with_members([watch_from(row) for row in rows])[0]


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
                yield await watch(database, found.id or 0) if found.tally else found


async def ids(database: Database) -> set[int]:
    return {watch_id for (watch_id,) in await database.read("SELECT id FROM watches")}


async def active_ids(database: Database) -> set[int]:
    return {watch_id for (watch_id,) in await database.read("SELECT id FROM watches WHERE state = 'active'")}


async def baselines_due(database: Database, member: Watch) -> list[int]:
    """The watches whose baseline must be taken before this member starts: its own, and later steps'."""
    # A step that was skipped never starts, so the next one that does stands in for it.
    select = """WITH RECURSIVE above (step) AS (SELECT ?1 UNION SELECT parent FROM watches JOIN above ON id = step)
                SELECT id FROM watches WHERE baseline_by IN above AND baseline_by IS NOT NULL AND +state = 'active'
                UNION SELECT later.id FROM watches AS later CROSS JOIN watches AS step ON step.id = later.baseline_by
                WHERE later.baseline_by BETWEEN ?2 AND ?1 AND later.baseline_by IS NOT NULL
                AND +later.state = 'active' AND +step.state = 'cancelled' AND step.parent IN above"""
    due = [watch_id for (watch_id,) in await database.read(select, member.id, member.root)]
    # Whatever its own baseline waited for, now is the last moment.
    return [*due, member.id] if member.id and member.baseline_by and member.id not in due else due


async def bounds(database: Database) -> dict[int, Bound]:
    """The watches that are to be polled now."""
    return {row[0]: Bound(*row[1:]) for row in await database.read(BOUNDS)}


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


async def counts(database: Database) -> Counts:
    return Counts(*(await database.read(PENDING_COUNTS))[0])
