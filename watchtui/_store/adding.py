"""Storing new watches. A batch, and each group in it, is stored whole or not at all."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from watchtui._core.errors import Refusal
from watchtui._core.verdicts import groups
from watchtui._core.verdicts.messages import headline
from watchtui._core.verdicts.outbox import Delivery
from watchtui._core.watch import State, Watch
from watchtui._home.environment import Environment, save_environment
from watchtui._store import runner_writes
from watchtui._store.database import Database, Transaction
from watchtui._store.rows import WATCH_COLUMNS, StoredDefinition, dump_fields, watch_values
from watchtui._store.stored_watches import StoredWatches
from watchtui._store.user_writes import signal_runner

MAX_ASSISTANT_WATCHES = 50
_INSERT = f"""INSERT INTO watches (revision, {", ".join(WATCH_COLUMNS)})
              VALUES ((SELECT revision FROM counters){", ?" * len(WATCH_COLUMNS)})"""


class NewWatch(NamedTuple):
    """A watch to be stored. A plain one may have had its first poll, and even have ended on it."""

    # A group's ids count from 1, in the order of `walk`. It is queued, and begins as it is stored.
    watch: Watch
    definition: StoredDefinition
    deliveries: Sequence[Delivery] = ()
    # Those of the watches below it, in the same order.
    member_definitions: Sequence[StoredDefinition] = ()


async def add(
    database: Database, new: Sequence[NewWatch], environment: Environment, max_active: int, now: float
) -> list[Watch]:
    polled = sum(not watch.tally for each in new for watch in each.watch.walk())
    async with database.transaction() as transaction:
        await _check_room(transaction, polled, sum(each.definition.assistant for each in new), max_active)
        await signal_runner(transaction)
        [(last_id,)] = await transaction.run("SELECT total(seq) FROM sqlite_sequence WHERE name = 'watches'")
        last_id, added = int(last_id), []
        for each in new:
            added.append(await _started(transaction, _renumbered(each.watch, last_id), now))
            last_id += 1 + len(each.member_definitions)
        watches = [watch for top in added for watch in top.walk()]
        stored = [one for each in new for one in (each.definition, *each.member_definitions)]
        name = save_environment(database.home, environment)
        rows = (watch_values(replace(watch, state=State.ACTIVE), WATCH_COLUMNS) for watch in watches)
        await transaction.run_many(_INSERT, list(rows))
        await transaction.run_many(
            "INSERT INTO definitions VALUES (?, ?, ?, ?, ?, ?, ?)",
            [(watch.id, name, *_definition_values(one)) for watch, one in zip(watches, stored, strict=True)],
        )
        return [await _with_first_poll(transaction, *pair) for pair in zip(added, new, strict=True)]


def _renumbered(watch: Watch, offset: int) -> Watch:
    def moved(number: int | None) -> int | None:
        return number and number + offset

    return replace(
        watch,
        id=moved(watch.id or 1),
        parent=moved(watch.parent),
        root=moved(watch.root),
        baseline_by=moved(watch.baseline_by),
        members=tuple(_renumbered(member, offset) for member in watch.members),
    )


async def _started(transaction: Transaction, watch: Watch, now: float) -> Watch:
    if watch.after is not None:
        try:
            earlier = await StoredWatches(transaction).get(watch.after)
        except Refusal as refusal:
            raise Refusal(refusal.problem, key="after") from None
        if earlier.active:
            return replace(watch, sees=f"waiting for watch {earlier.id}: {earlier.name}")
        if earlier.state is not State.DONE:
            raise Refusal(f"watch {earlier.id} has already ended without holding ({headline(earlier)})", key="after")
    return groups.start(watch, now)


def _definition_values(stored: StoredDefinition) -> tuple[object, ...]:
    keys, source = json.dumps(stored.keys), stored.source and json.dumps(stored.source)
    return json.dumps(stored.folder), stored.assistant, keys, dump_fields(stored.add_context), source


async def _with_first_poll(transaction: Transaction, watch: Watch, new: NewWatch) -> Watch:
    assert watch.id is not None
    at = watch.memory.polled_at or watch.created_at
    changes = [(watch.id, runner_writes.change_in(watch, at))] if watch.explanation.changes else []
    if watch.active:
        await runner_writes.save_changes(transaction, changes)
        return watch
    await runner_writes.write_verdict(transaction, watch, new.deliveries, changes)
    return await StoredWatches(transaction).get(watch.id)


async def check_room(database: Database, max_active: int, count: int = 1) -> None:
    """Refuse now if so many more watches would be refused."""
    async with database.transaction(durable=False) as transaction:
        await _check_room(transaction, count, 0, max_active)


async def _check_room(transaction: Transaction, count: int, of_assistants: int, max_active: int) -> None:
    [(active, assisted)] = await transaction.run(
        """SELECT count(*), total(assistant) FROM watches JOIN definitions ON watch_id = id
           WHERE state = 'active' AND tally IS NULL"""
    )
    if active + count > max_active:
        raise Refusal(
            f"{active} watches are active, and {count} more would pass the limit of {max_active}; "
            "cancel some, or raise max_active in config.yaml"
        )
    if of_assistants and assisted + of_assistants > MAX_ASSISTANT_WATCHES:
        raise Refusal(f"assistants may have {MAX_ASSISTANT_WATCHES} watches active; cancel one first")
