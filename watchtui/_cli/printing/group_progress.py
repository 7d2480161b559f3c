"""A group's progress in words, for `wait`."""

import time
from collections.abc import Iterator

from watchtui._core.membership import Role
from watchtui._core.reports.history import time_left
from watchtui._core.reports.standing import current_step, latest, state_word
from watchtui._core.text.printable import cut
from watchtui._core.verdicts.groups.wording import below
from watchtui._core.verdicts.messages import headline, message_with_caveats
from watchtui._core.watch import State, Watch

_MOST_NAMES = 30


def group_lines(group: Watch, room: int) -> list[str]:
    """A line for the group, and up to `room` more for the members that have failed or are still out."""
    clock = "paused" if group.paused_at else time_left(group, time.time())
    lines = [" | ".join(filter(None, [group.name, *_counts(group), clock]))]
    begun = [member for member in group.walk() if member.begun and not member.is_group]
    shown = [*(member for member in begun if member.went_badly), *(member for member in begun if member.active)]
    each_on_a_line = shown if len(shown) <= room else shown[: max(room - 1, 0)]
    width = min(max((len(member.name) for member in each_on_a_line), default=0), 30)
    for member in each_on_a_line:
        state = ("running" if member.is_job else "waiting") if state_word(member) == "active" else state_word(member)
        lines.append(f"  {cut(member.name, width):<{width}}  {state:<9}  {cut(latest(member), 300)}".rstrip())
    if room and (rest := shown[len(each_on_a_line) :]):
        lines.append(f"  and {len(rest):,} more: {', '.join(member.name for member in rest[:_MOST_NAMES])}")
    return lines


def _counts(group: Watch) -> Iterator[str]:
    """Its own, and those of the step that it is on."""
    if not (group.policy and group.policy.wraps) or group.unwinding:
        yield group.sees
    if (step := current_step(group)) and step.is_group:
        yield from _counts(step)


def member_endings(group: Watch, said: set[int | None]) -> list[str]:
    """A line for each member that began, has ended and is not in `said`, which is kept up to date."""
    new = [each for each in below(group) if each.path and not (each.watch.active or each.watch.id in said)]
    said.update(each.watch.id for each in new)
    # A group's cause is in a member's line already, and a member that a group only wraps has that group's line.
    shown = (each for each in new if each.watch.begun and not (each.watch.kept or _needs_no_line(each.watch)))
    # An inner group ends at the same moment as the member that decides it.
    in_order = sorted(shown, key=lambda each: (each.watch.ended_at or 0, each.watch.is_group))
    return [f"{each.name}: {_ending(each.watch)}" for each in in_order]


def _needs_no_line(watch: Watch) -> bool:
    if watch.role is Role.SERVER:  # `wait` itself says whether it is left running
        return watch.state is State.DONE
    return watch.policy is not None and (watch.policy.wraps or watch.went_badly)


def _ending(member: Watch) -> str:
    words = f"{headline(member)}: {member.detail}" if member.verdict else member.detail or headline(member)
    return message_with_caveats(cut(words, 500), already=member.already, late=member.late)
