"""A page of text that may be long. Only the visible lines are rendered."""

from collections.abc import Sequence

from textual.content import Content
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from watchtui._ui.details.pages import Page
from watchtui._ui.lines import BLANK, Painted


class Pager(ScrollView, Painted, can_focus=False):
    """The scrolling text of the details screen, wrapped to its width."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: Sequence[Content] = ()
        self._rows: list[Content] = []
        self._width = 0
        # The line that was last brought into view, and where that left the page.
        self._point, self._placed_at = 0, 0.0

    @property
    def at_end(self) -> bool:
        return self.scroll_y >= self.max_scroll_y

    def show(self, page: Page, *, fresh: bool) -> None:
        """Unless the page is `fresh`, the reader keeps their place, or goes on following its end."""
        following = page.grows and self.at_end
        changed = len(page.lines) != len(self._lines) or not all(map(Content.is_same, page.lines, self._lines))
        if changed:
            self._lines = page.lines
            self._fold()
        if fresh or (changed and following):
            self._point = page.point
            self._bring_into_view()
            self.call_after_refresh(self._keep_in_view)

    def rows_at(self, width: int) -> int:
        """How many rows its text takes when it is wrapped to so many cells."""
        return sum(len(_folded(line, max(width, 10))) for line in self._lines)

    def move(self, rows: int) -> None:
        """At once, and even before a layout has given a new page its scrollbar: keys may come in a burst."""
        self.scroll_relative(y=rows, animate=False, immediate=True, force=True)

    def on_resize(self) -> None:
        if self.scrollable_content_region.width != self._width:
            self._fold()
        self.call_after_refresh(self._keep_in_view)

    def render_line(self, y: int) -> Strip:
        index = y + self.scroll_offset.y
        return self.paint(self._rows[index] if index < len(self._rows) else BLANK)

    def _keep_in_view(self) -> None:
        if self.scroll_y == self._placed_at:  # or else the reader has moved since
            self._bring_into_view()

    def _bring_into_view(self) -> None:
        row = sum(len(_folded(line, self._width)) for line in self._lines[: self._point])
        self.scroll_to(y=row if row > self.size.height // 2 else 0, animate=False, immediate=True, force=True)
        self._placed_at = self.scroll_y

    def _fold(self) -> None:
        width = self._width = max(self.scrollable_content_region.width, 10)
        self._rows = [row for line in self._lines for row in _folded(line, width)]
        self.virtual_size = Size(width, len(self._rows))
        self.refresh()


def _folded(line: Content, width: int) -> list[Content]:
    """The rest of a long line hangs under its start."""
    if line.cell_length <= width:
        return [line]
    margin = len(line.plain) - len(line.plain.lstrip(" +-"))
    margin = min(margin, width // 2)
    first, *others = line[margin:].wrap(width - margin - 2)
    return [line[:margin] + first, *(row.pad_left(margin + 2) for row in others)]
