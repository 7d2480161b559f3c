"""How the list's heading and rows are laid out."""

from functools import lru_cache
from typing import NamedTuple

from rich.cells import cell_len
from textual.content import Content

from watchtui._core.text.printable import one_line
from watchtui._store.summaries import Summary
from watchtui._ui import tones
from watchtui._ui.glyphs import Glyphs
from watchtui._ui.lines import abridged, fit
from watchtui._ui.main.news import Pieces, bar
from watchtui._ui.phrases import polls_of
from watchtui._ui.text import safe

# The cursor, the mark and the unseen dot.
_GUTTER = 3
_STATE, _LEFT, _BAR = 9, 5, 10
_RIGHT_ALIGNED = ("id", "polls", "left")
# In the narrowest lists that have NOW, it gets the room of ID too.
_NOW_FROM, _ID_AND_NOW_FROM, _POLLS_FROM = 56, 72, 88
# With `max_polls`, the count says how near a watch is to its end.
_BOUNDED_POLLS_FROM = 60
# NOW keeps this many cells from TARGET and from long names.
_LEAST_NOW = 42
# Once a group has been listed it keeps more from TARGET, and with so many it has room for the group's bar.
_AMPLE_NOW = 56
_NARROWEST_TARGET = 14

# The cells of one row. A cell that has not changed is mostly the same object as before, and is not painted again.
Line = tuple[Content, ...]


class Column(NamedTuple):
    """A column's name and position, in cells."""

    name: str
    x: int
    # With the gap that follows it.
    width: int


class Widest(NamedTuple):
    """The longest texts that the columns have had to hold. They only grow, so that the columns stay put."""

    id: int = 2
    name: int = 10
    target: int = _NARROWEST_TARGET
    polls: int = 6
    now: int = _LEAST_NOW
    has_max_polls: int = False

    def holding(self, watch: Summary, indent: int) -> "Widest":
        needed = len(str(watch.id)), indent + cell_len(one_line(watch.name)), len(watch.target), len(polls_of(watch))
        has_max_polls = watch.active and bool(watch.max_polls)
        return Widest(*map(max, self, (*needed, _AMPLE_NOW if watch.is_group else 0, has_max_polls)))


class Row(NamedTuple):
    """All that decides how one row of the list looks."""

    watch: Summary
    # The signs before the name: one for each group that it is in, and one if it is a group.
    branch: str
    name: str
    left: str
    news: Pieces
    cursor: bool
    marked: bool
    at_risk: bool


