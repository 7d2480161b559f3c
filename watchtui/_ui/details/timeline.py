"""A watch's changes, the newest first, with a cursor."""

from textual import events
from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.visual import Visual

from watchtui._core.reports.history import History, clock_form, local_time, what_was_new
from watchtui._ui import tones
from watchtui._ui.glyphs import Glyphs
from watchtui._ui.lines import fit
from watchtui._ui.text import safe

_ROOM_FOR_POLLS = 60


class Timeline(ScrollView, can_focus=False):
    """The list of a watch's changes, with a cursor."""

    COMPONENT_CLASSES = {"timeline--cursor"}  # noqa: RUF012

    class Moved(Message):
        """The cursor is on another change."""

    def __init__(self, glyphs: Glyphs) -> None:
        super().__init__()
        self._glyphs = glyphs
        self._history: History | None = None
        self._row = 0

    @property
    def selected(self) -> int:
        """An index into the history's changes."""
        return self._count - 1 - self._row

    @property
    def _count(self) -> int:
        return len(self._history.changes) if self._history else 0

    def show(self, history: History) -> None:
        """A cursor on the newest change moves to each newer one. Otherwise it stays on the same change."""
        before, self._history = self._history, history
        if before and before.changes is history.changes:
            return
        if before and self._row:
            number = before.changes[-1 - self._row].number
            self._row = min(sum(change.number > number for change in history.changes), self._count - 1)
        self.virtual_size = Size(0, self._count)
        self.styles.height = max(self._count, 1)
        self.refresh()
        self.call_after_refresh(self._reveal)

    def move(self, rows: int) -> None:
        self._row = max(0, min(self._row + rows, self._count - 1))
        self._reveal()
        self.refresh()
        self.post_message(self.Moved())

    def on_click(self, event: events.Click) -> None:
        self.move(event.y + self.scroll_offset.y - self._row)

    def on_resize(self) -> None:
        self._reveal()

    def render_line(self, y: int) -> Strip:
        row, width = y + self.scroll_offset.y, self.scrollable_content_region.width
        if self._history is None or row >= self._count:
            return Strip.blank(width, self.visual_style.rich_style)
        style = self.get_visual_style("timeline--cursor") if row == self._row else self.visual_style
        line = fit(self._line(self._history, row, width), width)
        return Visual.to_strips(self, line, width, 1, style)[0]

    def _line(self, history: History, row: int, width: int) -> Content:
        index = self._count - 1 - row
        change = history.changes[index]
        news = what_was_new(history, index).replace(" -> ", f" {self._glyphs.arrow} ")
        place = local_time(change.at, clock_form(history))
        if width >= _ROOM_FOR_POLLS:
            place += f"  poll {change.poll:<{len(str(history.changes[-1].poll))}}"
        return Content.assemble(
            (f" {self._glyphs.cursor} " if row == self._row else "   ", tones.BUSY),
            (f"{place}  ", tones.QUIET),
            safe(news, tones.WARNING if change.error else ""),
        )

    def _reveal(self) -> None:
        self.scroll_to_region(Region(0, self._row, 1, 1), animate=False, immediate=True)
