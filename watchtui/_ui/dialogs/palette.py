"""The command palette: any action, found by its words."""

from collections.abc import Awaitable, Callable
from functools import partial

from textual.command import CommandPalette, DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from watchtui._ui import tones
from watchtui._ui.actions import GROUPS, Action
from watchtui._ui.keymap import Keymap
from watchtui._ui.text import safe

_TITLE_WIDTH = 28
_OFFERED = [
    action for title, group in GROUPS.items() if title != "Move" for action in group if action.name != "palette"
]


def palette(keymap: Keymap, perform: Callable[[str], Awaitable[None]]) -> CommandPalette:
    """`perform` is called with the name of the chosen action."""

    def with_keys(title: Content, action: Action) -> Content:
        return title.truncate(_TITLE_WIDTH, pad=True) + safe(" ".join(keymap.spelled(action.name)), tones.KEY)

    class ActionProvider(Provider):
        """Offers the actions. It is defined here because Textual takes a class, and passes it no arguments of ours."""

        async def discover(self) -> Hits:
            for action in _OFFERED:
                label = with_keys(Content(action.title), action)
                yield DiscoveryHit(label, partial(perform, action.name), action.title)

        async def search(self, query: str) -> Hits:
            matcher = self.matcher(query)
            for action in _OFFERED:
                if score := matcher.match(action.title):
                    label = with_keys(matcher.highlight(action.title), action)
                    yield Hit(score, label, partial(perform, action.name), action.title)

    return CommandPalette([ActionProvider], placeholder="What do you want to do?")
