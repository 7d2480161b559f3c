"""What an edit does to a watch's state: what starts again, and what is kept."""

from dataclasses import replace

from watchtui._core.definitions.group import GroupSpec
from watchtui._core.definitions.model import Definition
from watchtui._core.kinds.log import LogSpec
from watchtui._core.poll_state import Memory
from watchtui._core.secrets.masking import Mask
from watchtui._core.verdicts.lifecycle import begin
from watchtui._core.verdicts.memory import restart_clocks
from watchtui._core.watch import Watch


def edited(watch: Watch, definition: Definition, now: float, mask: Mask, *, new_conditions: bool) -> Watch:
    """The watch under its new definition. The higher version voids every poll that was made under the old one.

    Only `new_conditions` start the stages again: a new name must not forget a reboot that won't come twice.
    """
    watch = replace(watch, version=watch.version + 1)
    if watch.policy:
        assert isinstance(definition.target, GroupSpec)
        return replace(watch, policy=definition.target.applied_to(watch.policy))
    fresh = begin(definition, now, mask)
    watch = replace(watch, every=fresh.every, chip=fresh.chip)
    if not new_conditions:
        return replace(watch, progress=watch.progress if definition.progress else None)
    shown = watch.explanation
    return replace(
        watch,
        progress=None,
        sees="" if watch.begun else watch.sees,
        memory=_started_again(watch.memory, definition),
        explanation=replace(fresh.explanation, changes=shown.changes, seen=shown.seen, output=shown.output),
    )


def has_lost_its_start(memory: Memory, definition: Definition) -> bool:
    """It follows a log from its end, and where that was is not on record, as in a watch stored in format 1."""
    from_end = isinstance(definition.target, LogSpec) and definition.target.begin == "end"
    return from_end and memory.first_cursor is None and memory.cursor is not None and not memory.skip_lines


def _started_again(memory: Memory, definition: Definition) -> Memory:
    # Going back to the top of such a log would judge the lines of an earlier run.
    first_cursor = memory.cursor if has_lost_its_start(memory, definition) else memory.first_cursor
    return Memory(
        ever_read=memory.ever_read,
        ever_present=memory.ever_present,
        trail=restart_clocks(memory).trail,
        # Any other cursor says which process is meant, or which files were there before.
        cursor=first_cursor if definition.by_line else memory.cursor,
        first_cursor=first_cursor,
        skip_lines=memory.skip_lines,
        extra_polls=memory.extra_polls,
        # The next poll is made at once, unless the server has asked for a delay.
        not_before=memory.not_before,
        polled_at=memory.polled_at if memory.not_before else None,
    )
