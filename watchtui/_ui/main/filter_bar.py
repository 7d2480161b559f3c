"""The line where the filter is typed. It stays for as long as there is a filter."""

from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.widgets import Input


class FilterBar(Input):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "drop", show=False)]

    def __init__(self) -> None:
        super().__init__(placeholder="filter by name, target, state or id", compact=True)
        self.cursor_blink = False

    def action_drop(self) -> None:
        self.value = ""
        self.post_message(self.Submitted(self, ""))
