"""How a group's members stand, in the marks and words that the details screen and the pane share."""

from collections.abc import Iterator, Sequence
from enum import IntEnum

from textual.content import Content

from watchtui._core.phases import ShownPhase
from watchtui._core.text.durations import spell_duration
from watchtui._core.verdicts.groups.wording import cause_of
from watchtui._core.verdicts.messages import headline
from watchtui._core.watch import State, Watch
from watchtui._ui import tones
from watchtui._ui.glyphs import Glyphs
from watchtui._ui.lines import abridged, fit
from watchtui._ui.phrases import roughly
from watchtui._ui.text import safe

_WIDEST_NAME = 32


class Standing(IntEnum):
    """Where a member stands in its group, the most troubling first."""

    NOT_HELD = 0
    UNREADABLE = 1
    WAITING = 2
    PAUSED = 3
    NOT_BEGUN = 4
    CANCELLED = 5
    SKIPPED = 6
    HELD = 7


def standing_of(member: Watch) -> Standing:
    if member.skipped:
        return Standing.SKIPPED
    if member.state is State.DONE:
        return Standing.HELD
    if not member.begun and member.state is not State.CANCELLED:
        return Standing.NOT_BEGUN
    if not member.active:
        return Standing.CANCELLED if member.state is State.CANCELLED else Standing.NOT_HELD
    if member.shown_phase is ShownPhase.PAUSED:
        return Standing.PAUSED
    return Standing.UNREADABLE if member.error else Standing.WAITING


def mark_and_tone(standing: Standing, glyphs: Glyphs) -> tuple[str, str]:
    """The marks differ where it matters, for a terminal without colours."""
    return {
        Standing.NOT_HELD: (glyphs.false, tones.BAD),
        Standing.UNREADABLE: (glyphs.warning, tones.WARNING),
        Standing.WAITING: (glyphs.active, tones.BUSY),
        Standing.PAUSED: ("=", tones.WARNING),
        Standing.NOT_BEGUN: (".", tones.QUIET),
        Standing.HELD: (glyphs.true, tones.GOOD),
    }.get(standing, (glyphs.nothing, tones.QUIET))


def cause_in_words(member: Watch) -> str:
    """What keeps a member from holding, or what kept it. Empty for one that has held."""
    standing = standing_of(member)
    if standing is Standing.HELD:
        return ""
    if standing is Standing.SKIPPED:
        return "skipped"
    if standing is Standing.NOT_BEGUN:
        return "not begun" if member.active else headline(member)
    if standing is Standing.PAUSED:
        return "paused"
    if member.active:
        return member.error or member.progress or member.sees or "not polled yet"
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
    style = "bold" if standing <= Standing.PAUSED else "" if standing is Standing.HELD else tones.QUIET
    return Content.assemble(
        (f"{mark} ", f"bold {tone}"),
        fit(abridged(safe(member.name, style), column), column),
        (f" {time_taken(member, now):>6}  ", tones.QUIET),
        safe(words, "" if standing is Standing.WAITING else tone),
    )


def member_lines(group: Watch, now: float, glyphs: Glyphs) -> list[Content]:
    """Everything below a group, with its id: steps in their order, and other members with the trouble first."""
    digits = len(str(max(each.id or 0 for each in group.walk())))

    def below(parent: Watch, indent: str) -> Iterator[Content]:
        column = name_width(parent.members)
        for member in parent.members if parent.kind == "steps" else sorted(parent.members, key=standing_of):
            line = member_line(member, cause_in_words(member), now, glyphs, column)
            yield Content.assemble((f"{member.id:>{digits}}  {indent}", tones.QUIET), line)
            if member.members:
                yield from below(member, indent + "  ")

    return list(below(group, ""))
