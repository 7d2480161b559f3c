"""Members that run side by side: the causes counted, with who has them, and a grid with a cell for each member."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from textual.content import Content

from watchtui._core.phases import Phase
from watchtui._core.text.plurals import counted
from watchtui._core.verdicts.groups.policy import needed
from watchtui._core.watch import Watch
from watchtui._ui import tones
from watchtui._ui.details.members import MemberStanding, mark_and_tone
from watchtui._ui.lines import fit
from watchtui._ui.main.pane.blocks import Block, Rank, first_lines, graded, wrapped
from watchtui._ui.main.pane.causes import Census, SharedCause
from watchtui._ui.main.pane.scene import Scene
from watchtui._ui.main.pane.waves import coming_next, pace, waves_block
from watchtui._ui.text import safe

_WIDEST_CELL_NAME = 24
_COUNTED_AS = {
    MemberStanding.NOT_HELD: "did not",
    MemberStanding.UNREADABLE: "waiting",
    MemberStanding.WAITING: "waiting",
    MemberStanding.PAUSED: "paused",
    MemberStanding.CANCELLED: "cancelled",
    MemberStanding.SKIPPED: "skipped",
    MemberStanding.UNDONE: "undone",
}


def fleet_blocks(fleet: Watch, scene: Scene, *, with_causes: bool) -> Iterator[Block]:
    """Without `with_causes` there are only the marks, as when its failure is spelled out above them."""
    censuses = scene.subject.censuses
    members, names, standings, causes = censuses.get(fleet.id) or censuses.setdefault(fleet.id, Census.of(fleet))
    if not members or fleet.policy is None:  # it is damaged
        return
    if with_causes and fleet.phase is Phase.RUNNING and (fleet.policy.is_paced or fleet.policy.max_failures):
        line = scene.joined(*pace(fleet), (coming := coming_next(fleet)) and f"next: {coming}")
        yield wrapped(safe(line, "bold"), scene.width, Rank.NEWS, Rank.IMPORTANT)
    elif with_causes and fleet.active and fleet.begun:  # an ended one's message has the counts
        yield first_lines([_counts(fleet, standings, scene)], Rank.USEFUL)
    if fleet.begun and with_causes:
        yield _causes(causes, names, scene)
    if fleet.policy.waves:
        yield waves_block(fleet, {member.id: name for member, name in zip(members, names, strict=True)}, scene)
    else:
        yield _Grid(names, standings, scene).block()


def _counts(fleet: Watch, standings: Sequence[MemberStanding], scene: Scene) -> Content:
    others = Counter(_COUNTED_AS[each] for each in sorted(standings) if each in _COUNTED_AS)
    total = len(standings) - others["skipped"]
    need = needed(fleet.policy, fleet.counts) if fleet.policy else total
    held = f"{fleet.counts.held:,} of {total:,} held" + f", {need:,} needed" * (need != total)
    return Content(scene.joined(held, *(f"{count:,} {word}" for word, count in others.items())))


def _causes(found: Sequence[SharedCause], names: Sequence[str], scene: Scene) -> Block:
    def draw(room: int) -> list[Content]:
        rest = sum(len(cause.members) for cause in found[room:])
        more = f"; {counted(rest, 'other')}" if rest else ""
        *first, last = found[:room]
        return [*(_cause_line(cause, names, "", scene) for cause in first), _cause_line(last, names, more, scene)]

    return Block(graded(len(found), Rank.NEWS, *[Rank.IMPORTANT] * 2, *[Rank.USEFUL] * 3, Rank.FILLER), draw)


def _cause_line(cause: SharedCause, names: Sequence[str], more: str, scene: Scene) -> Content:
    """A long cause is cut before the first name is."""
    mark, tone = mark_and_tone(cause.standing, scene.glyphs)
    times = "x" if scene.glyphs.rule.isascii() else "\N{MULTIPLICATION SIGN}"
    start = Content.styled(f"{mark} {len(cause.members):,} {times} ", f"bold {tone}")
    words = safe(cause.words, "" if cause.standing is MemberStanding.WAITING else tone)
    room = scene.width - start.cell_length - len(more) - 2
    if len(cause.members) == 1 and words.cell_length <= room and words.plain.endswith(f" {names[cause.members[0]]}"):
        return Content.assemble(start, words, (more, tones.QUIET))
    who = _some_names([names[index] for index in cause.members], max(room - words.cell_length, room // 3))
    who = who.truncate(max(room - words.cell_length, room // 2, 1), ellipsis=True)
    words = words.truncate(max(room - who.cell_length, 1), ellipsis=True)
    return Content.assemble(start, words, ": ", who, (more, tones.QUIET))


def _some_names(names: Sequence[str], width: int) -> Content:
    """As many as fit, but at least one, and a count of the rest."""

    def spelled(count: int) -> Content:
        return safe(", ".join(names[:count]) + f" +{len(names) - count:,}" * (count < len(names)), "bold")

    if len(names) <= width and spelled(len(names)).cell_length <= width:
        return spelled(len(names))
    count = 1
    while count < len(names) and spelled(count + 1).cell_length <= width:
        count += 1
    return spelled(count)


class _Grid:
    """A cell is a mark and a name if all fit like that, and otherwise a mark alone."""

    def __init__(self, names: Sequence[str], standings: Sequence[MemberStanding], scene: Scene) -> None:
        self._names, self._standings = names, standings
        self._width = max(scene.width, 8)
        self._looks = {standing: mark_and_tone(standing, scene.glyphs) for standing in MemberStanding}
        longest = safe(max(names, key=len)).cell_length
        self._name_width = max(min(longest, _WIDEST_CELL_NAME, self._width - 2), 1)
        self._named_in_a_row = (self._width + 2) // (self._name_width + 4)
        self._named_rows = math.ceil(len(names) / self._named_in_a_row)

    def block(self) -> Block:
        useful = max(math.ceil(len(self._names) / self._width) - 1, 2)
        return Block(graded(self._named_rows, Rank.IMPORTANT, *[Rank.USEFUL] * useful, Rank.FILLER), self._draw)

    def _draw(self, room: int) -> list[Content]:
        return self._named() if room >= self._named_rows else self._marks_alone(room)

    def _named(self) -> list[Content]:
        cells = [self._cell(*pair) for pair in zip(self._names, self._standings, strict=True)]
        step = self._named_in_a_row
        return [Content("  ").join(cells[at : at + step]) for at in range(0, len(cells), step)]

    def _cell(self, name: str, standing: MemberStanding) -> Content:
        mark, tone = self._looks[standing]
        text = safe(name, f"bold {tone}" if standing <= MemberStanding.WAITING else tones.QUIET)
        if text.cell_length > self._name_width:  # the names of a fleet mostly differ near one end
            kept = self._name_width // 2
            text = text.truncate(self._name_width - kept, ellipsis=True) + text[len(text) - kept :]
        return Content.assemble((f"{mark} ", tone), fit(text, self._name_width))

    def _marks_alone(self, room: int) -> list[Content]:
        """If even these don't fit, the trouble comes first and the rest are counted."""
        standings, width, more = self._standings, self._width, ""
        if len(standings) > room * width:
            shown = max(room * width - len(f" +{len(standings):,}"), 1)
            standings, more = sorted(standings)[:shown], f" +{len(standings) - shown:,}"
        rows = [self._runs(standings[at : at + width]) for at in range(0, len(standings), width)]
        return [*rows[:-1], rows[-1] + Content.styled(more, tones.QUIET)]

    def _runs(self, standings: Sequence[MemberStanding]) -> Content:
        runs = ((self._looks[standing], len(list(run))) for standing, run in groupby(standings))
        return Content.assemble(*((mark * count, tone) for (mark, tone), count in runs))
