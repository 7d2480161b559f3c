"""A fleet whose members take turns: its waves, how many more may fail, and what comes next."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, islice, takewhile

from textual.content import Content

from watchtui._core.membership import Role
from watchtui._core.text.plurals import counted
from watchtui._core.verdicts.groups.policy import needed
from watchtui._core.watch import Watch
from watchtui._ui import tones
from watchtui._ui.details.members import MemberStanding, mark_and_tone, standing_of
from watchtui._ui.main.pane.blocks import Block, Rank, graded
from watchtui._ui.main.pane.scene import Scene
from watchtui._ui.phrases import listed
from watchtui._ui.text import safe


def waves_of(fleet: Watch) -> list[tuple[str, list[Watch]]]:
    """Each wave with its label. A step between two waves is one by itself."""
    waves, number = [], 0
    for _, in_wave in groupby(fleet.steps, lambda member: member.wave):
        members = list(in_wave)
        number += (is_wave := members[0].role is not Role.BETWEEN)
        waves.append((f"wave {number}" if is_wave else "then", members))
    return waves


def pace(fleet: Watch) -> Iterator[str]:
    """For a fleet that is under way: its wave, and what is left of its failure budget."""
    policy, counts = fleet.policy, fleet.counts
    assert policy is not None
    if policy.waves:
        begun = {member.wave for member in fleet.steps[: fleet.schedule.next] if member.role is not Role.BETWEEN}
        yield f"wave {len(begun)} of {len(policy.waves)}"
    if policy.parallel:
        yield f"{policy.parallel:,} at a time"
    spare = policy.total - counts.skipped - counts.not_held - needed(policy, counts)
    if fleet.schedule.closed or spare < 0:
        yield "no more will begin" if policy.is_paced else "it can't hold"
    elif spare:
        yield f"{spare:,} more may fail"
    else:
        yield "no more may fail" if counts.not_held else "none may fail"


def coming_next(fleet: Watch) -> str | None:
    """The members, or the step between waves, that begin next."""
    queued = (member for member in fleet.steps[fleet.schedule.next :] if member.active and not member.begun)
    if fleet.schedule.closed or (first := next(queued, None)) is None:
        return None
    if first.role is Role.BETWEEN:
        return f"the question {first.target}" if first.kind == "approve" else first.name
    rest = (
        takewhile(lambda member: member.wave == first.wave, queued)
        if fleet.policy and fleet.policy.waves
        else islice(queued, 2)
    )
    return listed([first.name, *(member.name for member in rest)], 3)


def waves_block(fleet: Watch, names: dict[int | None, str], scene: Scene) -> Block:
    """A line for each wave. When not all fit, the current one and those around it are kept."""
    waves = waves_of(fleet)
    current = next((at for at, (_, members) in enumerate(waves) if members[0].wave == fleet.schedule.wave), 0)
    column = max(len(label) for label, _ in waves) + 2

    def line(index: int) -> Content:
        label, members = waves[index]
        start = safe(label.ljust(column), "bold" if index == current else tones.QUIET)
        return start + _cells(members, names, scene._replace(width=scene.width - column))

    def draw(room: int) -> list[Content]:
        first = max(min(current - (room - 1) // 2, len(waves) - room), 0)
        return [line(index) for index in range(first, first + room)]

    return Block(graded(len(waves), Rank.IMPORTANT, *[Rank.USEFUL] * 4, Rank.OPTIONAL), draw)


def _cells(members: Sequence[Watch], names: dict[int | None, str], scene: Scene) -> Content:
    """With names if they fit, or else a mark for each member, or else a count for each mark."""
    standings = [standing_of(member) for member in members]
    looks = {standing: mark_and_tone(standing, scene.glyphs) for standing in set(standings)}
    spelled = [names.get(member.id, member.name) for member in members]
    if len(members) == 1 or sum(len(name) + 4 for name in spelled) - 2 <= scene.width:
        cells = (
            safe(f"{looks[standing][0]} ", looks[standing][1])
            + safe(name, f"bold {looks[standing][1]}" if standing <= MemberStanding.WAITING else tones.QUIET)
            for name, standing in zip(spelled, standings, strict=True)
        )
        return Content("  ").join(cells)
    if len(members) <= scene.width:
        return Content.assemble(
            *((looks[each][0] * len(list(run)), looks[each][1]) for each, run in groupby(standings))
        )
    counts = (safe(f"{looks[each][0]} {count:,}", looks[each][1]) for each, count in sorted(Counter(standings).items()))
    return Content("  ").join(counts) + safe(f"  of {counted(len(members), 'member')}", tones.QUIET)
