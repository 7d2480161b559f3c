"""What the screens need from the app. They are handed one of these interfaces, and never import the app itself."""

from collections.abc import Callable
from typing import Protocol

from textual.notifications import SeverityLevel

from watchtui._home.config import Config
from watchtui._home.paths import Home
from watchtui._store.database import Database
from watchtui._ui.feed import Feed
from watchtui._ui.glyphs import Glyphs
from watchtui._ui.keymap import Keymap


class FormServices(Protocol):
    """Enough to show the form and add a watch."""

    home: Home
    config: Config
    database: Database
    glyphs: Glyphs


class Services(FormServices, Protocol):
    """What the list and the details screen need as well."""

    now: Callable[[], float]
    keymap: Keymap
    feed: Feed

    def toast(
        self, text: str, severity: SeverityLevel = "information", *, title: str = "", topic: str = "reply"
    ) -> None:
        """Show plain text for a few seconds, in place of the last toast on the same topic."""

    def copy_text(self, text: str, what: str) -> None:
        """Copy in the background, and toast the result. `what` names the text, as in "the receipt"."""
