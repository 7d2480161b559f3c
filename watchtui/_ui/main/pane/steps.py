"""Steps as a checklist with their times."""

from textual.content import Content

from watchtui._core.watch import Watch
from watchtui._ui import tones
from watchtui._ui.details.members import Standing, cause_in_words, member_line, name_width, standing_of
from watchtui._ui.main.pane.blocks import Block, Rank, graded
from watchtui._ui.main.pane.scene import Scene


def checklist(group: Watch, scene: Scene) -> Block:
    """When not all fit, the current step and those around it are kept. Their numbers show what is left out."""
    steps, current = group.members, group.schedule.current if group.is_group else 0
    column, digits = name_width(steps, max(scene.width // 2, 8)), len(str(len(steps)))

    def line(index: int) -> Content:
        step = steps[index]
        number = Content.styled(f"{index + 1:>{digits}}/{len(steps)} ", tones.QUIET)
        return number + member_line(step, _words(step), scene.now, scene.glyphs, column)

    def draw(room: int) -> list[Content]:
        first = max(min(current - room // 2, len(steps) - room), 0)
        return [line(index) for index in range(first, first + room)]

    return Block(graded(len(steps), Rank.NEWS, *[Rank.USEFUL] * 5, Rank.OPTIONAL), draw)


def _words(step: Watch) -> str:
    """What a running step is doing is shown under the list, so its line needn't say it."""
    standing = standing_of(step)
    if standing in (Standing.WAITING, Standing.UNREADABLE):
        return (step.progress or "") if step.is_group else "running" if step.is_job else ""
    return "" if standing is Standing.NOT_BEGUN and step.active else cause_in_words(step)
