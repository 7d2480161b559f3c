"""The pane's lines for one watch: a title, and under it as many of the parts as there is room for."""

from collections.abc import Iterator

from textual.content import Content

from watchtui._core.phases import ShownPhase
from watchtui._core.watch import Watch
from watchtui._ui import tones
from watchtui._ui.lines import BLANK
from watchtui._ui.main.pane import remarks
from watchtui._ui.main.pane.blocks import Block, Rank, first_lines, share
from watchtui._ui.main.pane.clauses import clauses_are_hidden
from watchtui._ui.main.pane.fleet import fleet_blocks
from watchtui._ui.main.pane.scene import Scene, current_step, in_focus
from watchtui._ui.main.pane.single import single_blocks
from watchtui._ui.main.pane.steps import checklist
from watchtui._ui.text import safe


def pane_lines(scene: Scene, height: int) -> list[Content]:
    """Exactly `height` lines."""
    body = share(list(_blocks(scene)), height - 1)
    return [_title(scene), *(" " + line for line in body), *[BLANK] * height][:height]


def lines_wanted(scene: Scene) -> int:
    return 1 + sum(len(block.ranks) for block in _blocks(scene))


def _blocks(scene: Scene) -> Iterator[Block]:
    watch, scene = scene.subject.watch, scene._replace(width=max(scene.width - 1, 1))
    yield from remarks.hold_up(watch, scene)
    yield from remarks.verdict(watch, scene)
    yield from _doings(watch, scene)
    yield from remarks.warnings(watch, scene)
    yield from remarks.notes(watch, scene)
    yield remarks.times(watch, scene)


def _doings(watch: Watch, scene: Scene) -> Iterator[Block]:
    if not watch.members:
        yield from single_blocks(watch, scene)
    elif watch.kind != "steps":
        yield from fleet_blocks(watch, scene)
    else:
        yield checklist(watch, scene)
        if (step := current_step(watch)) and step.begun:
            below = list(_doings(step, scene))
            if any(block.ranks for block in below):
                yield first_lines([_rule(safe(step.name, tones.QUIET), step.target, scene)], Rank.USEFUL)
            if watch.shown_phase is not ShownPhase.PAUSED:
                yield from remarks.hold_up(step, scene)
            yield from below


def _title(scene: Scene) -> Content:
    watch = scene.subject.watch
    if watch.shown_phase is ShownPhase.POLLING:
        state = "running" if watch.is_job or watch.kind == "steps" else "why not yet"
    else:
        state = (watch.shown_phase or watch.state).replace("_", " ")
    name = safe(watch.name, "bold").truncate(max(scene.width - len(state) - 6, 4), ellipsis=True)
    note, key = "" if watch.members else watch.target, scene.keymap.first("clauses")
    focus = in_focus(watch)
    if key and scene.all_clauses and focus.explanation.clauses:
        note = f"{key} hides clauses"
    elif key and clauses_are_hidden(focus, scene) and not focus.is_job:
        note = f"{key} shows clauses"
    return _rule(Content.assemble(name, ": ", (state, tones.OF_STATE[watch.state])), note, scene)


def _rule(label: Content, note: str, scene: Scene) -> Content:
    """A line across the pane, with the note at its right end if that fits."""
    rule = scene.glyphs.rule
    start = Content.assemble((f"{rule} ", tones.QUIET), label, " ")
    spare, end = scene.width - start.cell_length, safe(f" {note} ")
    end = end if note and end.cell_length + 4 <= spare else BLANK
    return start + (rule * (spare - end.cell_length - 1) + end + rule * (spare > 0)).stylize(tones.QUIET)
