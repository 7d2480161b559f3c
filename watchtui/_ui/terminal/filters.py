"""Last touches to every line of every screen, for terminals with fewer colours or symbols."""

import colorsys
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache

from rich.cells import cell_len
from rich.color import Color as TerminalColor
from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.filter import LineFilter

_LOOKALIKES = {
    "|": "│┃║╎╏┆┇▏▎▍▌▋▊▉▐▕",
    "-": "─━═╌╍┄┅╴╶╸╺▔▀▁▂▃▄▅▆▇–—−",
    ">": "→▸▶►›»❯🔎",
    "<": "←◂◀◄‹«",
    "^": "↑▲▴",
    "v": "↓▼▾",
    ".": "…·",
    "x": "✗✘×",
    "+": "✓✔",
    "#": "█■░▒▓",
    '"': "“”",
    "'": "‘’",
}
_ASCII_FOR = {symbol: plain for plain, symbols in _LOOKALIKES.items() for symbol in symbols}
# ANSI's colour numbers, around the wheel from red.
_HUES = (1, 3, 2, 6, 4, 5)
_BLACK, _WHITE, _BRIGHT = 0, 7, 8


def filters_for(*, ascii: bool, no_color: bool, colours: str | None) -> list[LineFilter]:
    filters: list[LineFilter] = [_AsciiOnly()] if ascii else []
    if no_color or colours == "standard":
        filters.append(_Restyle(_without_colour if no_color else _in_sixteen_colours))
    return filters


class _AsciiOnly(LineFilter):
    """Replaces symbols, cell for cell. The letters in a user's own text are left alone."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [
            segment if segment.text.isascii() else Segment("".join(map(_as_ascii, segment.text)), segment.style)
            for segment in segments
        ]


@cache
def _as_ascii(character: str) -> str:
    if character.isascii() or (character not in _ASCII_FOR and unicodedata.category(character) not in ("So", "Sm")):
        return character
    is_corner = "─" <= character <= "▟"
    width = cell_len(character)
    return _ASCII_FOR.get(character, "+" if is_corner else "*").ljust(width)[:width]


class _Restyle(LineFilter):
    """A line filter that changes the style of every segment."""

    def __init__(self, restyle: Callable[[Style, Color], Style]) -> None:
        super().__init__()
        self._restyle = lru_cache(1024)(restyle)

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(text, style and self._restyle(style, background)) for text, style, _ in segments]


def _without_colour(style: Style, background: Color) -> Style:
    """What stood out by its background, as a cursor does, is reversed instead."""
    stands_out = style.bgcolor and _stands_out(Color.from_rich_color(style.bgcolor), background)
    return style.without_color + Style(color="default", bgcolor="default", reverse=bool(stands_out) or None)


def _in_sixteen_colours(style: Style, background: Color) -> Style:
    """Map to 16 colours by hue. The nearest colours would make soft red and green one grey, and hide faint text."""
    if not (style.bgcolor and style.bgcolor.triplet):
        return style
    ink, paper = Color.from_rich_color(style.color or style.bgcolor), Color.from_rich_color(style.bgcolor)
    light = paper.brightness > 0.5
    plain_paper = _WHITE + _BRIGHT if light else _BLACK
    if abs(ink.brightness - paper.brightness) < 0.04:  # a border's blank half
        numbers = plain_paper, plain_paper
    elif _stands_out(paper, background):
        hue = _hue(paper)
        numbers = _BLACK if light else _WHITE + _BRIGHT, (_WHITE if light else _BLACK + _BRIGHT) if hue is None else hue
    elif (hue := _hue(ink)) is not None:
        numbers = hue if light else hue + _BRIGHT, plain_paper
    else:
        numbers = _BLACK if light else _WHITE, plain_paper
    return style + Style.from_color(*map(TerminalColor.from_ansi, numbers))


def _stands_out(paper: Color, background: Color) -> bool:
    return abs(paper.brightness - background.brightness) > 0.15


def _hue(colour: Color) -> int | None:
    """None for a grey."""
    hue, saturation, _ = colorsys.rgb_to_hsv(*colour.normalized)
    # Themes tint their greys, and nearly always with blue.
    return _HUES[round(hue * 6 + 0.15) % 6] if saturation > (0.35 if 0.5 < hue < 0.75 else 0.16) else None
