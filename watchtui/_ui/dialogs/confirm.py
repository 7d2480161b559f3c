"""A question that only `y` says yes to."""

from enum import Enum
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.widgets import Button, Static

from watchtui._ui.text import safe, safe_block


class Answer(Enum):
    """The value is the id of its button."""

    NO = "no"
    YES = "yes"
    # Yes, and kill the job too.
    KILL = "kill"


class ConfirmDialog(ModalScreen[Answer]):
    """A question that is answered with yes or no."""

    AUTO_FOCUS = "#no"
    DEFAULT_CLASSES = "dialog"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y,Y", "answer('yes')", priority=True),
        # Not `k`, which is pressed all the time to move up.
        Binding("K", "answer('kill')", priority=True),
        Binding("n,N,q,escape,enter,ctrl+c", "answer('no')", priority=True),
    ]

    def __init__(self, question: str, consequence: str, *, offer_kill: bool = False) -> None:
        super().__init__()
        self._question = question
        self._consequence = consequence
        self._offer_kill = offer_kill

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog-box"):
            yield Static(safe(self._question), classes="dialog-question")
            note = Static(safe_block(self._consequence), classes="dialog-note")
            # As much as leaves room for the frame, the question and the answers.
            note.styles.max_height = max(self.app.size.height - 6, 1)
            yield note
            yield from self.answers()

    def answers(self) -> ComposeResult:
        buttons = [Button("K  kill", id="kill", compact=True)] if self._offer_kill else []
        buttons.append(Button("y  yes", id="yes", compact=True))
        for button in buttons:
            button.can_focus = False  # Enter always means no, so the focus must never suggest otherwise
        no = Button("enter  no", id="no", variant="primary", compact=True)
        yield Horizontal(*buttons, no, classes="dialog-answers")

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.action_answer(event.button.id or "no")

    def action_answer(self, answer: str) -> None:
        if self._offer_kill or Answer(answer) is not Answer.KILL:
            self.dismiss(Answer(answer))
