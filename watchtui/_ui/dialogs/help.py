"""Every key, as it is bound now, and what the marks in the list mean."""

from collections.abc import Iterable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Static

from watchtui._ui import tones
from watchtui._ui.actions import GROUPS
from watchtui._ui.glyphs import Glyphs
from watchtui._ui.keymap import Keymap
from watchtui._ui.text import safe

_LEFT_GROUPS = 3
_TWO_COLUMNS_FROM = 80


class HelpScreen(ModalScreen[None]):
    """The dialog that lists the keys."""

    DEFAULT_CLASSES = "dialog"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q,question_mark,enter,ctrl+c", "leave", priority=True),
        Binding("j", "scroll(1)"),
        Binding("k", "scroll(-1)"),
    ]

    def __init__(self, keymap: Keymap, glyphs: Glyphs) -> None:
        super().__init__()
        self.HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (_TWO_COLUMNS_FROM, "-wide")]
        self._sections = [
            _section(title, ((" ".join(keymap.spelled(action.name)), action.summary) for action in actions))
            for title, actions in GROUPS.items()
        ]
        marks = {glyphs.unseen: "a verdict not yet seen", glyphs.warning: "late, stalled, undelivered"}
        self._sections.append(_section("Signs", marks.items()))

    def compose(self) -> ComposeResult:
        with VerticalScroll(id="help") as box:
            box.border_title, box.border_subtitle = "Keys", "j k scroll, esc closes"
            for sections in (self._sections[:_LEFT_GROUPS], self._sections[_LEFT_GROUPS:]):
                yield Static(Content("\n\n").join(sections))

    def action_scroll(self, lines: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=lines, animate=False, immediate=True)

    def action_leave(self) -> None:
        self.dismiss()


def _section(title: str, rows: Iterable[tuple[str, str]]) -> Content:
    entries = list(rows)
    width = max(6, *(len(keys) for keys, _ in entries))
    lines = (safe(f"{keys:<{width}} ", tones.KEY) + meaning for keys, meaning in entries)
    return Content("\n").join([Content.styled(title, f"bold {tones.BUSY}"), *lines])