@lru_cache(8)
def columns_for(width: int, widest: Widest) -> tuple[Column, ...]:
    widths = {"id": widest.id + 2, "state": _STATE + 1, "name": 0, "target": 0, "polls": 0, "left": _LEFT + 3, "now": 0}
    if _NOW_FROM <= width < _ID_AND_NOW_FROM:
        widths["id"] = 0
    if width >= (_BOUNDED_POLLS_FROM if widest.has_max_polls else _POLLS_FROM):
        widths["polls"] = widest.polls + 1
    spare = width - _GUTTER - sum(widths.values())
    if width < _NOW_FROM:
        widths["name"] = spare
    else:
        widths["name"] = min(widest.name + 2, max(spare * 35 // 100, spare - _LEAST_NOW))
        target = min(widest.target + 1, spare - widths["name"] - widest.now, spare // 4)
        widths["target"] = target if target >= _NARROWEST_TARGET else 0
        widths["now"] = spare - widths["name"] - widths["target"]
    columns, x = [], _GUTTER
    for name, cells in widths.items():
        if cells > 0:
            columns.append(Column(name, x, cells))
            x += cells
    return tuple(columns)


def name_room(watch: Summary, columns: tuple[Column, ...]) -> int:
    return _room("name", _columns_of(watch, columns))


def news_room(watch: Summary, columns: tuple[Column, ...]) -> int:
    return _room("now", columns) - (_BAR + 1) * _has_bar_in_now(watch, columns)


@lru_cache(8)
def heading(columns: tuple[Column, ...], order: str, arrow: str) -> Content:
    cells = (
        _cell(column, Content.styled(column.name.upper() + arrow, "bold"))
        if column.name == order
        else _cell(column, Content.styled(column.name.upper(), tones.QUIET))
        for column in columns
    )
    return Content.assemble(" " * _GUTTER, *cells)


@lru_cache(256)
def line_for(row: Row, columns: tuple[Column, ...], glyphs: Glyphs) -> Line:
    watch = row.watch
    status = watch.status
    plain = _plain_style(row)
    left = f"{glyphs.warning} {row.left}" if len(row.left) < _LEFT else glyphs.warning + row.left
    cells: dict[str, Pieces] = {
        "id": ((str(watch.id), tones.QUIET),),
        "state": (
            (
                glyphs.nothing if status == "not needed" else status,
                tones.OF_STATUS[watch.state if watch.went_badly else status],
            ),
        ),
        "name": ((row.branch, tones.QUIET), (row.name, "bold" if watch.unseen else plain)),
        "target": ((watch.target, tones.QUIET),),
        "polls": (("" if not watch.is_polled else polls_of(watch), plain),),
        "left": ((left, tones.WARNING) if row.at_risk else (row.left, plain),),
        "now": _news_in(row),
    }
    if watch.is_group and _has_bar_in_now(watch, columns):
        cells["now"] = (*bar(watch, glyphs, _BAR), (" ", ""), *cells["now"])
    elif watch.is_group and status == "active" and not watch.wraps:
        cells["state"] = bar(watch, glyphs, _STATE)
    if watch.troubled or watch.action_failed:
        failure = f"{'action' if watch.action_failed else 'delivery'} failed {glyphs.separator} "
        cells["now"] = ((failure, tones.BAD), *cells["now"])
        cells["left"] = cells["left"] if watch.active else ((glyphs.warning, f"bold {tones.BAD}"),)
    signs = (
        (glyphs.cursor, tones.KEY) if row.cursor else (" ", ""),
        (glyphs.marked, tones.KEY) if row.marked else (" ", ""),
        (glyphs.unseen, tones.OF_STATE[watch.state]) if watch.unseen else (" ", ""),
    )
    return (
        _row_cell(None, signs, row.cursor),
        *(_row_cell(column, cells[column.name], row.cursor) for column in _columns_of(watch, columns)),
    )


@lru_cache(64)
def second_line_for(row: Row, columns: tuple[Column, ...]) -> Line:
    """Nothing but the row's news, in line with the start of that on its first line."""
    indent = " " * (_room("now", columns) - news_room(row.watch, columns))
    now = columns[-1]._replace(width=columns[-1].width - len(indent))
    return _row_cell(None, ((" " * now.x + indent, ""),), row.cursor), _row_cell(now, _news_in(row), row.cursor)


def _plain_style(row: Row) -> str:
    is_live = row.watch.status in ("active", "approval", "unwinding")
    return "" if is_live or row.watch.unseen or row.cursor else tones.QUIET


def _news_in(row: Row) -> Pieces:
    plain = _plain_style(row)
    return tuple((text, style or plain) for text, style in row.news) if plain else row.news


@lru_cache(1024)
def _row_cell(column: Column | None, pieces: Pieces, cursor: bool) -> Content:
    """The gutter is in no column."""
    cell = _cell(column, pieces_as_text(pieces)) if column else pieces_as_text(pieces)
    return cell.stylize_before("bold on $primary-muted") if cursor else cell


def pieces_as_text(pieces: Pieces) -> Content:
    return Content.assemble(*(safe(text, style) for text, style in pieces if text))


def _has_bar_in_now(watch: Summary, columns: tuple[Column, ...]) -> bool:
    return (
        watch.is_group
        and watch.begun
        and not (watch.wraps or watch.rollback_of)
        and _room("now", columns) >= _AMPLE_NOW - 1
    )


@lru_cache(32)
def _room(name: str, columns: tuple[Column, ...]) -> int:
    return next((column.width - 1 for column in columns if column.name == name), 0)


def _columns_of(watch: Summary, columns: tuple[Column, ...]) -> tuple[Column, ...]:
    """A watch that was given no name has its target for one, which reads better once in full than twice cut short."""
    return _without_target(columns) if watch.name == watch.target else columns


@lru_cache(8)
def _without_target(columns: tuple[Column, ...]) -> tuple[Column, ...]:
    more = sum(column.width for column in columns if column.name == "target")
    kept = (column for column in columns if column.name != "target")
    return tuple(column._replace(width=column.width + more) if column.name == "name" else column for column in kept)


def _cell(column: Column, text: Content) -> Content:
    gap = 2 if column.name in ("id", "left") else 1
    if column.name in _RIGHT_ALIGNED:
        # The padding takes the text's style, so that a number that grows changes no more than its digits.
        padded = text.plain.rjust(column.width - gap)
        text = Content.styled(padded, text.spans[0].style) if text.spans else Content(padded)
    elif column.name == "target":
        text = abridged(text, column.width - gap)
    return fit(text, column.width - gap) + " " * gap
