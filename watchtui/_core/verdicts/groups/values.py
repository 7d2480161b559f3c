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
        try:
            values[use.token] = _value(await work.get(id_of(watch) + use.source), use)
        except MissingValue:
            if use.required:
                raise
    return values


def with_known_values(watch: Watch, ended: Mapping[int | None, Watch]) -> Watch:
    """A tree that is yet to run, with the values that it will take from steps which have `ended`."""
    values = {}
    for use in watch.links.values:
        with suppress(KeyError, MissingValue):
            values[use.token] = _value(ended[id_of(watch) + use.source], use)
    return copy_with(watch, values=values, members=tuple(with_known_values(each, ended) for each in watch.members))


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
