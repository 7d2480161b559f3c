"""A confirmation that first shows what would happen, however long that is."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Static

from watchtui._ui import tones
from watchtui._ui.details.pager import Pager
from watchtui._ui.details.pages import Page
from watchtui._ui.dialogs.confirm import ConfirmDialog
from watchtui._ui.text import safe

_WIDEST = 110
# The frame, the question, the answers and the space above them.
_LINES_AROUND = 5


class PlanDialog(ConfirmDialog):
    """A question that is answered with yes or no, over text that scrolls."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j,down", "scroll(1)", priority=True),
        Binding("k,up", "scroll(-1)", priority=True),
        Binding("space,pagedown", "turn(1)", priority=True),
        Binding("b,pageup", "turn(-1)", priority=True),
    ]

    def __init__(self, question: str, plan: Sequence[str], cautions: Sequence[str] = ()) -> None:
        """The `cautions` come first, and stand out."""
        super().__init__(question, "")
        self._lines = [*(safe(text, f"bold {tones.WARNING}") for text in cautions), *map(_styled, plan)]
        self._pager = Pager()

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog-box") as self._box:
            yield Static(safe(self._question), classes="dialog-question")
            yield self._pager
            yield from self.answers()

    def on_mount(self) -> None:
        self._pager.show(Page("", self._lines), fresh=True)
        self.on_resize()

    def on_resize(self) -> None:
        width, height = self.app.size
        longest = max(len(self._question), *(line.cell_length for line in self._lines))
        self._box.styles.width = width = min(max(longest + 5, 60), width, _WIDEST)
        rows = self._pager.rows_at(width - 5)
        room = max(height - _LINES_AROUND - (len(self._question) > width - 4), 1)
        self._pager.styles.height = min(rows, room)
        self._box.border_subtitle = f"{rows:,} lines; j k space b scroll" if rows > room else ""

    def action_scroll(self, rows: int) -> None:
        self._pager.move(rows)

    def action_turn(self, pages: int) -> None:
        self._pager.move(pages * max(self._pager.size.height - 1, 1))


def _styled(line: str) -> Content:
    """A line at the margin is a heading."""
    return safe(line, "" if line.startswith(" ") else tones.BUSY)
