"""The writes that users ask for. Each is one transaction: all of it happens, or none."""

import json
import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from watchtui._core.errors import Refusal
from watchtui._core.verdicts.outbox import Delivery
from watchtui._core.watch import State, Watch
from watchtui._home.environment import Environment, remove_environments, save_environment
from watchtui._store import runner_writes, vacuum
from watchtui._store.database import Database, Transaction
from watchtui._store.queries import SELECT_WATCH, UnknownWatch
from watchtui._store.rows import WATCH_COLUMNS, StoredDefinition, dump_fields, watch_from, watch_values
from watchtui._store.sync_reads import HAS_FAILED_ACTION

MAX_ASSISTANT_WATCHES = 50

_REVISION = "(SELECT revision FROM counters)"
# A later one could not be printed as a date.
_LAST_DEADLINE = 2.22e11


class NewWatch(NamedTuple):
    """A watch to be stored. It may have had its first poll, and even have ended on it."""

    watch: Watch
    definition: StoredDefinition
    deliveries: Sequence[Delivery] = ()


async def add(database: Database, new: Sequence[NewWatch], environment: Environment, max_active: int) -> list[Watch]:
    insert = f"""INSERT INTO watches (revision, {", ".join(WATCH_COLUMNS)})
                 VALUES ({_REVISION}{", ?" * len(WATCH_COLUMNS)})"""
    added = []
    async with database.transaction() as transaction:
        await _check_room(transaction, len(new), sum(each.definition.assistant for each in new), max_active)
        await _signal_runner(transaction)
        name = save_environment(database.home, environment)
        for watch, stored, deliveries in new:
            await transaction.run(insert, *watch_values(replace(watch, state=State.ACTIVE), WATCH_COLUMNS))
            [(watch_id,)] = await transaction.run("SELECT last_insert_rowid()")
            await transaction.run(
                "INSERT INTO definitions VALUES (?, ?, ?, ?, ?, ?)",
                *(watch_id, name, json.dumps(stored.folder), stored.assistant),
                *(json.dumps(stored.keys), dump_fields(stored.connector_defaults)),
            )
            added.append(await _with_first_poll(transaction, replace(watch, id=watch_id), deliveries))
    return added


async def _with_first_poll(transaction: Transaction, watch: Watch, deliveries: Sequence[Delivery]) -> Watch:
    assert watch.id is not None
    at = watch.memory.polled_at or watch.created_at
    changes = [(watch.id, runner_writes.change_in(watch, at))] if watch.explanation.changes else []
    if watch.active:
        await runner_writes.save_changes(transaction, changes)
        return watch
    await runner_writes.write_verdict(transaction, watch, deliveries, changes)
    return (await _load(transaction, [watch.id]))[0]


async def check_room(database: Database, max_active: int, count: int = 1) -> None:
    """Refuse now if so many more watches would be refused."""
    async with database.transaction(durable=False) as transaction:
        await _check_room(transaction, count, 0, max_active)


async def _check_room(transaction: Transaction, count: int, of_assistants: int, max_active: int) -> None:
    [(active, assisted)] = await transaction.run(
        "SELECT count(*), total(assistant) FROM watches JOIN definitions ON watch_id = id WHERE state = 'active'"
    )
    if active + count > max_active:
        raise Refusal(
            f"{active} watches are active, and {count} more would pass the limit of {max_active}; "
            "cancel some, or raise max_active in config.yaml"
        )
    if of_assistants and assisted + of_assistants > MAX_ASSISTANT_WATCHES:
        raise Refusal(f"assistants may have {MAX_ASSISTANT_WATCHES} watches active; cancel one first")


async def cancel(database: Database, watch_ids: Sequence[int], now: float) -> list[Watch]:
    """The watches as they then are. One that has ended stays as it was."""
    async with database.transaction() as transaction:
        await _signal_runner(transaction)
        for watch in await _load(transaction, list(dict.fromkeys(watch_ids))):
            if watch.active:
                await transaction.run("UPDATE counters SET seq = seq + 1")
                await transaction.run(
                    f"""UPDATE watches SET state = 'cancelled', message = name || ': cancelled', detail = 'cancelled',
                        progress = NULL, ended_at = ?, seq = (SELECT seq FROM counters), revision = {_REVISION}
                        WHERE id = ?""",
                    *(now, watch.id),
                )
        return await _load(transaction, watch_ids)


