"""A chip for each active watch whose row is out of sight, as many as fit."""

from collections.abc import Collection
from functools import lru_cache
from itertools import islice

from rich.cells import cell_len
from textual.content import Content

from watchtui._core.text.printable import one_line
from watchtui._store.summaries import Summary
from watchtui._ui import tones
from watchtui._ui.board import Board
from watchtui._ui.glyphs import Glyphs
from watchtui._ui.lines import distinct, fit
from watchtui._ui.main.news import Pieces, news_of
from watchtui._ui.main.rows import pieces_as_text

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
    made = tuple(_chip(watch, names, board, glyphs, slot - 1) for watch in watches)
    *first, last = (made[start : start + across] for start in range(0, len(made), across))
    return [*(_line(each, slot - 1, "") for each in first), _line(last, slot - 1, more)]


def _chip(watch: Summary, names: list[str], board: Board, glyphs: Glyphs, width: int) -> Pieces:
    name = distinct(one_line(watch.name), names, max(width * 2 // 5, 8))
    news = news_of(watch, board, glyphs, width - cell_len(name) - 7)
    mark = f" {glyphs.active} ", tones.WARNING if watch.error else tones.OF_STATUS[watch.status]
    return (mark, (f"{name} {glyphs.separator} ", ""), *news)


@lru_cache(16)
def _line(chips: tuple[Pieces, ...], width: int, more: str) -> Content:
    drawn = ((fit(pieces_as_text(chip), width - 1) + " ").stylize_before("on $surface") for chip in chips)
    return Content.assemble(*(" " + chip for chip in drawn), (more, tones.QUIET))
