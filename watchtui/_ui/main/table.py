"""The list of watches. Only the visible rows are ever laid out, and only their changed cells are redrawn."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from functools import partial

from textual import events
from textual.cache import LRUCache
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from watchtui._core.phases import Phase
from watchtui._core.text.printable import one_line
from watchtui._store.summaries import Summary
from watchtui._ui.board import Board
from watchtui._ui.glyphs import Glyphs
from watchtui._ui.lines import Painted, difference, distinct
from watchtui._ui.main.news import Pieces, held_so_far, news_of
from watchtui._ui.main.rows import (
    Column,
    Line,
    Row,
    Widest,
    columns_for,
    line_for,
    name_room,
    news_room,
    second_line_for,
)
from watchtui._ui.main.selection import Selection
from watchtui._ui.main.wrapping import is_cut, may_wrap, may_wrap_again, wrap
from watchtui._ui.phrases import roughly

# A row keeps its second line for this long, so that output of varying length doesn't make the list jump.
_SECOND_LINE_SECONDS = 10


class WatchTable(ScrollView, Painted, can_focus=False):
    """The scrolling rows of the list."""

    ALLOW_SELECT = False

    @dataclass
    class Clicked(Message):
        """A row was clicked or double-clicked."""

        row: int
        twice: bool
        on_fold_sign: bool

    class Moved(Message):
        """It has been scrolled or resized, so other columns may be called for."""

    def __init__(
        self, board: Board, selection: Selection, at_risk: Container[int], glyphs: Glyphs, now: Callable[[], float]
    ) -> None:
        super().__init__()
        self.columns: tuple[Column, ...] = ()
        self.on_screen: set[int] = set()
        # The group whose failure the pane is spelling out. Its row gives the count instead.
        self.explained: int | None = None
        self._board = board
        self._selection = selection
        self._at_risk = at_risk
        self._glyphs = glyphs
        self._now = now
        self._widest = Widest()
        self._cursor_row = self._top = self._width = 0
        self._following_cursor = False
        self._rows: list[Row] = []
        self._lines: list[Line] = []
        self._row_on_line: list[int] = []
        # The watches whose news does not fit on one line, and when that was last so.
        self._too_long: dict[int, float] = {}
        self._strips: LRUCache[int, tuple[Line, Strip]] = LRUCache(256)
        # By watch and room: its news, with the summary that it was worded from. A group's takes in every member.
        self._news: LRUCache[tuple[int, int], tuple[Summary, Pieces]] = LRUCache(256)

    @property
    def lines_wanted(self) -> int:
        return len(self._board) + len(self._too_long)

    @property
    def is_out_of_date(self) -> bool:
        """Whether the time that has passed, or a forecast, has changed a row."""
        has_timer = any(self._now() - since >= _SECOND_LINE_SECONDS for since in self._too_long.values())
        return has_timer or any(
            self._left(row.watch) != row.left or self._is_at_risk(row.watch) != row.at_risk for row in self._rows
        )

    def _is_at_risk(self, watch: Summary) -> bool:
        return (watch.stalled or watch.id in self._at_risk) and watch.status == "active"

    def show(self, *, reveal_cursor: bool = False) -> None:
        """A cursor that was in view stays in view; one that the user has scrolled away from is left there."""
        height, top = self.size.height, self.scroll_offset.y
        reveal_cursor = reveal_cursor or top <= self._cursor_row < top + max(height, len(self._lines))
        self._cursor_row = self._selection.row
        if self.virtual_size.height != len(self._board):
            self.virtual_size = Size(0, len(self._board))
        if reveal_cursor and height:
            self._following_cursor = True
            self.scroll_target_y = self.scroll_y = max(min(top, self._cursor_row), self._cursor_row - height + 1)
            self._following_cursor = False
        self._lay_out()

    def _lay_out(self) -> None:
        top, (width, height) = self.scroll_offset.y, self.size
        if width != self._width:
            self._width = width
            self._strips.clear()
            self._too_long.clear()
        watches = [self._board[row] for row in range(top, min(top + height, len(self._board)))]
        branches = [self._branch(watch) for watch in watches]
        for watch, branch in zip(watches, branches, strict=True):
            self._widest = self._widest.holding(watch, len(branch))
        self.columns = columns_for(width - self.scrollbar_size_vertical, self._widest)
        names = [one_line(watch.name) for watch in watches]
        before, self._rows, self._lines, self._row_on_line = self._lines, [], [], []
        scrolled, self._top = top != self._top, top
        wrapped = self._choose_wrapped(watches, height)
        for y, (watch, branch) in enumerate(zip(watches, branches, strict=True)):
            room = news_room(watch, self.columns)
            if watch.id in wrapped:
                news, rest = wrap(partial(self._news_of, watch), room, self._glyphs.separator)
            else:
                news, rest = self._news_of(watch, room), None
            row = Row(
                watch,
                branch,
                name=distinct(names[y], names, name_room(watch, self.columns) - len(branch)),
                left=self._left(watch),
                news=news,
                cursor=top + y == self._cursor_row,
                marked=watch.id in self._selection.marked,
                at_risk=self._is_at_risk(watch),
            )
            self._rows.append(row)
            self._lines.append(line_for(row, self.columns, self._glyphs))
            if rest is not None:
                self._lines.append(second_line_for(row._replace(news=rest), self.columns))
            self._row_on_line += [top + y] * (len(self._lines) - len(self._row_on_line))
        del self._lines[height:], self._row_on_line[height:]
        self.on_screen = {watches[row - top].id for row in self._row_on_line}
        self._lines += [()] * (height - len(self._lines))
        if scrolled:  # that redraws every line
            self.refresh(Region(0, 0, width, height))
            return
        changes = (_difference(before[y] if y < len(before) else (), line, width) for y, line in enumerate(self._lines))
        if regions := [Region(cells.start, y, len(cells), 1) for y, cells in enumerate(changes) if cells]:
            self.refresh(*regions)

    def _choose_wrapped(self, watches: Sequence[Summary], height: int) -> Container[int]:
        """In a list that scrolls, second lines may push out only old verdicts below the cursor, and only at its top."""
        if self._top or not any(column.name == "now" for column in self.columns):
            self._too_long.clear()
            return ()
        if len(watches) < len(self._board):
            needed = [row for row, watch in enumerate(watches) if watch.active or watch.unseen]
            watches = watches[: max([*needed, self._cursor_row]) + 1]
        now, before, self._too_long = self._now(), self._too_long, {}
        for watch in filter(may_wrap, watches):
            room = news_room(watch, self.columns)
            if is_cut(watch, self._news_of(watch, room), room):
                self._too_long[watch.id] = now
            elif watch.id in before and may_wrap_again(watch) and now - before[watch.id] < _SECOND_LINE_SECONDS:
                self._too_long[watch.id] = before[watch.id]
        return list(self._too_long)[: height - len(watches)]

    def _branch(self, watch: Summary) -> str:
        glyphs = self._glyphs
        signs = [glyphs.member] * len(self._board.groups_above(watch))
        if watch.is_group:
            signs.append(glyphs.unfolded if self._board.is_open(watch) else glyphs.folded)
        return "".join(f"{sign} " for sign in signs)

    def _left(self, watch: Summary) -> str:
        """The clock stands still during a pause."""
        if watch.active and watch.deadline and watch.phase is not Phase.UNWINDING:
            return roughly(watch.deadline - (watch.paused_at or self._now()))
        return self._glyphs.nothing

    def _news_of(self, watch: Summary, room: int) -> Pieces:
        if watch.id == self.explained:
            return held_so_far(watch, self._board)
        known = self._news.get(key := (watch.id, room))
        if known is None or known[0] is not watch:
            self._news.discard(key)  # the cache never replaces a value
            known = self._news[key] = watch, news_of(watch, self._board, self._glyphs, room)
        return known[1]

    def render_lines(self, crop: Region) -> list[Strip]:
        """In place of Textual's, which copies each changed line to add borders and padding that the list lacks.

        A row that has only scrolled thus stays the same strip, which remembers how it was cut up and encoded.
        """
        strips, background = [self.render_line(y) for y in crop.line_range], self.background_colors[1]
        for line_filter in self.get_line_filters():
            strips = [strip.apply_filter(line_filter, background) for strip in strips]
        return [strip.crop(crop.x, crop.right) for strip in strips]

    def render_line(self, y: int) -> Strip:
        line = self._lines[y] if y < len(self._lines) else ()
        # The entry keeps its line alive, so the id can't come to mean another.
        if id(line) not in self._strips:
            self._strips[id(line)] = line, self.painter.strip(line, self._width)
        return self._strips[id(line)][1]

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._strips.clear()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if not self._following_cursor:  # `show` and its caller go on to do the same
            self._lay_out()
            self.post_message(self.Moved())

    def on_resize(self) -> None:
        self.show()
        self.post_message(self.Moved())

    def on_click(self, event: events.Click) -> None:
        if event.y < len(self._row_on_line) and (row := self._row_on_line[event.y]) < len(self._board):
            watch, name = self._board[row], next((each.x for each in self.columns if each.name == "name"), 0)
            on_first_line = self._row_on_line.index(row) == event.y
            on_fold_sign = watch.is_group and on_first_line and 0 <= event.x - name < len(self._branch(watch))
            self.post_message(self.Clicked(row, event.chain > 1, on_fold_sign))


def _difference(old: Line, new: Line, width: int) -> range:
    """From the first screen cell that has changed to the last."""
    if old is new:
        return range(0)
    if len(old) != len(new):
        return range(width)
    x, changed = 0, list[int]()
    for before, cell in zip(old, new, strict=True):
        if before.cell_length != cell.cell_length:
            return range(width)
        if cells := difference(before, cell, cell.cell_length):
            changed += x + cells.start, x + cells.stop
        x += cell.cell_length
    return range(changed[0], changed[-1]) if changed else range(0)
