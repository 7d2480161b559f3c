"""Lines that are redrawn only where they change. The dashboard lives on slow links."""

from collections.abc import Sequence
from itertools import takewhile
from operator import eq

from rich.cells import cell_len
from textual.content import Content
from textual.geometry import Region
from textual.strip import Strip
from textual.visual import Visual
from textual.widget import Widget

BLANK = Content()


def fit(text: Content, width: int) -> Content:
    """Cut or padded to exactly this many cells."""
    return text.truncate(width, ellipsis=True, pad=True) if width > 0 else BLANK


def abridged(text: Content, width: int) -> Content:
    """Cut in the middle if need be: it is mostly by their ends that paths and URLs differ."""
    if text.cell_length <= width or text.cell_length != len(text) or "/" not in text.plain or width < 8:
        return text.truncate(width, ellipsis=True)
    return text.truncate(width // 2, ellipsis=True) + text[width // 2 - width :]


def spread(left: Content, right: Content, width: int) -> Content:
    return fit(left, width - right.cell_length) + right


def strip_of(widget: Widget, line: Content) -> Strip:
    width = widget.size.width
    strips = Visual.to_strips(widget, fit(line, width), width, 1, widget.visual_style, apply_selection=False)
    return strips[0].simplify() if strips else Strip.blank(width, widget.rich_style)


def refresh_difference(widget: Widget, y: int, old: Content, new: Content) -> None:
    if old is new or old.is_same(new):
        return
    start, end = 0, widget.size.width
    if old.spans == new.spans and old.cell_length == new.cell_length:
        start = _cells_alike(old.plain, new.plain)
        end = new.cell_length - _cells_alike(old.plain[::-1], new.plain[::-1])
    widget.refresh(Region(start, y, max(end - start, 1), 1))


def _cells_alike(old: str, new: str) -> int:
    return cell_len("".join(was for was, _ in takewhile(lambda pair: eq(*pair), zip(old, new, strict=False))))


class Lines(Widget):
    """A widget that shows given lines. It is as tall as they are, and takes no room when there are none."""

    ALLOW_SELECT = False
    lines: Sequence[Content] = ()

    def show(self, lines: Sequence[Content]) -> None:
        before, self.lines = self.lines, lines
        if len(before) != len(lines):
            self.styles.height = len(lines)
            self.refresh()
        else:
            for y, (old, new) in enumerate(zip(before, lines, strict=True)):
                refresh_difference(self, y, old, new)

    def render_line(self, y: int) -> Strip:
        return strip_of(self, self.lines[y] if y < len(self.lines) else BLANK)
