"""How a group's members stand, in the marks and words that the details screen and the pane share."""

from collections.abc import Iterator, Sequence
from enum import IntEnum

from textual.content import Content

from watchtui._core.membership import Role, Rollback
from watchtui._core.phases import Phase, ShownPhase
from watchtui._core.reports.history import local_time
from watchtui._core.text.durations import spell_duration
from watchtui._core.verdicts.groups.wording import PATH_SEPARATOR, cause_of
from watchtui._core.verdicts.messages import headline
from watchtui._core.watch import Reason, State, Watch
from watchtui._ui import tones
from watchtui._ui.focus import current_step, failures, wrapped_by
from watchtui._ui.glyphs import Glyphs
from watchtui._ui.lines import abridged, fit
from watchtui._ui.phrases import roughly
from watchtui._ui.text import safe

_WIDEST_NAME = 32


class MemberStanding(IntEnum):
    """Where a member stands in its group, the most troubling first."""

    NOT_HELD = 0
    UNREADABLE = 1
    WAITING = 2
    PAUSED = 3
    NOT_BEGUN = 4
    CANCELLED = 5
    SKIPPED = 6
    UNDONE = 7
    HELD = 8


def standing_of(member: Watch) -> MemberStanding:
    if member.phase is Phase.QUEUED:  # as most of a large release are
        return MemberStanding.NOT_BEGUN
    if member.skipped:
        return MemberStanding.SKIPPED
    if member.state is State.DONE:
        return MemberStanding.UNDONE if member.rollback is Rollback.DONE else MemberStanding.HELD
    if not member.begun and member.state is not State.CANCELLED:
        return MemberStanding.NOT_BEGUN
    if not member.active:
        return MemberStanding.CANCELLED if member.state is State.CANCELLED else MemberStanding.NOT_HELD
    if member.shown_phase is ShownPhase.PAUSED:
        return MemberStanding.PAUSED
    return MemberStanding.UNREADABLE if member.error or member.memory.stalled_at else MemberStanding.WAITING


def mark_and_tone(standing: MemberStanding, glyphs: Glyphs) -> tuple[str, str]:
    """The marks differ where it matters, for a terminal without colours."""
    return {
        MemberStanding.NOT_HELD: (glyphs.false, tones.BAD),
        MemberStanding.UNREADABLE: (glyphs.warning, tones.WARNING),
        MemberStanding.WAITING: (glyphs.active, tones.BUSY),
        MemberStanding.PAUSED: ("=", tones.WARNING),
        MemberStanding.NOT_BEGUN: (".", tones.QUIET),
        MemberStanding.UNDONE: (glyphs.undone, tones.QUIET),
        MemberStanding.HELD: (glyphs.true, tones.GOOD),
    }.get(standing, (glyphs.nothing, tones.QUIET))


def cause_in_words(member: Watch) -> str:
    """What keeps a member from holding, or what kept it. Empty for one that has held."""
    standing = standing_of(member)
    if standing is MemberStanding.HELD:
        return ""
    if standing is MemberStanding.SKIPPED:
        return "skipped"
    if standing is MemberStanding.UNDONE:
        return "undone"
    if member.role.unwinds and not member.begun:
        return "not needed" if not member.active else "only if needed" if member.role is Role.UNDO else "at the end"
    if standing is MemberStanding.NOT_BEGUN and member.active:
        return f"starts at {local_time(member.due_at, '%a %H:%M')}" if member.due_at else "not begun"
    if standing is MemberStanding.NOT_BEGUN:
        return headline(member)
    if standing is MemberStanding.PAUSED:
        return "paused"
    if member.phase is Phase.RUNNING and (step := current_step(member)) and step.active:
        doing = "" if step.is_job and not step.memory.stalled_at else cause_in_words(step)
        return doing or "running" if step is wrapped_by(member) else ": ".join(filter(None, [step.name, doing]))
    if member.active:
        nothing_yet = "running" if member.is_job else "not polled yet"
        return "stalled" if member.memory.stalled_at else member.error or member.progress or member.sees or nothing_yet
    if found := failures(member):
        return ": ".join(filter(None, [PATH_SEPARATOR.join(found[0].path), cause_in_words(found[0].watch)]))
    if member.state is State.TIMED_OUT and member.sees and not member.is_group:
        return f"{headline(member)}: {member.sees}"
    return f"{headline(member)}: {member.explanation.cause}" if member.explanation.cause else cause_of(member)


def time_taken(member: Watch, now: float) -> str:
    if not member.begun:
        return ""
    if member.ended_at is None:
        return roughly((member.paused_at or now) - member.started_at)
    return spell_duration(member.ended_at - member.started_at)


def name_width(members: Sequence[Watch], at_most: int = _WIDEST_NAME) -> int:
    return min(max(safe(member.name).cell_length for member in members), at_most)


def member_line(member: Watch, words: str, now: float, glyphs: Glyphs, column: int) -> Content:
    """Its mark, its name in `column` cells, its time, and the words."""
    standing = standing_of(member)
    mark, tone = mark_and_tone(standing, glyphs)
    style = "bold" if standing <= MemberStanding.PAUSED else "" if standing is MemberStanding.HELD else tones.QUIET
    return Content.assemble(
        (f"{mark} ", f"bold {tone}"),
        fit(abridged(safe(member.name, style), column), column),
        (f" {time_taken(member, now):>6}  ", tones.QUIET),
        safe(words, "" if standing is MemberStanding.WAITING else tone),
    )


def member_lines(group: Watch, now: float, glyphs: Glyphs) -> list[Content]:
    """Everything below a group, with its id: steps in their order, and other members with the trouble first.

    A cause is given once, beside the member that it comes from.
    """
    digits = len(str(max(each.id or 0 for each in group.walk())))

    def below(parent: Watch, indent: str) -> Iterator[Content]:
        column, steps, unreached = name_width(parent.members), list(parent.steps), 0
        if parent.kind != "steps":
            steps = sorted((step for step in steps if step.reason is not Reason.NOT_RUN or step.begun), key=standing_of)
            unreached = len(parent.steps) - len(steps)
        for member in (*steps, *parent.members[len(parent.steps) :]):
            is_open = bool(member.members) and (member.begun or parent is group)
            words = headline(member) if is_open and member.went_badly else cause_in_words(member)
            line = member_line(member, words, now, glyphs, column)
            yield Content.assemble((f"{member.id:>{digits}}  {indent}", tones.QUIET), line)
            if is_open:
                yield from below(member, indent + "  ")
        if unreached:
            yield safe(f"{'':>{digits}}  {indent}. {unreached:,} not reached", tones.QUIET)

    return list(below(group, ""))
