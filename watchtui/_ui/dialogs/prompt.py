"""Asks for one line: a duration, a note or a name."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.events import Paste
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from watchtui._core.errors import Refusal
from watchtui._ui import tones
from watchtui._ui.text import safe


class _Line(Input):
    """An input that keeps all of a paste. Textual's would drop every line but the first."""

    def on_paste(self, event: Paste) -> None:
        event.text = " ".join(event.text.split())


class PromptDialog(ModalScreen[None]):
    """A question that is answered with one line of text."""

    DEFAULT_CLASSES = "dialog"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,ctrl+c", "leave", priority=True)]

    def __init__(self, question: str, suggestion: str, hint: str, accept: Callable[[str], None]) -> None:
        """If `accept` raises Refusal, the dialog shows it and stays open."""
        super().__init__()
        self._question = question
        self._accept = accept
        self._line = _Line(suggestion, compact=True)
        self._line.cursor_blink = False
        self._note = Static(safe(hint), classes="dialog-note")

    def compose(self) -> ComposeResult:
        yield Vertical(
            Static(safe(self._question), classes="dialog-question"), self._line, self._note, classes="dialog-box"
        )

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if not self.is_active:  # a second Enter that was already on its way
            return
        try:
            self._accept(event.value)
        except Refusal as refusal:
            self._note.update(safe(refusal.problem, tones.BAD))
        else:
            self.dismiss()

    def action_leave(self) -> None:
        self.dismiss()
