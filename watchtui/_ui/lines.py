"""Lines that are redrawn only where they change. The dashboard lives on slow links."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import compress, count
from operator import ne

from rich.cells import cell_len
from textual.content import Content
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from watchtui._ui.painter import Painter

BLANK = Content()


def fit(text: Content, width: int) -> Content:
    """Cut or padded to exactly this many cells."""
    return text.truncate(width, ellipsis=True, pad=True) if width > 0 else BLANK


def abridged(text: Content, width: int) -> Content:
    """Cut in the middle if need be: it is mostly by their ends that paths and URLs differ."""
    if text.cell_length <= width or text.cell_length != len(text) or "/" not in text.plain or width < 8:
        return text.truncate(width, ellipsis=True)
    return text.truncate(width // 2, ellipsis=True) + text[width // 2 - width :]


def distinct(name: str, others: Iterable[str], width: int) -> str:
    """Cut to `width` cells where it agrees with the other names, so that it can still be told from each of them."""
    if cell_len(name) <= width:
        return name
    differences = {len(_common_start(name, other)) for other in others if other != name and other[:1] == name[:1]}
    return _cut_around(name, tuple(sorted({min(place, len(name) - 1) for place in differences}, reverse=True)), width)


@lru_cache(512)
def _cut_around(name: str, differences: tuple[int, ...], width: int) -> str:
    """Characters are kept in order of worth: those that differ, the words around them, the start, then the rest."""
    words = [range(*word.span()) for word in re.finditer(r"[^\W_]+", name)]
    around = [
        place
        for difference in differences
        for word in words
        if difference in word
        for place in sorted(word, key=lambda place: abs(place - difference))[:width]
    ]
    rest = list(range(width))
    if "/" in name:  # the end of a path or URL says as much as its start
        rest = [place for distance in range(width) for place in (distance, len(name) - 1 - distance)]
    kept: set[int] = set()
    # With nothing kept there is one ellipsis. A character may split a gap in two, shorten it, or close it.
    cells = 1
    for place in (*differences, *around, *rest):
        if 0 <= place < len(name) and place not in kept:
            gaps_beside = sum(0 <= side < len(name) and side not in kept for side in (place - 1, place + 1))
            if (with_it := cells + cell_len(name[place]) + gaps_beside - 1) <= width:
                kept.add(place)
                cells = with_it
    return "".join(
        character if place in kept else "…"
        for place, character in enumerate(name)
        if place in kept or place == 0 or place - 1 in kept
    )


def spread(left: Content, right: Content, width: int) -> Content:
    return fit(left, width - right.cell_length) + right


def difference(old: Content, new: Content, width: int) -> range:
    """The cells that must be redrawn, of the `width` that the text is shown in."""
    if old is new or old.is_same(new):
        return range(0)
    if old.spans != new.spans or old.cell_length != new.cell_length:
        return range(width)
    start = cell_len(_common_start(old.plain, new.plain))
    end = new.cell_length - cell_len(_common_start(old.plain[::-1], new.plain[::-1]))
    return range(start, max(end, start + 1))


def _common_start(one: str, other: str) -> str:
    return one[: next(compress(count(), map(ne, one, other)), len(other))]


class Painted(Widget):
    """A widget that draws its lines with a `Painter`."""

    @cached_property
    def painter(self) -> Painter:
        return Painter(self)

    def paint(self, line: Content) -> Strip:
        width = self.size.width
        return self.painter.strip([fit(line, width)], width)

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self.painter.clear()


class Lines(Painted):
    """A widget that shows given lines. It is as tall as they are, and takes no room when there are none."""

    ALLOW_SELECT = False
    lines: Sequence[Content] = ()

    def show(self, lines: Sequence[Content]) -> None:
        if len(self.lines) != len(lines):
            self.styles.height = len(lines)
        self.replace_lines(lines)

    def replace_lines(self, lines: Sequence[Content]) -> None:
        """Like `show`, for a widget whose height is given by the layout."""
        before, self.lines = self.lines, lines
        if len(before) != len(lines):
            self.refresh()
            return
        width = self.size.width
        changes = enumerate(difference(old, new, width) for old, new in zip(before, lines, strict=True))
        if regions := [Region(cells.start, y, len(cells), 1) for y, cells in changes if cells]:
            self.refresh(*regions)

    def render_line(self, y: int) -> Strip:
        return self.paint(self.lines[y] if y < len(self.lines) else BLANK)
