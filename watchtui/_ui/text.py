"""The one gate for outside text on its way to a widget: it is never markup, and it can't drive the terminal."""

from textual.content import Content

from watchtui._core.text.printable import one_line, printable


def safe(text: str, style: str = "") -> Content:
    """On one line."""
    return _styled(one_line(text), style)


def safe_block(text: str, style: str = "") -> Content:
    """With its line breaks."""
    return _styled(printable(text), style)


def _styled(text: str, style: str) -> Content:
    return Content.styled(text, style) if style else Content(text)
