"""A chip for each active watch whose row is out of sight, as many as fit."""

from collections.abc import Collection
from itertools import islice

from textual.content import Content

from watchtui._core.text.printable import one_line
from watchtui._store.summaries import Summary
from watchtui._ui import tones
from watchtui._ui.board import Board
from watchtui._ui.glyphs import Glyphs
from watchtui._ui.lines import distinct, fit
from watchtui._ui.main.news import news_of
from watchtui._ui.main.rows import pieces_as_text
from watchtui._ui.text import safe

_NARROWEST = 34


def chips(board: Board, on_screen: Collection[int], glyphs: Glyphs, width: int, most_lines: int) -> list[Content]:
    across = max(width // _NARROWEST, 1)
    out_of_sight = (watch for watch in board.active.values() if watch.chip and watch.id not in on_screen)
    watches = list(islice(out_of_sight, across * most_lines + 1))
    more = ""
    if len(watches) > across * most_lines:
        watches.pop()
        more = f" +{len(board.active) - len(board.active.keys() & on_screen) - len(watches)}"
    if not watches:
        return []
    across = min(across, len(watches))
    slot = (width - len(more) - 1) // across
    names = [one_line(watch.name) for watch in watches]
    made = [" " + _chip(watch, names, board, glyphs, slot - 1) for watch in watches]
    lines = [Content.assemble(*made[start : start + across]) for start in range(0, len(made), across)]
    return [*lines[:-1], lines[-1] + Content.styled(more, tones.QUIET)]


def _chip(watch: Summary, names: list[str], board: Board, glyphs: Glyphs, width: int) -> Content:
    name = safe(distinct(one_line(watch.name), names, max(width * 2 // 5, 8)))
    news = pieces_as_text(news_of(watch, board, glyphs, width - name.cell_length - 7))
    mark = Content.styled(f" {glyphs.active} ", tones.WARNING if watch.error else tones.OF_STATUS[watch.status])
    chip = fit(Content.assemble(mark, name, f" {glyphs.separator} ", news), width - 1) + " "
    return chip.stylize_before("on $surface")
