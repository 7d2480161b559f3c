"""The command palette: any action or saved definition, found by its words."""

from collections.abc import Awaitable, Callable, Iterable
from functools import partial

from textual.command import CommandPalette, DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from watchtui._ui import tones
from watchtui._ui.actions import GROUPS
from watchtui._ui.keymap import Keymap
from watchtui._ui.text import safe

_TITLE_WIDTH = 31
_OFFERED = [
    action for title, group in GROUPS.items() if title != "Move" for action in group if action.name != "palette"
]


def palette(
    keymap: Keymap,
    perform: Callable[[str], Awaitable[None]],
    saved: Iterable[str],
    start: Callable[[str], Awaitable[None]],
) -> CommandPalette:
    """`perform` is called with the name of the chosen action, and `start` with that of a saved definition."""
    offers = [
        *((safe(f"Start @{name}").plain, "", partial(start, name)) for name in saved),
        *((action.title, " ".join(keymap.spelled(action.name)), partial(perform, action.name)) for action in _OFFERED),
    ]

    def with_keys(title: Content, keys: str) -> Content:
        return title.truncate(_TITLE_WIDTH, pad=True) + safe(keys, tones.KEY) if keys else title

    class ActionProvider(Provider):
        """Makes the offers. It is defined here because Textual takes a class, and passes it no arguments of ours."""

        async def discover(self) -> Hits:
            for title, keys, command in offers:
                yield DiscoveryHit(with_keys(Content(title), keys), command, title)

        async def search(self, query: str) -> Hits:
            matcher = self.matcher(query)
            for title, keys, command in offers:
                if score := matcher.match(title):
                    # Textual's highlighting reads markup, which the name of a file may look like.
                    yield Hit(
                        score,
                        with_keys(Content(title) if "[" in title else matcher.highlight(title), keys),
                        command,
                        title,
                    )

    return CommandPalette([ActionProvider], placeholder="What do you want to do?")
