"""Editing an active watch, and adding a note to any."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

from watchtui._control.admission import admit_edit
from watchtui._control.waiting import wake_runner
from watchtui._core.definitions.options import (
    CONDITION_KEYS,
    EDITABLE_KEYS,
    FAILURE_KEYS,
    GROUP_KEYS,
    POLICY_KEYS,
    SUCCESS_KEYS,
)
from watchtui._core.definitions.step_values import check_edited_values
from watchtui._core.definitions.stored import DAMAGED, StoredDefinition
from watchtui._core.errors import Refusal
from watchtui._core.membership import Role
from watchtui._core.parsing.fields import plain
from watchtui._core.secrets.masking import Mask, TypedSecrets
from watchtui._core.text.plurals import counted
from watchtui._core.text.printable import cut, printable
from watchtui._core.text.values import spell
from watchtui._core.verdicts.edits import has_lost_its_start
from watchtui._core.verdicts.groups.telling import with_secrets_masked
from watchtui._core.watch import Note, Watch
from watchtui._home.config import Config, load_config
from watchtui._home.environment import Environment, load_environment
from watchtui._home.paths import Home
from watchtui._store import edits, queries
from watchtui._store.database import Database, outdated_runner_replaced
from watchtui._store.edits import Edit
from watchtui._system.threads import in_thread

# Any other key is each member's in a group.
_GROUPS_OWN = tuple(key for key in EDITABLE_KEYS if key in GROUP_KEYS)
_LONGEST_NOTE = 4000
_LONGEST_VALUE = 200

# A key's new value, or None to remove the key.
Changes = Mapping[str, object]


class Edited(NamedTuple):
    """A watch after an edit, and what its user might not expect."""

    watch: Watch
    warnings: list[str]


async def edit(database: Database, watch_id: int, changes: Changes, *, start: bool = True) -> Edited:
    """Once this has returned, no verdict comes from the old conditions. Raises Refusal, with nothing changed.

    Without `start`, no runner is started.
    """
    _check_editable(changes, watch_id)
    async with outdated_runner_replaced(database.home):
        while True:
            edits.require_active(watch := await queries.watch(database, watch_id))
            stored = {each.id or 0: await queries.definition(database, each.id or 0) for each in watch.walk()}
            planned = await in_thread(partial(_planned, watch, stored, changes, database.home))
            if changed := await edits.save_edit(database, watch_id, planned, database.now()):
                break
    if start:
        await wake_runner(database)
    return Edited(changed, list(dict.fromkeys(_warnings(watch, changed, planned))))


async def add_note(database: Database, watch_id: int, text: str) -> Watch:
    if not (text := printable(text).strip()):
        raise Refusal("the note is empty")
    if len(text) > _LONGEST_NOTE:
        raise Refusal(f"the note is over the limit of {_LONGEST_NOTE:,} characters")
    await queries.watch(database, watch_id, members=False)
    stored, mask = await queries.definition(database, watch_id), Mask()
    with suppress(OSError, ValueError):  # the file goes when the watch ends
        mask = Mask(load_environment(database.home, stored.environment).secrets)
    return await edits.save_note(database, watch_id, Note(database.now(), mask.text(text)))


def _check_editable(changes: Changes, watch_id: int) -> None:
    if not changes:
        raise Refusal("say what to change", flag_advice="give a flag such as --until, --every, --name or --notify")
    for key in changes:
        if key in ("timeout", "max_polls"):
            advice = f"`watchtui extend {watch_id} 30m` gives it more time"
            raise Refusal("an edit keeps the watch's bound", key=key, flag_advice=advice)
        if key not in EDITABLE_KEYS:
            problem = (
                "an edit changes conditions, pace, name, messages, channels and actions; for this, add a new watch"
            )
            raise Refusal(problem, key=key)


def _planned(top: Watch, stored: Mapping[int, StoredDefinition], changes: Changes, home: Home) -> dict[int, Edit]:
    admitted = partial(_admitted, home=home, config=load_config(home), environment_named=cache(partial(_load, home)))
    top_id = top.id or 0
    if not top.is_group and (rule := next((key for key in POLICY_KEYS if key in changes), None)):
        raise Refusal(f"goes only with a group, and watch {top_id} is none", key=rule)
    for_members = {key: value for key, value in changes.items() if top.is_group and key not in _GROUPS_OWN}
    members = _members_to_edit(top, stored, for_members)
    own_changes = {key: value for key, value in changes.items() if key not in for_members}
    check_edited_values(own_changes, top.links.values)
    for member in members:
        check_edited_values(for_members, member.links.values)
    planned = {member.id or 0: admitted(stored[member.id or 0], for_members) for member in members}
    own = admitted(stored[top_id], own_changes)
    planned[top_id] = own
    # The source and the note have the changes as they were typed, with their variables open.
    environment = own.environment or _load(home, own.before.environment)
    concealed: Any = TypedSecrets(environment.hidden, environment.env).conceal(
        plain({k: v for k, v in changes.items() if v is not None})
    )
    typed = {key: concealed.get(key) for key in changes}
    old_keys = {**planned[next(iter(planned))].before.keys, **own.before.keys}
    source = own.before.source and _edited_source(own.before.source, typed)
    summary = own.mask.text(_summary(typed, old_keys))
    return planned | {top_id: own._replace(after=replace(own.after, source=source), summary=summary)}


def _load(home: Home, name: str) -> Environment:
    try:
        return load_environment(home, name)
    except (FileNotFoundError, ValueError):
        raise Refusal("the file with this watch's folder and environment is lost; add the watch again") from None


def _members_to_edit(group: Watch, stored: Mapping[int, StoredDefinition], changes: Changes) -> list[Watch]:
    if not (condition := next((key for key in changes if key in CONDITION_KEYS), None)):
        return [each for each in group.walk() if changes and each.active and not each.is_group]
    if not (inner := group.wrapped or group).is_group:
        edits.require_active(inner)
        return [inner]
    members = [member.wrapped or member for member in inner.steps]
    conditions = [[stored[member.id or 0].keys.get(key) for key in CONDITION_KEYS] for member in members]
    # A member's own conditions must not be overwritten by a change that was meant for another.
    alike = inner.kind == "each" or (inner.kind == "all" and all(each == conditions[0] for each in conditions))
    if not alike or any(member.is_group or member.role is not Role.STEP for member in members):
        advice = f"`watchtui show {group.id}` gives their ids"
        problem = f"the members of watch {group.id} have conditions of their own, so edit one of them"
        raise Refusal(problem, key=condition, flag_advice=advice)
    return [member for member in members if member.active]


def _admitted(
    stored: StoredDefinition,
    changes: Changes,
    *,
    home: Home,
    config: Config,
    environment_named: Callable[[str], Environment],
) -> Edit:
    if not stored.keys:
        raise Refusal(f"this watch can't be edited: {DAMAGED}")
    kept = {key: value for key, value in stored.keys.items() if changes.get(key, value) is not None}
    given = {key: value for key, value in changes.items() if value is not None}
    before = environment_named(stored.environment)
    admitted, environment = admit_edit(kept, stored.add_context, given, home, config, before)
    return Edit(
        before=stored,
        after=replace(stored, keys=admitted.keys, add_context=admitted.add_context),
        definition=admitted.definition,
        mask=admitted.mask(environment.hidden),
        new_conditions=any(admitted.keys.get(key) != stored.keys.get(key) for key in CONDITION_KEYS),
        environment=None if environment.hidden == before.hidden else environment,
        renamed="name" in changes,
    )


def _edited_source(source: Mapping[str, Any], changes: Changes) -> dict[str, Any]:
    """So that `save` writes the definition as it was mended."""
    if "all" in source and (conditions := {key: changes[key] for key in CONDITION_KEYS if key in changes}):
        source = {**source, "all": [_edited_source(member, conditions) for member in source["all"]]}
    if "all" in source or "steps" in source:
        allowed = (*_GROUPS_OWN, "every", "poll_timeout")
        changes = {key: value for key, value in changes.items() if key in allowed}
    replaced = _replaced_by(changes)
    kept = {key: value for key, value in source.items() if key not in replaced}
    return kept | {key: value for key, value in changes.items() if value is not None}


def _replaced_by(changes: Changes) -> set[str]:
    given = {key for key, value in changes.items() if value is not None}
    return {*changes, *(key for ways in (SUCCESS_KEYS, FAILURE_KEYS) if given.intersection(ways) for key in ways)}


def _summary(changes: Changes, old_keys: Mapping[str, Any]) -> str:
    def shown(value: object) -> str:
        return cut(spell(with_secrets_masked(value)), _LONGEST_VALUE)

    parts = []
    for key, value in changes.items():
        old = [each for each in _replaced_by({key: value}) if each in old_keys]
        was = ", ".join(shown(old_keys[each]) if each == key else f"{each}: {shown(old_keys[each])}" for each in old)
        parts.append(f"{key}: {'removed' if value is None else shown(value)}" + (f" (was {was})" if was else ""))
    return "edited " + "; ".join(parts)


def _warnings(before: Watch, after: Watch, planned: Mapping[int, Edit]) -> Iterator[str]:
    now = {each.id: each for each in after.walk()}  # which may include a guard that was put up again meanwhile
    for old in before.walk():
        if not ((new := now[old.id]).active and (edit := planned.get(new.id or 0)) and edit.new_conditions):
            continue
        yield from new.explanation.warnings
        if has_lost_its_start(old.memory, edit.definition):
            yield "where the log ended when this watch began is not on record, so it is judged only from here on"
        lacks_files = "file.fresh" in edit.definition.names and "file.fresh" not in str(edit.before.keys)
        # A step that has not begun still gets its baseline, if one was planned for it.
        too_late = old.polls or not (old.begun or old.baseline_due)
        if too_late and (lacks_files or (edit.definition.needs_baseline and not old.memory.trail)):
            yield "there is no earlier value to compare with, so only what changes after the next poll counts"
    ended = sum(not (member.active or member.skipped) for member in after.steps)
    if ended and after.active and any(edit.new_conditions for edit in planned.values()):
        yield f"{counted(ended, 'member')} had already ended, and a verdict stays as it is"
