"""The command palette: any action, found by its words."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, cast

from textual.command import CommandPalette, DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from watchtui._ui import tones
from watchtui._ui.actions import GROUPS, Action
from watchtui._ui.text import safe

if TYPE_CHECKING:
    from watchtui._ui.app import Dashboard

_TITLE_WIDTH = 28


def palette() -> CommandPalette:
    return CommandPalette([_Actions], placeholder="What do you want to do?")


class _Actions(Provider):
    @property
    def _dashboard(self) -> "Dashboard":
        return cast("Dashboard", self.app)

    async def discover(self) -> Hits:
        for action in _offered():
            perform = partial(self._dashboard.main.commands.perform, action.name)
            yield DiscoveryHit(self._with_keys(Content(action.title), action), perform, action.title)

    async def search(self, query: str) -> Hits:
        matcher = self.matcher(query)
        for action in _offered():
            if score := matcher.match(action.title):
                perform = partial(self._dashboard.main.commands.perform, action.name)
                yield Hit(score, self._with_keys(matcher.highlight(action.title), action), perform, action.title)

    def _with_keys(self, title: Content, action: Action) -> Content:
        keys = " ".join(self._dashboard.keymap.spelled(action.name))
        return title.truncate(_TITLE_WIDTH, pad=True) + safe(keys, tones.KEY)


def _offered() -> Iterator[Action]:
    return (
        action for title, group in GROUPS.items() if title != "Move" for action in group if action.name != "palette"
    )
