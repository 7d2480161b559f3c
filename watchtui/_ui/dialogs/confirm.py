"""A question that only `y` says yes to."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.widgets import Button, Static

from watchtui._ui.text import safe, safe_block


class ConfirmDialog(ModalScreen[bool]):
    """A question that is answered with yes or no."""

    AUTO_FOCUS = "#no"
    DEFAULT_CLASSES = "dialog"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y,Y", "answer(True)", priority=True),
        Binding("n,N,q,escape,enter,ctrl+c", "answer(False)", priority=True),
    ]

    def __init__(self, question: str, consequence: str) -> None:
        super().__init__()
        self._question = question
        self._consequence = consequence

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog-box"):
            yield Static(safe(self._question), classes="dialog-question")
            yield Static(safe_block(self._consequence), classes="dialog-note")
            with Horizontal(classes="dialog-answers"):
                yes = Button("y  yes", id="yes", compact=True)
                yes.can_focus = False  # Enter always means no, so the focus must never suggest otherwise
                yield yes
                yield Button("enter  no", id="no", variant="primary", compact=True)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.action_answer(event.button.id == "yes")

    def action_answer(self, yes: bool) -> None:
        self.dismiss(yes)
