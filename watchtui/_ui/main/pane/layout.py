"""The pane's lines for one watch: a title, and under it as many of the parts as there is room for."""

from collections.abc import Iterator

from textual.content import Content

from watchtui._core.phases import ShownPhase
from watchtui._core.reports.standing import state_word
from watchtui._core.watch import Watch
from watchtui._ui import tones
from watchtui._ui.focus import current_step, wrapped_by
from watchtui._ui.lines import BLANK
from watchtui._ui.main.pane import outcome, remarks
from watchtui._ui.main.pane.blocks import Block, Rank, first_lines, share
from watchtui._ui.main.pane.clauses import clauses_are_hidden
from watchtui._ui.main.pane.fleet import fleet_blocks
from watchtui._ui.main.pane.scene import Scene
from watchtui._ui.main.pane.single import single_blocks
from watchtui._ui.main.pane.steps import checklist
from watchtui._ui.text import safe


def pane_lines(scene: Scene, height: int) -> list[Content]:
    """Exactly `height` lines."""
    body = share(list(_blocks(scene)), height - 1)
    return [_title(scene), *(" " + line for line in body), *[BLANK] * height][:height]


def _blocks(scene: Scene) -> Iterator[Block]:
    subject, scene = scene.subject, scene._replace(width=max(scene.width - 1, 1))
    watch = subject.watch
    yield from remarks.hold_up(watch, scene)
    yield from outcome.rollback_blocks(watch, scene)
    yield from outcome.left_running(scene)
    if watch.rollback_of is not None:
        yield from _in_focus(scene)
        yield from _overview(watch, scene, with_causes=False)
    elif subject.failures and not _is_plain_fleet(watch):
        yield from remarks.own_message(watch, scene)
        yield from outcome.cause_blocks(subject.failures, scene, others=False)
        yield from single_blocks(subject.focus.watch, scene)
        yield from outcome.cause_blocks(subject.failures, scene, others=True)
        yield from _overview(watch, scene, with_causes=False)
    else:
        yield from remarks.verdict(watch, scene)
        yield from _overview(watch, scene, with_causes=True)
        yield from _in_focus(scene)
    yield from remarks.hints(scene)
    yield from remarks.notes(scene)
    yield remarks.times(watch, scene)


def _is_plain_fleet(group: Watch) -> bool:
    """Its members run side by side and are single watches, so that their causes are best counted."""
    policy = group.policy
    return bool(policy and not (policy.in_order or policy.wraps or policy.unwinds)) and not any(
        each.members for each in group.steps
    )


def _overview(watch: Watch, scene: Scene, *, with_causes: bool) -> Iterator[Block]:
    """The checklists and the fleet that lead to where a group is."""
    if not watch.members:
        return
    if watch.kind != "steps" and not wrapped_by(watch):
        yield from fleet_blocks(watch, scene, with_causes=with_causes)
        return
    if not wrapped_by(watch):
        yield checklist(watch, scene)
    if (step := current_step(watch)) and step.begun and step.members:
        if not wrapped_by(watch) and not wrapped_by(step):
            yield first_lines([_rule(safe(step.name, tones.QUIET), step.target, scene)], Rank.USEFUL)
        yield from _overview(step, scene, with_causes=with_causes)


def _in_focus(scene: Scene) -> Iterator[Block]:
    """What the one watch in focus is doing, under its path."""
    watch, focus = scene.subject.watch, scene.subject.focus
    if focus.watch.members:
        return
    blocks = list(single_blocks(focus.watch, scene))
    if focus.watch is not watch and watch.begun and watch.shown_phase is not ShownPhase.PAUSED:
        blocks = [*remarks.hold_up(focus.watch, scene), *blocks]
    if focus.path and any(block.ranks for block in blocks):
        rank = Rank.IMPORTANT if focus.path[1:] else Rank.USEFUL  # the checklist names a step, but not a host's
        yield first_lines([_rule(safe(focus.name, tones.QUIET), focus.watch.target, scene)], rank)
    yield from blocks


def _title(scene: Scene) -> Content:
    watch, focus = scene.subject.watch, scene.subject.focus.watch
    if watch.shown_phase is ShownPhase.POLLING:
        runs = focus.is_job or (watch.policy is not None and watch.policy.is_paced)
        state = "failing" if scene.subject.failures else "running" if runs else "why not yet"
    else:
        state = state_word(watch).replace("_", " ").replace("approval", "waits for approval")
    name = safe(watch.name, "bold").truncate(max(scene.width - len(state) - 6, 4), ellipsis=True)
    note, key = "" if watch.members and not wrapped_by(watch) else watch.target, scene.keymap.first("clauses")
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
