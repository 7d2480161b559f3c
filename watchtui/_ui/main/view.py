"""What the commands need from the main screen, which imports them."""

from typing import Any, Protocol

from textual.app import App

from watchtui._ui.board import Board
from watchtui._ui.main.digest import Digest
from watchtui._ui.main.pane import Pane
from watchtui._ui.main.selection import Selection
from watchtui._ui.main.table import WatchTable
from watchtui._ui.overdue_scan import OverdueScan


class MainView(Protocol):
    """The parts of the main screen that a command may read or change."""

    board: Board
    selection: Selection
    table: WatchTable
    digest: Digest
    pane: Pane
    overdue_scan: OverdueScan

    @property
    def app(self) -> App[Any]: ...

    def show(self, *, reveal_cursor: bool = False) -> None: ...

    def select_when_listed(self, watch_id: int | None) -> None: ...

    def unfold(self) -> str | None: ...

    def fold(self) -> str | None: ...

    async def edit_filter(self) -> None: ...

    def drop_filter(self) -> None: ...
