"""Turning one line of `Content` into what Textual draws.

Textual's own way handles wrapping, alignment, links and selection, and parses every style again for each line. None of
that is needed here, and it would be most of the cost of a frame.
"""

from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from rich.segment import Segment
from rich.style import Style as RichStyle
from textual.content import Content
from textual.strip import Strip
from textual.style import Style
from textual.widget import Widget

_MOST_PARTS = 1024


class Painter:
    """Paints lines in one widget's colours. It must be cleared when the theme changes."""

    def __init__(self, widget: Widget) -> None:
        self._widget = widget
        self._style_of = lru_cache(256)(self._combine)
        # By the id of a part, which the entry keeps alive. `Content` compares by its text alone.
        self._painted: dict[int, tuple[Content, list[Segment]]] = {}

    def clear(self) -> None:
        self._style_of.cache_clear()
        self._painted.clear()

    def strip(self, parts: Sequence[Content], width: int) -> Strip:
        """The parts side by side, cut or padded to `width`."""
        segments = [segment for part in parts for segment in self._segments(part)]
        if (spare := width - sum(part.cell_length for part in parts)) > 0:
            segments.append(Segment(" " * spare, self._style_of(())))
        # Each segment is sent with its own escape sequence, so neighbours that look alike are joined.
        joined = segments[:1]
        for segment in segments[1:]:
            if segment.style is joined[-1].style:
                joined[-1] = Segment(joined[-1].text + segment.text, segment.style)
            else:
                joined.append(segment)
        return Strip(joined, width) if spare >= 0 else Strip(joined).crop(0, width)

    def _segments(self, part: Content) -> list[Segment]:
        if known := self._painted.get(id(part)):
            return known[1]
        text, spans = part.plain, part.spans
        edges = sorted({0, len(text), *(min(edge, len(text)) for span in spans for edge in span[:2])})
        styles: dict[int, list[Style | str]] = {edge: [] for edge in edges}
        for start, end, style in spans:
            for edge in edges[bisect_left(edges, start) : bisect_left(edges, end)]:
                styles[edge].append(style)
        segments = [Segment(text[start:end], self._style_of(tuple(styles[start]))) for start, end in pairwise(edges)]
        if len(self._painted) >= _MOST_PARTS:
            self._painted.clear()
        self._painted[id(part)] = part, segments
        return segments

    def _combine(self, styles: tuple[Style | str, ...]) -> RichStyle:
        parsed = (Style.parse(style) if isinstance(style, str) else style for style in styles)
        return Style.combine([self._widget.visual_style, *parsed]).rich_style
