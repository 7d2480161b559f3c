"""A watch's clauses: what is in the way, what has passed, and what would fail it."""

import re
from collections.abc import Iterator, Sequence

from textual.content import Content

from watchtui._core.poll_state import ClauseResult
from watchtui._core.text.plurals import counted
from watchtui._core.watch import State, Watch
from watchtui._ui import tones
from watchtui._ui.lines import fit
from watchtui._ui.main.pane.blocks import Block, Rank, first_lines, graded, wrapped
from watchtui._ui.main.pane.scene import Scene
from watchtui._ui.phrases import roughly
from watchtui._ui.text import safe

# How long a value has stood is given in steps of so many seconds, since each new figure costs a frame.
_STILL_STEP = 5
_QUOTED = r"""r?("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_LINE_SEARCHES = {
    re.compile(rf"matches\(text, {_QUOTED}\)"): "a line matching",
    re.compile(rf"{_QUOTED} in text"): "a line with",
}


def clauses_are_hidden(watch: Watch, scene: Scene) -> bool:
    """Clauses that the user didn't write wait for a key, as long as something else says how the watch stands."""
    if scene.all_clauses or scene.subject.has_own_condition or not watch.explanation.clauses:
        return False
    return watch.is_job or (watch.kind == "tool" and bool(watch.progress or watch.error or not watch.active))


def clause_blocks(watch: Watch, scene: Scene) -> Iterator[Block]:
    clauses = watch.explanation.clauses
    if clauses_are_hidden(watch, scene):
        return
    if scene.all_clauses:
        yield from _in_full(watch, scene)
        return
    if checks := [why for why in clauses if not _is_idle_rule(why)]:
        yield _checks(checks, watch, scene)
    if watch.active and (rules := [_wording(why, watch) for why in clauses if _is_idle_rule(why)]):
        yield first_lines([safe(f"  would fail on {' or '.join(rules)}", tones.QUIET)], Rank.OPTIONAL)


def _is_idle_rule(why: ClauseResult) -> bool:
    return why.role == "fail_when" and why.result is not True


def _is_news(why: ClauseResult, watch: Watch) -> bool:
    """It holds the verdict up, or it decided it. A true part of a failure rule that hasn't fired does neither."""
    if why.role == "fail_when":
        return bool(why.result) and watch.state is State.FAILED
    return _awaits_line(why, watch) or (why.result is True) == (watch.state is State.DONE)


def _awaits_line(why: ClauseResult, watch: Watch) -> bool:
    """A search's result is that of the last line alone, which says nothing of whether enough lines have come."""
    return watch.active and watch.memory.holding_since is None and _wording(why, watch) != why.text


def _checks(clauses: Sequence[ClauseResult], watch: Watch, scene: Scene) -> Block:
    """When not all fit, those that are news are kept, and the rest are counted."""
    by_need = sorted(clauses, key=lambda why: (not _is_news(why, watch), why.role == "until"))
    news = sum(_is_news(why, watch) for why in clauses)
    first = Rank.NEWS if watch.active and not scene.subject.tail else Rank.IMPORTANT

    def draw(room: int) -> list[Content]:
        kept = [why for why in clauses if why in by_need[:room]][:room]
        left_out = f"  {counted(len(clauses) - room, 'more clause')}" if room < len(clauses) else ""
        column = min(max(_label(why, watch).cell_length for why in kept), max(scene.width * 9 // 20, 22))
        *lines, last = (_line(why, watch, scene, column) for why in kept)
        if last.cell_length + len(left_out) <= scene.width:
            last += Content.styled(left_out, tones.QUIET)
        return [*lines, last]

    return Block([*graded(news, first, Rank.IMPORTANT), *[Rank.USEFUL] * (len(clauses) - news)], draw)


def _in_full(watch: Watch, scene: Scene) -> Iterator[Block]:
    """Each clause with its values, wrapped and not cut where there is room."""
    for why in watch.explanation.clauses:
        line = Content.assemble(_mark(why, watch, scene), _label(why, watch), "  ", safe(_values(why), tones.QUIET))
        rank = Rank.NEWS if _is_news(why, watch) else Rank.IMPORTANT
        yield wrapped(line.rstrip(), scene.width, rank, Rank.USEFUL, *[Rank.OPTIONAL] * 4)


def _line(why: ClauseResult, watch: Watch, scene: Scene, column: int) -> Content:
    mark, label = _mark(why, watch, scene), _label(why, watch)
    if _wording(why, watch) != why.text:  # its value is the last line, which the tail shows
        seen = watch.memory.lines_passed[0] if watch.active else 0
        return Content.assemble(mark, label, (f"  {seen:,} so far" if seen else "", tones.QUIET))
    values = safe(_values(why))
    if not values:
        return mark + label
    if len(why.values) == 1 and column + values.cell_length + 4 > scene.width:
        values = safe(f"is {why.values[0][1]}")
    still = (scene.now - why.since) // _STILL_STEP * _STILL_STEP
    lasted = f", {why.stood_for(roughly(still))}" if watch.active and still > 0 else ""
    room = scene.width - column - 5
    if values.cell_length > room - len(lasted) >= 20:
        values = fit(values, room - len(lasted))
    return Content.assemble(mark, fit(label, column), "  ", values, (lasted, tones.QUIET))


def _mark(why: ClauseResult, watch: Watch, scene: Scene) -> Content:
    """A failure rule never gets the mark of a check that has passed."""
    glyphs = scene.glyphs
    if _is_idle_rule(why):
        mark, tone = " ", tones.QUIET
    elif why.role == "fail_when":
        mark, tone = (glyphs.false, tones.BAD) if watch.state is State.FAILED else (glyphs.warning, tones.WARNING)
    elif _awaits_line(why, watch):
        mark, tone = glyphs.active, tones.BUSY
    elif why.result is None:
        mark, tone = glyphs.unknown, tones.WARNING
    else:
        mark, tone = (glyphs.true, tones.GOOD) if why.result else (glyphs.false, tones.BAD)
    return Content.styled(f"{mark} ", f"bold {tone}")


def _label(why: ClauseResult, watch: Watch) -> Content:
    words = _wording(why, watch)
    if why.role == "until":
        return safe(f"waits for {words}" if _awaits_line(why, watch) else words)
    if _is_idle_rule(why):
        return safe(f"would fail on {words}", tones.QUIET)
    return safe(f"failed on {words}" if watch.state is State.FAILED else f"part of a failure rule: {words}")


def _wording(why: ClauseResult, watch: Watch) -> str:
    """A search of a log's or a job's lines in plain words, and any other clause as it was written."""
    if watch.kind in ("log", "exec", "stream"):
        for form, words in _LINE_SEARCHES.items():
            if found := form.fullmatch(why.text):
                return f"{words} {found[1]}"
    return why.text


def _values(why: ClauseResult) -> str:
    return ", ".join(f"{name} = {value}" for name, value in why.values)