async def delete(database: Database, watch_ids: Sequence[int]) -> None:
    """An active watch is thereby cancelled. The messages and actions of an ended one are still delivered."""
    async with database.transaction() as transaction:
        await _load(transaction, watch_ids)
        await _signal_runner(transaction)
        await transaction.run("UPDATE counters SET removals = removals + 1")
        await transaction.run_many("DELETE FROM watches WHERE id = ?", [(watch_id,) for watch_id in watch_ids])
    await vacuum.release_free_pages(database)


async def extend(database: Database, watch_id: int, seconds: float) -> Watch:
    async with database.transaction() as transaction:
        [watch] = await _load(transaction, [watch_id])
        if not watch.active:
            raise Refusal(f"watch {watch_id} has ended ({watch.state}), so it can't be extended")
        if (watch.deadline or 0) + seconds > _LAST_DEADLINE:
            raise Refusal(f"that would put the deadline of watch {watch_id} past the year 9000")
        await _signal_runner(transaction)
        await transaction.run(
            f"""UPDATE watches SET deadline = deadline + ?, max_polls = max_polls + ?, revision = {_REVISION}
                WHERE id = ?""",
            *(seconds, math.ceil(round(seconds / watch.every, 6)), watch_id),
        )
        return (await _load(transaction, [watch_id]))[0]


async def request_poll(database: Database, watch_ids: Collection[int]) -> None:
    async with database.transaction(durable=False) as transaction:
        await _signal_runner(transaction)
        update = "UPDATE watches SET nudges = nudges + 1 WHERE id = ? AND state = 'active'"
        await transaction.run_many(update, [(watch_id,) for watch_id in watch_ids])


async def mark_seen(database: Database, watch_ids: Collection[int], *, failures_too: bool = False) -> None:
    async with database.transaction(durable=False) as transaction:
        await transaction.run("UPDATE counters SET revision = revision + 1")
        update = f"UPDATE watches SET unseen = 0, revision = {_REVISION} WHERE id = ? AND unseen"
        update += "" if failures_too else f" AND NOT {HAS_FAILED_ACTION}"
        await transaction.run_many(update, [(watch_id,) for watch_id in watch_ids])


async def prune(database: Database, ended_before: float | None) -> None:
    """Remove old verdicts that were seen, their settled deliveries, and unused environment files."""
    async with database.transaction(durable=False) as transaction:
        if await transaction.change(
            """DELETE FROM watches WHERE ended_at < ? AND NOT unseen
               AND id NOT IN (SELECT watch_id FROM outbox WHERE status IN ('pending', 'running'))""",
            ended_before,
        ):
            await transaction.run("UPDATE counters SET revision = revision + 1, removals = removals + 1")
        await transaction.run(
            "DELETE FROM outbox WHERE status NOT IN ('pending', 'running') AND watch_id NOT IN (SELECT id FROM watches)"
        )
    await remove_unused_environments(database)
    await vacuum.release_free_pages(database)


async def remove_unused_environments(database: Database) -> None:
    """Remove the environment files that no active watch or open delivery needs.

    A deletion can't be rolled back, so this runs in its own transaction, after the one that ended the last user.
    """
    async with database.transaction(durable=False) as transaction:
        needed = await transaction.run(
            """SELECT surroundings FROM watches JOIN definitions ON watch_id = id WHERE state = 'active'
               UNION SELECT surroundings FROM outbox WHERE status IN ('pending', 'running')"""
        )
        remove_environments(database.home, {name for (name,) in needed})


async def _signal_runner(transaction: Transaction) -> None:
    """Raise the counters that make the runner and the screens read the watches again."""
    await transaction.run("UPDATE counters SET revision = revision + 1, orders = orders + 1")


async def _load(transaction: Transaction, watch_ids: Sequence[int]) -> list[Watch]:
    found = []
    for watch_id in watch_ids:
        rows = await transaction.run(f"{SELECT_WATCH} WHERE id = ?", watch_id) if 0 < watch_id < 2**63 else []
        if not rows:
            raise UnknownWatch(watch_id)
        found.append(watch_from(rows[0]))
    return found
