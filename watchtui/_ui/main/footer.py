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
        self._labelled = [action for action in ACTIONS.values() if action.label and keymap.first(action.name)]
        # The width, and the actions that were possible, when the line was last made.
        self._described: tuple[int, set[str]] | None = None

    def describe(self, width: int, possible: Callable[[Action], bool]) -> None:
        usable = {action.name for action in self._labelled if possible(action)}
        if self._described == (width, usable):
            return
        self._described = width, usable
        shown = [action for action in self._labelled if not action.occasional or action.name in usable]
        while len(shown) > 2 and sum(len(self._keymap.first(each.name) + each.label) + 3 for each in shown) > width:
            shown.remove(max(shown, key=lambda action: (action.name not in usable, action.rank)))
        line, self._ends = Content(), {}
        for action in shown:
            key, label = (tones.KEY, "") if action.name in usable else (tones.QUIET, tones.QUIET)
            line += Content.assemble((f" {self._keymap.first(action.name)} ", key), (f"{action.label} ", label))
            self._ends[line.cell_length] = action.name
        self.show([line])

    def describe_filtering(self) -> None:
        self._ends, self._described = {}, None
        self.show([Content.assemble((" enter ", tones.KEY), "keep the filter ", (" esc ", tones.KEY), "drop it")])

    def on_click(self, event: events.Click) -> None:
        if name := next((name for end, name in self._ends.items() if event.x < end), None):
            self.post_message(self.Clicked(name))
