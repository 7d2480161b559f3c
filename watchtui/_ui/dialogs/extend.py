"""Asks how much more time to give."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from watchtui._core.errors import Refusal
from watchtui._core.text.durations import parse_duration
from watchtui._ui import tones
from watchtui._ui.text import safe


class ExtendDialog(ModalScreen[float]):
    """Asks for a duration. It is dismissed with the seconds, or with None."""

    DEFAULT_CLASSES = "dialog"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,ctrl+c", "leave", priority=True)]

    def __init__(self, question: str) -> None:
        super().__init__()
        self._question = question
        self._duration = Input("10m", compact=True)
        self._duration.cursor_blink = False
        self._note = Static("Such as 90s, 10m or 1h30m. Enter extends; Esc leaves it.", classes="dialog-note")

    def compose(self) -> ComposeResult:
        yield Vertical(
            Static(safe(self._question), classes="dialog-question"), self._duration, self._note, classes="dialog-box"
        )

    def on_input_submitted(self, event: Input.Submitted) -> None:
        try:
            self.dismiss(parse_duration(event.value))
        except Refusal as refusal:
            self._note.update(safe(str(refusal), tones.BAD))

    def action_leave(self) -> None:
        self.dismiss(None)
