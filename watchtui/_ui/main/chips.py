"""A chip for each active watch, as many as fit. Each keeps its slot, so that it updates in place."""

from itertools import islice

from textual.content import Content

from watchtui._store.rows import Summary
from watchtui._ui import tones
from watchtui._ui.board import Board
from watchtui._ui.glyphs import Glyphs
from watchtui._ui.lines import abridged, fit
from watchtui._ui.phrases import polls_of
from watchtui._ui.text import safe

_NARROWEST = 34


def chips(board: Board, glyphs: Glyphs, width: int, most_lines: int) -> list[Content]:
    across = max(width // _NARROWEST, 1)
    watches = list(islice((watch for watch in board.active.values() if watch.chip), across * most_lines + 1))
    more = ""
    if len(watches) > across * most_lines:
        watches.pop()
        more = f" +{len(board.active) - len(watches)}"
    if not watches:
        return []
    across = min(across, len(watches))
    slot = (width - len(more) - 1) // across
    lines = [
        Content.assemble(*(" " + _chip(watch, glyphs, slot - 1) for watch in watches[start : start + across]))
        for start in range(0, len(watches), across)
    ]
    return [*lines[:-1], lines[-1] + Content.styled(more, tones.QUIET)]


def _chip(watch: Summary, glyphs: Glyphs, width: int) -> Content:
    name = abridged(safe(watch.name), max(width * 2 // 5, 8))
    news = watch.error or watch.progress or watch.sees
    polls = f"poll {polls_of(watch)}"
    # In a narrow slot a progress line says more than the count, which the row has too.
    crowded = watch.progress and not watch.error and name.cell_length + len(polls) + len(news) + 9 > width
    words = f" {glyphs.separator} ".join(filter(None, ["" if crowded else polls, news]))
    mark = Content.styled(f" {glyphs.active} ", tones.WARNING if watch.error else tones.BUSY)
    chip = fit(Content.assemble(mark, name, safe(f" {glyphs.separator} {words}")), width - 1) + " "
    return chip.stylize_before("on $surface")
