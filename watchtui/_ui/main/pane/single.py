"""What one watch that is no group is doing: its sentence, its stage, its clauses and its last lines."""

from collections.abc import Iterator

from textual.content import Content

from watchtui._core.text.durations import spell_duration
from watchtui._core.text.printable import cut
from watchtui._core.watch import State, Watch
from watchtui._ui import tones
from watchtui._ui.details.tails import has_output_file
from watchtui._ui.main.pane.blocks import Block, Rank, first_lines, graded, wrapped
from watchtui._ui.main.pane.clauses import clause_blocks
from watchtui._ui.main.pane.scene import Scene
from watchtui._ui.main.pane.trend import trend_blocks
from watchtui._ui.phrases import roughly
from watchtui._ui.text import safe

_LONGEST_STAGE = 40
_TAIL_RANKS = (Rank.NEWS, *[Rank.IMPORTANT] * 2, *[Rank.USEFUL] * 2, Rank.FILLER)


def single_blocks(watch: Watch, scene: Scene) -> Iterator[Block]:
    if not watch.begun:
        return
    if watch.kind == "approve":  # the banner has the question
        return
    if watch.sleep:
        left = (
            watch.active
            and watch.due_at
            and f"{watch.sees}; {roughly(watch.due_at - (watch.paused_at or scene.now))} more"
        )
        yield first_lines([safe(left)] if left else [], Rank.NEWS)
        return
    if watch.active:
        yield from _error(watch, scene)
        yield wrapped(safe(watch.progress or "", "bold"), scene.width, Rank.NEWS, Rank.USEFUL)
    yield from _stages(watch, scene)
    yield from clause_blocks(watch, scene)
    yield from trend_blocks(watch, scene)
    yield _tail(watch, scene)
    yield from _quiet(watch, scene)


def _quiet(watch: Watch, scene: Scene) -> Iterator[Block]:
    """How old the last output is."""
    if not (watch.active and (since := watch.memory.active_at)):
        return
    age = roughly(scene.now - since)
    if watch.memory.stalled_at:
        what = "no output" if has_output_file(watch) else "no change"
        yield first_lines(
            [safe(f"{scene.glyphs.warning} stalled: {what} for {age}", f"bold {tones.WARNING}")], Rank.NEWS
        )
    elif watch.is_job and scene.subject.tail:
        yield first_lines([safe(f"  last output {age} ago", tones.QUIET)], Rank.IMPORTANT)


def _error(watch: Watch, scene: Scene) -> Iterator[Block]:
    if watch.error:
        streak = f"{watch.memory.errors} errors in a row: " if watch.memory.errors > 1 else ""
        unread = "" if watch.memory.ever_read or streak else "not readable yet: "
        text = safe(f"{scene.glyphs.warning} {streak}{unread}{watch.error}", tones.WARNING)
        yield wrapped(text, scene.width, Rank.NEWS, Rank.USEFUL, Rank.OPTIONAL)


def _stages(watch: Watch, scene: Scene) -> Iterator[Block]:
    """The current stage and how long it has held, then the stages before and after it."""
    stages, at, since = watch.explanation.stages, watch.memory.stage, watch.memory.holding_since
    held = None
    if watch.active and since is not None:
        held = f"true for {roughly(scene.now - since)} of {spell_duration(watch.explanation.stable_for)}"
    if not stages or watch.state is State.DONE:
        yield first_lines([Content(held)] if held else [], Rank.NEWS)
        return
    names = [cut(name, _LONGEST_STAGE) for name in stages]
    current = safe(scene.joined(f"stage {at + 1} of {len(names)}: {names[at]}", held), "bold")
    passed = at and f"passed: {', '.join(names[:at])}"
    ahead = names[at + 1 :] and f"then: {', '.join(names[at + 1 :])}"
    others = safe(scene.joined(passed or None, ahead or None), tones.QUIET)
    if current.cell_length + others.cell_length + 2 <= scene.width:
        yield first_lines([current + "  " + others], Rank.NEWS)
    else:
        yield first_lines([current, others], Rank.NEWS, Rank.OPTIONAL)


def _tail(watch: Watch, scene: Scene) -> Block:
    tail = list(scene.subject.tail)
    while tail and not tail[-1].text.plain.strip():  # or else a short pane could show nothing but blank lines
        tail.pop()
    if not tail:
        return first_lines([Content.styled(words, tones.QUIET)] if (words := _silence(watch)) else [], Rank.IMPORTANT)
    edge = "|" if scene.glyphs.rule.isascii() else "│"
    return Block(
        graded(len(tail), *_TAIL_RANKS),
        lambda room: [Content.assemble(line.mark(scene.glyphs, edge), " ", line.text) for line in tail[-room:]],
    )


def _silence(watch: Watch) -> str | None:
    if not watch.active:
        return "It printed nothing." if watch.ran and watch.is_job else None
    if has_output_file(watch):
        return watch.sees or "Starting the job." if watch.is_job and not watch.ran else "It has printed nothing yet."
    if not watch.polls and not watch.explanation.clauses:
        return "Waiting for the first poll."
    return "No lines yet." if watch.kind == "log" and not watch.error else None
