"""The line where the filter is typed. It stays for as long as there is a filter."""

from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input, Label


class FilterBar(Horizontal):
    """The filter's label and input."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,ctrl+c", "drop", priority=True)]

    def __init__(self) -> None:
        self.input = Input(placeholder="words of a name, target, state or id", compact=True)
        self.input.cursor_blink = False
        super().__init__(Label("filter:"), self.input)

    def action_drop(self) -> None:
        self.input.value = ""
        self.input.post_message(Input.Submitted(self.input, ""))
