"""Storing an edit or a note. Each is one transaction."""

import json
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

from watchtui._core.definitions.model import Definition
from watchtui._core.errors import Refusal
from watchtui._core.secrets.masking import Mask
from watchtui._core.verdicts import cascade, groups
from watchtui._core.verdicts.edits import edited
from watchtui._core.watch import Note, Watch
from watchtui._home.environment import Environment, save_environment
from watchtui._store.database import Database, Transaction
from watchtui._store.rows import DEFINITION_COLUMNS, StoredDefinition, definition_from, dump_fields, watch_values
from watchtui._store.stored_watches import StoredWatches, assignments
from watchtui._store.user_writes import Changed, signal_runner

_SELECT_DEFINITION = f"SELECT {', '.join(DEFINITION_COLUMNS)} FROM definitions WHERE watch_id = ?"


class Edit(NamedTuple):
    """One watch's new definition, which has passed every check."""

    before: StoredDefinition
    after: StoredDefinition
    definition: Definition
    mask: Mask
    new_conditions: bool
    # For the watch's notes.
    summary: str | None = None
    # Set if it has gained a secret, and so needs a new file.
    environment: Environment | None = None
    renamed: bool = False


async def save_edit(database: Database, watch_id: int, edits: Mapping[int, Edit], now: float) -> Changed | None:
    """`edits` are for this watch and its members. None, with nothing written, if another edit has come in between."""
    async with database.transaction() as transaction:
        store = StoredWatches(transaction)
        require_active(watch := await store.tree(watch_id))
        edits = {each.id: edits[each.id] for each in watch.walk() if each.active and each.id and each.id in edits}
        for each_id, edit in edits.items():
            if definition_from(*(await transaction.run(_SELECT_DEFINITION, each_id))[0]) != edit.before:
                return None
        await signal_runner(transaction)
        await _save_definitions(database, transaction, edits)
        await cascade.apply(store, watch, changed := _with_edits(watch, edits, now), now)
        if changed.tally != watch.tally:  # a lower `need` may be met already
            await cascade.apply(store, changed, groups.advance(changed, now), now)
        return Changed([await store.tree(watch_id)], store.made_work)


def require_active(watch: Watch) -> None:
    if not watch.active:
        raise Refusal(f"watch {watch.id} has ended ({watch.state}), so it can't be edited; a verdict stays as it is")


def _with_edits(watch: Watch, edits: Mapping[int, Edit], now: float) -> Watch:
    if watch.members:
        watch = replace(watch, members=tuple(_with_edits(member, edits, now) for member in watch.members))
    if not (edit := edits.get(watch.id or 0)):
        return watch
    return replace(
        edited(watch, edit.definition, now, edit.mask, new_conditions=edit.new_conditions),
        name=edit.mask.start(edit.definition.name, 200) if edit.renamed else watch.name,
        notes=(*watch.notes, Note(now, edit.summary)) if edit.summary else watch.notes,
    )


async def _save_definitions(database: Database, transaction: Transaction, edits: Mapping[int, Edit]) -> None:
    # A fleet's members share one file.
    files: dict[tuple[str, Collection[tuple[str, str]]], str] = {}
    rows = []
    for watch_id, edit in edits.items():
        stored, file = edit.after, edit.after.environment
        if edit.environment:
            if (alike := (file, tuple(edit.environment.hidden.items()))) not in files:
                files[alike] = save_environment(database.home, edit.environment)
            file = files[alike]
        source = stored.source and json.dumps(stored.source)
        rows.append((json.dumps(stored.keys), dump_fields(stored.add_context), source, file, watch_id))
    update = "UPDATE definitions SET keys = ?, supplement = ?, source = ?, surroundings = ? WHERE watch_id = ?"
    await transaction.run_many(update, rows)


async def save_note(database: Database, watch_id: int, note: Note) -> Watch:
    """A watch that has ended takes notes too."""
    async with database.transaction() as transaction:
        watch = await StoredWatches(transaction).tree(watch_id)
        watch = replace(watch, notes=(*watch.notes, note))
        await transaction.run("UPDATE counters SET revision = revision + 1")
        update = f"UPDATE watches SET {assignments(['notes'])} WHERE id = ?"
        await transaction.run(update, *watch_values(watch, ["notes"]), watch_id)
    return watch
