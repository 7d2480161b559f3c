"""Storing an edit or a note. Each is one transaction."""

import json
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

from watchtui._core.definitions.model import Definition
from watchtui._core.definitions.stored import StoredDefinition
from watchtui._core.errors import Refusal
from watchtui._core.secrets.masking import Mask
from watchtui._core.verdicts.edits import edited
from watchtui._core.verdicts.groups.advancing import commit
from watchtui._core.verdicts.groups.unit_of_work import UnitOfWork
from watchtui._core.watch import Note, Watch
from watchtui._home.environment import Environment, save_environment
from watchtui._store.database import Database, Transaction
from watchtui._store.rows import DEFINITION_COLUMNS, definition_from, dump_fields
from watchtui._store.stored_watches import StoredWatches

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


async def save_edit(database: Database, watch_id: int, edits: Mapping[int, Edit], now: float) -> Watch | None:
    """`edits` are for this watch and its members. None, with nothing written, if another edit has come in between."""
    async with database.transaction() as transaction:
        work = UnitOfWork(StoredWatches(transaction), now)
        require_active(watch := await work.get(watch_id))
        edits = {key: edit for key, edit in edits.items() if (await work.get(key)).active}
        for each_id, edit in edits.items():
            if definition_from(*(await transaction.run(_SELECT_DEFINITION, each_id))[0]) != edit.before:
                return None
        await _save_definitions(database, transaction, edits)
        for each_id, edit in edits.items():
            await work.put(_with_edit(await work.get(each_id), edit, now))
        work.unsettled[watch_id] = None  # a lower `need` may be met already
        await commit(work)
        return await work.shown_tree(watch)


def require_active(watch: Watch) -> None:
    if not watch.active:
        raise Refusal(f"watch {watch.id} has ended ({watch.state}), so it can't be edited; a verdict stays as it is")


def _with_edit(watch: Watch, edit: Edit, now: float) -> Watch:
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
    update = "UPDATE definitions SET keys = ?, defaults = ?, source = ?, environment = ? WHERE watch_id = ?"
    await transaction.run_many(update, rows)


async def save_note(database: Database, watch_id: int, note: Note) -> Watch:
    """A watch that has ended takes notes too."""
    async with database.transaction() as transaction:
        work = UnitOfWork(StoredWatches(transaction), note.at)
        watch = await work.get(watch_id)
        await work.update(watch, notes=(*watch.notes, note))
        await work.save()
        return await work.shown_tree(watch)
