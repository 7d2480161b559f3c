"""Steps as a checklist with their times."""

from textual.content import Content

from watchtui._core.membership import Rollback
from watchtui._core.phases import Phase
from watchtui._core.verdicts.groups.undo_record import partner
from watchtui._core.verdicts.messages import headline
from watchtui._core.watch import State, Watch
from watchtui._ui import tones
from watchtui._ui.details.members import MemberStanding, cause_in_words, member_line, name_width, standing_of
from watchtui._ui.focus import current_step
from watchtui._ui.main.pane.blocks import Block, Rank, graded
from watchtui._ui.main.pane.scene import Scene


def checklist(group: Watch, scene: Scene) -> Block:
    """When not all fit, the current step and those around it are kept. Their numbers show what is left out."""
    steps, current = group.steps, step.position if (step := current_step(group)) else 0
    column, digits = name_width(steps, max(scene.width // 2, 8)), len(str(len(steps)))

    def line(index: int) -> Content:
        step = steps[index]
        words = scene.joined(
            _words(step, in_rollback=scene.subject.watch.rollback_of is not None), *_unwound(step, group)
        )
        return Content.styled(f"{index + 1:>{digits}}. ", tones.QUIET) + member_line(
            step, words, scene.now, scene.glyphs, column
        )

    def draw(room: int) -> list[Content]:
        first = max(min(current - (room - 1) // 2, len(steps) - room), 0)
        return [line(index) for index in range(first, first + room)]

    first_rank = Rank.USEFUL if scene.subject.failures else Rank.NEWS
    return Block(graded(len(steps), first_rank, *[Rank.USEFUL] * 5, Rank.OPTIONAL), draw)


def _words(step: Watch, *, in_rollback: bool) -> str:
    """What a step is doing, or why it failed, is shown apart from the list, so its line needn't say it."""
    standing = standing_of(step)
    if step.kept and standing is MemberStanding.HELD and not in_rollback:
        return "held in an earlier run"
    if step.phase is Phase.ASKING:
        return "waits for approval"
    if step.is_group and step.begun and not step.skipped and step.policy and not step.policy.wraps:
        is_plain = step.state is State.DONE and not step.counts.not_held
        held = f"{step.counts.held:,} of {step.policy.total - step.counts.skipped:,} held"
        return "" if is_plain else (step.progress or "") if step.kind == "steps" and step.active else held
    if standing in (MemberStanding.WAITING, MemberStanding.UNREADABLE):
        return "running" if step.is_job else ""
    if standing is MemberStanding.NOT_HELD:
        return headline(step)
    if standing is MemberStanding.UNDONE:
        return ""
    if step.kind == "approve" and standing is MemberStanding.HELD:
        return step.detail or ""
    return "" if standing is MemberStanding.NOT_BEGUN and step.phase is Phase.QUEUED else cause_in_words(step)


def _unwound(step: Watch, group: Watch) -> list[str]:
    links = (("undone", step.links.undo), ("cleaned up", step.links.cleanup))
    words = [word for word, link in links if (part := partner(group, step, link)) and part.state is State.DONE]
    return ["undone", *words] if step.rollback is Rollback.DONE and "undone" not in words else words
