"""Storing new watches. A batch, and each group in it, is stored whole or not at all."""

import json
import os
from collections.abc import Sequence

from watchtui._core.definitions.stored import StoredDefinition
from watchtui._core.errors import Refusal
from watchtui._core.verdicts.groups.starting import renumbered, set_off
from watchtui._core.verdicts.groups.unit_of_work import UnitOfWork, id_of
from watchtui._core.watch import Watch, copy_with
from watchtui._home.environment import Environment, save_environment
from watchtui._store import queries
from watchtui._store.database import Database, Transaction
from watchtui._store.rows import WATCH_COLUMNS, dump_fields, watch_values
from watchtui._store.stored_watches import unit_of_work

MAX_ASSISTANT_WATCHES = 50
_INSERT = f"""INSERT INTO watches (revision, {", ".join(WATCH_COLUMNS)})
              VALUES ((SELECT revision FROM counters){", ?" * len(WATCH_COLUMNS)})"""

# A queued watch, the definitions of it and all below it in the order of `walk`, and its first poll if it has had one.
New = tuple[Watch, Sequence[StoredDefinition], Watch | None]


async def add(database: Database, new: Sequence[New], environment: Environment | None, max_active: int) -> list[int]:
    """Returns their ids. Without an `environment`, each definition keeps the file that it names."""
    async with unit_of_work(database) as (work, watches):
        transaction = watches.transaction
        assisted = sum(definitions[0].assistant for _, definitions, _ in new)
        await _check_room(transaction, sum(room_for(watch) for watch, _, _ in new), assisted, max_active)
        await transaction.run("UPDATE counters SET revision = revision + 1")
        [(last_id,)] = await transaction.run("SELECT total(seq) FROM sqlite_sequence WHERE name = 'watches'")
        next_id, trees = int(last_id) + 1, []
        for watch, definitions, _ in new:
            trees.append(await _after_newest_run(transaction, renumbered(watch, next_id - id_of(watch))))
            next_id += len(definitions)
        name = environment and save_environment(database.home, environment)
        rows = [each for tree in trees for each in tree.walk()]
        await transaction.run_many(_INSERT, [watch_values(each, WATCH_COLUMNS) for each in rows])
        stored = [each for _, definitions, _ in new for each in definitions]
        named = {one.environment for row, one in zip(rows, stored, strict=True) if row.active and not name}
        if not all(os.path.exists(os.path.join(database.home.environment, each)) for each in named):
            raise Refusal("the watch's environment has just been cleared away; try again")
        await transaction.run_many(
            "INSERT INTO definitions VALUES (?, ?, ?, ?, ?, ?, ?)",
            [
                (row.id, name or one.environment, *_definition_values(one))
                for row, one in zip(rows, stored, strict=True)
            ],
        )
        for tree, (_, _, first_poll) in zip(trees, new, strict=True):
            await _set_off(work, tree, first_poll)
    return list(map(id_of, trees))


def room_for(watch: Watch) -> int:
    """How much of `max_active` a tree takes."""
    return sum(each.active and not (each.is_group or each.role.unwinds) for each in watch.walk())


async def _set_off(work: UnitOfWork, tree: Watch, first_poll: Watch | None) -> None:
    for each in tree.walk():
        work.known(copy_with(each, members=()))
    await set_off(work, tree, first_poll)


async def _after_newest_run(transaction: Transaction, watch: Watch) -> Watch:
    """`after` follows retries. So that two can't go on from one run, that is checked here, under the write lock."""
    if (earlier := watch.retry_of or watch.rollback_of) and (
        newest := await queries.newest_run(transaction, earlier)
    ) != earlier:
        raise Refusal(f"watch {newest} has just gone on from watch {earlier}")
    if earlier and any(each.is_job for each in watch.walk()):
        await transaction.run("UPDATE watches SET continued_by = ? WHERE id = ?", watch.id, earlier)
    if not (watch.after and 0 < watch.after < 2**63):
        return watch
    # Each run is a copy of the whole tree, so a member has the same place in all of them.
    [(root,)] = await transaction.run("SELECT coalesce((SELECT root FROM watches WHERE id = ?1), ?1)", watch.after)
    return copy_with(watch, after=watch.after - root + await queries.newest_run(transaction, root))


def _definition_values(stored: StoredDefinition) -> tuple[object, ...]:
    keys, source = json.dumps(stored.keys), stored.source and json.dumps(stored.source)
    return json.dumps(stored.folder), stored.assistant, keys, dump_fields(stored.add_context), source


async def check_room(database: Database, max_active: int, count: int = 1) -> None:
    """Refuse now if so many more watches would be refused."""
    async with database.transaction(durable=False) as transaction:
        await _check_room(transaction, count, 0, max_active)


async def _check_room(transaction: Transaction, count: int, of_assistants: int, max_active: int) -> None:
    [(active, assisted)] = await transaction.run(
        """SELECT count(*), total(assistant) FROM watches JOIN definitions ON watch_id = id
           WHERE state = 'active' AND policy IS NULL AND role NOT IN ('undo', 'cleanup')"""
    )
    if count and active + count > max_active:
        raise Refusal(
            f"{active} watches are active, and {count} more would pass the limit of {max_active}; "
            "cancel some, or raise max_active in config.yaml"
        )
    if of_assistants and assisted + of_assistants > MAX_ASSISTANT_WATCHES:
        raise Refusal(f"assistants may have {MAX_ASSISTANT_WATCHES} watches active; cancel one first")
