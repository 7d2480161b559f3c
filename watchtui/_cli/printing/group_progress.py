"""A group's progress in words, for `wait`."""

import time
from collections.abc import Iterator

from watchtui._core.reports.history import time_left
from watchtui._core.reports.standing import below, latest, state_word, went_badly
from watchtui._core.text.printable import cut
from watchtui._core.verdicts.messages import headline, message_with_caveats
from watchtui._core.watch import Watch

_MOST_NAMES = 30


def group_lines(group: Watch, room: int) -> list[str]:
    """A line for the group, and up to `room` more for the members that have failed or are still out."""
    clock = "paused" if group.paused_at else time_left(group, time.time())
    lines = [" | ".join(filter(None, [group.name, *_counts(group), clock]))]
    begun = [member for member in group.walk() if not (member.tally or member.queued)]
    shown = [*filter(went_badly, begun), *(member for member in begun if member.active)]
    each_on_a_line = shown if len(shown) <= room else shown[: max(room - 1, 0)]
    width = min(max((len(member.name) for member in each_on_a_line), default=0), 30)
    for member in each_on_a_line:
        state = "waiting" if member.active and not member.paused_at else state_word(member)
        lines.append(f"  {cut(member.name, width):<{width}}  {state:<9}  {cut(latest(member), 300)}".rstrip())
    if room and (rest := shown[len(each_on_a_line) :]):
        lines.append(f"  and {len(rest):,} more: {', '.join(member.name for member in rest[:_MOST_NAMES])}")
    return lines


def _counts(group: Watch) -> Iterator[str]:
    """Its own, and those of the step that it is on."""
    yield group.sees
    if group.kind == "steps" and group.tally and (step := group.members[group.tally.step]).tally:
        yield from _counts(step)


def member_endings(group: Watch, said: set[int]) -> list[str]:
    """A line for each member that has ended and is not in `said`, which is kept up to date. Places stand for ids."""
    new = [(place, *named) for place, named in enumerate(below(group)) if not named[1].active and place not in said]
    said.update(place for place, _, _ in new)
    # An inner group ends at the same moment as the member that decides it.
    new.sort(key=lambda each: (each[2].ended_at or 0, each[2].queued, bool(each[2].tally)))
    return [f"{name}: {_ending(member)}" for _, name, member in new]


def _ending(member: Watch) -> str:
    words = f"{headline(member)}: {member.detail}" if member.verdict else member.detail or headline(member)
    return message_with_caveats(cut(words, 500), already=member.already, late=member.late)
