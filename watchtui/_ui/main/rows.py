"""How the list's heading and rows are laid out."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from textual.content import Content

from watchtui._core.watch import State
from watchtui._store.rows import Summary
from watchtui._ui import tones
from watchtui._ui.glyphs import Glyphs
from watchtui._ui.lines import abridged, fit
from watchtui._ui.phrases import polls_of
from watchtui._ui.text import safe

# The cursor, the mark and the unseen dot.
_GUTTER = 3
_STATE, _LEFT = 9, 6
_RIGHT_ALIGNED = ("id", "polls", "left")
_NOW_FROM, _TARGET_FROM = 60, 88


class Column(NamedTuple):
    """A column's name and position, in cells."""

    name: str
    x: int
    # With the gap that follows it.
    width: int


class Widest(NamedTuple):
    """The longest texts that the columns have had to hold. They only grow, so that the columns stay put."""

    id: int = 3
    name: int = 12
    target: int = 12
    polls: int = 6

    def holding(self, watch: Summary) -> "Widest":
        needed = len(str(watch.id)), safe(watch.name).cell_length, len(watch.target), len(polls_of(watch))
        return Widest(*map(max, self, needed))


@dataclass(frozen=True, slots=True)
class Row:
    """All that decides how one row of the list looks."""

    watch: Summary
    left: str
    cursor: bool
    marked: bool
    at_risk: bool


@lru_cache(8)
def columns_for(width: int, widest: Widest) -> tuple[Column, ...]:
    widths = {"id": widest.id + 2, "state": _STATE + 1, "name": 0, "target": 0, "polls": 0, "left": _LEFT + 2, "now": 0}
    if width >= _NOW_FROM:
        widths["polls"] = widest.polls + 1
    spare = width - _GUTTER - sum(widths.values())
    if width < _NOW_FROM:
        widths["name"] = spare
    else:
        widths["name"] = min(widest.name + 2, spare * (3 if width >= _TARGET_FROM else 4) // 10)
        widths["target"] = min(widest.target + 1, spare * 3 // 10) if width >= _TARGET_FROM else 0
        widths["now"] = spare - widths["name"] - widths["target"]
    columns, x = [], _GUTTER
    for name, cells in widths.items():
        if cells > 0:
            columns.append(Column(name, x, cells))
            x += cells
    return tuple(columns)


def heading(columns: tuple[Column, ...], order: str, arrow: str) -> Content:
    cells = (
        _cell(column, Content.styled(column.name.upper() + arrow, "bold"))
        if column.name == order
        else _cell(column, Content.styled(column.name.upper(), tones.QUIET))
        for column in columns
    )
    return Content.assemble(" " * _GUTTER, *cells)


@lru_cache(256)
def line_for(row: Row, columns: tuple[Column, ...], glyphs: Glyphs) -> Content:
    watch = row.watch
    active = watch.state is State.ACTIVE
    plain = "" if active or watch.unseen or row.cursor else tones.QUIET
    left = Content.styled(f"{glyphs.warning} {row.left}", tones.WARNING) if row.at_risk else safe(row.left, plain)
    cells = {
        "id": safe(str(watch.id), tones.QUIET),
        "state": safe(watch.state.value, tones.OF_STATE[watch.state]),
        "name": safe(watch.name, "bold" if watch.unseen else plain),
        "target": safe(watch.target, tones.QUIET),
        "polls": safe(polls_of(watch), plain),
        "left": left if left.cell_length <= _LEFT else safe(glyphs.warning + row.left, tones.WARNING),
        "now": safe(_now(watch), tones.WARNING if active and watch.error else plain),
    }
    if watch.troubled:
        cells["left"] = safe(glyphs.warning, f"bold {tones.BAD}")
        cells["now"] = (
            safe(f"{'action' if watch.action_failed else 'delivery'} failed {glyphs.separator} ", tones.BAD)
            + cells["now"]
        )
    if watch.name == watch.target:
        columns = _name_over_target(columns)
    line = Content.assemble(
        (glyphs.cursor, tones.KEY) if row.cursor else " ",
        (glyphs.marked, tones.KEY) if row.marked else " ",
        (glyphs.unseen, tones.OF_STATE[watch.state]) if watch.unseen else " ",
        *(_cell(column, cells[column.name]) for column in columns),
    )
    return line.stylize_before("bold on $primary-muted") if row.cursor else line


def _name_over_target(columns: tuple[Column, ...]) -> tuple[Column, ...]:
    """A watch that was given no name has its target for one, which reads better once in full than twice cut short."""
    more = sum(column.width for column in columns if column.name == "target")
    kept = (column for column in columns if column.name != "target")
    return tuple(column._replace(width=column.width + more) if column.name == "name" else column for column in kept)


def _now(watch: Summary) -> str:
    return watch.sees or ("waiting for the first poll" if watch.state is State.ACTIVE and not watch.polls else "")


def _cell(column: Column, text: Content) -> Content:
    gap = 2 if column.name in ("id", "left") else 1
    if column.name in _RIGHT_ALIGNED:
        # The padding takes the text's style, so that a number that grows changes no more than its digits.
        padded = text.plain.rjust(column.width - gap)
        text = Content.styled(padded, text.spans[0].style) if text.spans else Content(padded)
    elif column.name != "now":
        text = abridged(text, column.width - gap)
    return fit(text, column.width - gap) + " " * gap
