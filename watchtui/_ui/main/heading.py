"""The names of the columns. A click on one sorts by it."""

from dataclasses import dataclass

from textual import events
from textual.message import Message

from watchtui._ui.board import ORDERS, Board
from watchtui._ui.glyphs import Glyphs
from watchtui._ui.lines import Lines
from watchtui._ui.main.rows import Column, heading


class Heading(Lines):
    """The clickable line of column names."""

    @dataclass
    class Clicked(Message):
        """The name of a sortable column was clicked."""

        order: str

    _columns: tuple[Column, ...] = ()

    def describe(self, columns: tuple[Column, ...], board: Board, glyphs: Glyphs) -> None:
        self._columns = columns
        arrow = glyphs.descending if board.reversed else glyphs.ascending
        self.show([heading(columns, board.order, arrow)] if board else [])

    def on_click(self, event: events.Click) -> None:
        for column in self._columns:
            if column.x <= event.x < column.x + column.width and column.name in ORDERS:
                self.post_message(self.Clicked(column.name))
