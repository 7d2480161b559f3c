"""The bottom line: as many of the main keys as fit, and always those for help and quitting."""

from collections.abc import Callable
from dataclasses import dataclass

from textual import events
from textual.content import Content
from textual.message import Message

from watchtui._ui import tones
from watchtui._ui.actions import ACTIONS, Action
from watchtui._ui.keymap import Keymap
from watchtui._ui.lines import Lines


class Footer(Lines):
    """The clickable line of keys under the list."""

    @dataclass
    class Clicked(Message):
        """An action's key was clicked."""

        action: str

    def __init__(self, keymap: Keymap) -> None:
        super().__init__()
        self._keymap = keymap
        # Each action that is shown, by the column where it ends.
        self._ends: dict[int, str] = {}

    def describe(self, width: int, possible: Callable[[Action], bool]) -> None:
        shown = [action for action in ACTIONS.values() if action.label and self._keymap.first(action.name)]
        shown = [action for action in shown if not action.occasional or possible(action)]
        while len(shown) > 2 and sum(len(self._keymap.first(each.name) + each.label) + 3 for each in shown) > width:
            shown.remove(max(shown, key=lambda action: action.rank))
        line, self._ends = Content(), {}
        for action in shown:
            key, label = (tones.KEY, "") if possible(action) else (tones.QUIET, tones.QUIET)
            line += Content.assemble((f" {self._keymap.first(action.name)} ", key), (f"{action.label} ", label))
            self._ends[line.cell_length] = action.name
        self.show([line])

    def describe_filtering(self) -> None:
        self._ends = {}
        self.show([Content.assemble((" enter ", tones.KEY), "keep the filter ", (" esc ", tones.KEY), "drop it")])

    def on_click(self, event: events.Click) -> None:
        if name := next((name for end, name in self._ends.items() if event.x < end), None):
            self.post_message(self.Clicked(name))
