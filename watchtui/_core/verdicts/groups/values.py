"""Reading the values that a step takes from earlier ones."""

from collections.abc import Mapping
from contextlib import suppress

from watchtui._core.membership import ValueUse
from watchtui._core.secrets.masking import MASKED
from watchtui._core.text.templates import follow
from watchtui._core.text.values import poll_of, spell
from watchtui._core.verdicts.groups.unit_of_work import UnitOfWork, id_of
from watchtui._core.watch import Watch, copy_with

# A longer capture is cut to this length when it is kept.
_LONGEST_CAPTURE = 4000


class MissingValue(Exception):
    """A step can't run, for want of a value. The text says which, and why."""


async def values_for(work: UnitOfWork, watch: Watch) -> Mapping[str, str]:
    """By their tokens. Raises MissingValue, but not for one that only a message or an action uses."""
    values = {}
    for use in watch.links.values:
        source = await work.get(id_of(watch) + use.source)
        # A guard that is put up again stands behind the guards that were put up again before it.
        if watch.spare and (again := await work.linked(source, source.links.again)) and again.ran:
            source = again
        try:
            values[use.token] = _value_for(watch, source, use)
        except MissingValue:
            if use.required:
                raise
    return values


def with_known_values(tree: Watch) -> Watch:
    """A tree that is yet to run, with the values that are known already."""
    ended = {each.id: each for each in tree.walk() if not each.active}

    def filled(watch: Watch) -> Watch:
        values = {}
        for use in watch.links.values:
            # In a retry, which of two values an `undo` gets depends on how far that comes.
            if tree.rollback_of is not None or use.token not in watch.earlier_runs.values:
                with suppress(KeyError, MissingValue):
                    values[use.token] = _value_for(watch, ended[id_of(watch) + use.source], use)
        return copy_with(watch, values=values, members=tuple(map(filled, watch.members)))

    return filled(tree)


def value_or_none(source: Watch, use: ValueUse) -> str | None:
    with suppress(MissingValue):
        return _value(source, use)
    return None


def _value_for(watch: Watch, source: Watch, use: ValueUse) -> str:
    if use.token not in watch.earlier_runs.values:
        return _value(source, use)
    if (value := watch.earlier_runs.values[use.token]) is None:
        raise MissingValue(f"{{{use.token}}} had no value when the step ran")
    return value


def _value(source: Watch, use: ValueUse) -> str:
    known: dict[str, object] = {"captured": source.memory.captured}
    if source.last is not None:
        known["poll"] = poll_of(source.last)
    try:
        value = follow(known, use.path)
    except LookupError:
        value = None
    if value is None:
        problem = "has no value"
    elif not (text := spell(value)).strip():
        problem = "is empty"
    elif MASKED in text:
        problem = "holds a secret, which is not kept"
    elif len(text) >= _LONGEST_CAPTURE and text.endswith("…"):
        problem = "was too long to be kept whole"
    else:
        return text
    raise MissingValue(f"{{{use.token}}} {problem}")
