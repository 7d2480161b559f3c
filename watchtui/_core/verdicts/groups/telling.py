"""Giving a verdict its message and its deliveries, and telling channels of what comes before or after a verdict."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

from watchtui._core.definitions.group import define_ending
from watchtui._core.definitions.model import Definition
from watchtui._core.errors import Refusal
from watchtui._core.secrets.masking import MASKED, Mask
from watchtui._core.text.lazy_regex import lazy_regex
from watchtui._core.text.templates import map_text
from watchtui._core.verdicts.groups.unit_of_work import UnitOfWork, id_of
from watchtui._core.verdicts.groups.wording import PATH_SEPARATOR, Aftermath
from watchtui._core.verdicts.messages import action_for, default_message, with_final_message
from watchtui._core.verdicts.outbox import deliveries, notices
from watchtui._core.watch import Watch, copy_with

_HIDDEN = lazy_regex(r"\{hidden\.[0-9]+\}")


def with_secrets_masked(data: object) -> Any:
    """Stored data, with stars where a typed secret stood."""
    return map_text(data, lambda text: _HIDDEN.sub(MASKED, text))


async def announce(work: UnitOfWork, watch: Watch, aftermath: Aftermath, *, silent: bool = False) -> None:
    """Keep a watch that has just ended, with its message. Unless it is `silent`, queue its messages and its action."""
    definition, keys = (None, {}) if silent else await _ending_of(work, watch)
    if definition and (watch.message is None or (action_for(definition, watch) and not watch.memory.action_values)):
        worded = with_final_message(definition, watch, None, work.now, Mask())
        watch = copy_with(worded, message=watch.message or worded.message)
    message = watch.message or (f"{watch.name}: {watch.detail}" if silent else default_message(watch))
    outermost = watch.parent is None
    watch = copy_with(
        watch,
        message=aftermath.around(message),
        # A member's detail is quoted by its groups, which say for themselves what is left.
        detail=aftermath.around(watch.detail or "") if outermost else watch.detail,
        unseen=outermost and not silent,
    )
    await work.put(watch)
    if definition:
        work.deliver(watch, deliveries(definition, keys, watch))


async def tell(work: UnitOfWork, watch: Watch, what: str, words: str) -> None:
    """Send a message to the watch's channels, or else to those of the nearest group that has any."""
    chain = [watch, *await work.groups_above(watch)]
    # A group that only wraps a watch has that watch's name.
    names = [each.name for each, above in pairwise(chain) if not (above.policy and above.policy.wraps)]
    path = PATH_SEPARATOR.join([chain[-1].name, *reversed(names)])
    for each in chain:
        if (definition := (await _ending_of(work, each))[0]) and definition.notify:
            work.deliver(watch, notices(definition.notify, f"{chain[-1].name}: {what}", f"{path}: {words}", work.now))
            return


async def _ending_of(work: UnitOfWork, watch: Watch) -> tuple[Definition | None, Mapping[str, Any]]:
    """The part of its definition that words and delivers a verdict, and all its keys as they are kept."""
    keys, context = await work.watches.keys(id_of(watch))
    if watch.rollback_of is not None:  # the release's own wording and actions are not for its rollback
        keys = {key: value for key, value in keys.items() if key in ("notify", "origin")}
    masked = replace(context, fixed=with_secrets_masked(context.fixed), args=with_secrets_masked(context.args))
    try:
        return define_ending(with_secrets_masked(keys), masked), {**context.preset, **keys}
    except Refusal:  # a damaged definition must not keep the verdict back
        return None, {}
