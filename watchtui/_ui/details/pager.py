"""A page of text that may be long. Only the visible lines are rendered."""

from collections.abc import Sequence

from textual.content import Content
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.visual import Visual


class Pager(ScrollView, can_focus=False):
    def __init__(self) -> None:
        super().__init__()
        self._lines: Sequence[Content] = ()
        self._rows: list[Content] = []
        self._width = 0

    def show(self, lines: Sequence[Content], *, fresh: bool, from_end: bool = False) -> None:
        """A `fresh` page starts at its top, or its end. Otherwise the place is kept, or the end is followed."""
        at_end = from_end and (fresh or self.scroll_y >= self.max_scroll_y)
        if len(lines) != len(self._lines) or not all(map(Content.is_same, lines, self._lines)):
            self._lines = lines
            self._fold()
        elif not fresh:
            return
        if at_end:
            self.scroll_end(animate=False)
        elif fresh:
            self.scroll_home(animate=False)

    def on_resize(self) -> None:
        if self.scrollable_content_region.width != self._width:
            self._fold()

    def render_line(self, y: int) -> Strip:
        index = y + self.scroll_offset.y
        row = self._rows[index] if index < len(self._rows) else Content(" ")
        return Visual.to_strips(self, row or Content(" "), self._width, 1, self.visual_style, pad=True)[0]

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
