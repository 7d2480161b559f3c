"""The main screen puts its parts together and keeps them up to date. What the keys do is in `commands`."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from textual import events, on
from textual.app import ComposeResult
from textual.binding import BindingsMap
from textual.containers import Container
from textual.screen import Screen
from textual.widget import Widget

from watchtui._core.errors import WatchtuiError
from watchtui._core.watch import Watch
from watchtui._store import queries
from watchtui._store.rows import Summary
from watchtui._ui.lines import BLANK, Lines
from watchtui._ui.main.chips import chips
from watchtui._ui.main.commands import Commands
from watchtui._ui.main.digest import Digest
from watchtui._ui.main.footer import Footer
from watchtui._ui.main.header import header
from watchtui._ui.main.heading import Heading
from watchtui._ui.main.selection import Selection
from watchtui._ui.main.table import WatchTable
from watchtui._ui.main.welcome import welcome
from watchtui._ui.main.why import WhyLines
from watchtui._ui.overdue_scan import OverdueScan
from watchtui._ui.services import Services

if TYPE_CHECKING:
    from watchtui._ui.main.filter_bar import FilterBar

# From this height up: the lines of chips, of verdicts quoted in the digest, and of the explanation.
_ROOM = {30: (2, 4, 8), 22: (1, 3, 6), 16: (1, 0, 4), 10: (0, 0, 3), 0: (0, 0, 0)}
_OVERDUE_SCAN_SECONDS = 2


class MainScreen(Screen[None], inherit_bindings=False):
    """The list of watches, with the header, chips, digest, explanation and footer around it."""

    AUTO_FOCUS = ""

    def __init__(self, services: Services) -> None:
        super().__init__()
        self.services = services
        self.board = services.feed.board
        self.selection = Selection(self.board)
        self.overdue_scan = OverdueScan(services.database, self.board)
        self.table = WatchTable(self.board, self.selection, self.overdue_scan.at_risk, services.glyphs, services.now)
        self.digest = Digest(self.board, services.keymap, services.glyphs)
        self.commands = Commands(self, services)
        self._bindings = BindingsMap(services.keymap.bindings())
        self._header, self._chips = Lines(id="header"), Lines(id="chips")
        self._welcome, self._why = Lines(id="welcome"), Lines(id="why")
        self._heading, self._footer = Heading(), Footer(services.keymap)
        # Textual redraws a line from the last widget edge before a change. This one, hidden behind the table, puts
        # edges around the column that changes all the time, and so saves sending the rest of each row.
        self._redraw_boundary = Widget(id="redraw-boundary")
        self._filter_bar: FilterBar | None = None
        # The selected watch in full, and the summary that it goes with.
        self._explained: tuple[Summary, Watch] | None = None
        self._explanation_due = asyncio.Event()
        self._just_added: int | None = None

    def compose(self) -> ComposeResult:
        yield from (self._header, self._chips, self.digest, self._heading)
        yield Container(self._redraw_boundary, self.table, self._welcome, id="list")
        yield from (self._why, self._footer)

    def on_mount(self) -> None:
        self.show()
        self.run_worker(self._keep_explaining())
        self.set_interval(
            _OVERDUE_SCAN_SECONDS, lambda: self.board.active and self.run_worker(self._scan_for_overdue())
        )

    def show(self, *, reveal_cursor: bool = False) -> None:
        """Bring every part up to date. It costs the same whatever the number of watches."""
        services, board, (width, height) = self.services, self.board, self.app.size
        chip_lines, quoted, _ = self._room()
        if self._just_added is not None and (row := board.row_of(self._just_added)) is not None:
            self.selection.move_to(row)
            self._just_added, reveal_cursor = None, True
        if self.selection.marked and not self.selection.marked <= board.watches.keys():
            self.selection.marked &= board.watches.keys()
        self._header.show(header(services.feed, len(self.selection.marked), services.glyphs, width))
        self._chips.show(chips(board, services.glyphs, width, chip_lines))
        self.digest.describe(width, quoted)
        self.table.show(reveal_cursor=reveal_cursor)
        self._welcome.show([] if board else welcome(board, services.keymap, width, self.table.size.height or height))
        self._show_columns()
        self._explain()
        if self.focused:
            self._footer.describe_filtering()
        else:
            self._footer.describe(width, self.commands.possible)

    def select_when_listed(self, watch_id: int | None) -> None:
        """Put the cursor on a watch that the user has just added."""
        if watch_id is not None:
            self._just_added = watch_id
            self.drop_filter()
            self.services.feed.wake()

    def _room(self) -> tuple[int, int, int]:
        return next(room for height, room in _ROOM.items() if self.app.size.height >= height)

    def _show_columns(self) -> None:
        self._heading.describe(self.table.columns, self.board, self.services.glyphs)
        for column in self.table.columns:
            if (
                column.name == "polls"
                and (self._redraw_boundary.region.x, self._redraw_boundary.region.width) != column[1:]
            ):
                self._redraw_boundary.styles.offset = (column.x, 0)
                self._redraw_boundary.styles.width = column.width

    def _explain(self) -> None:
        selected, height = self.selection.watch, self._room()[2]
        if selected is None or not height:
            self._why.show([])
        elif self._explained and self._explained[0] is selected:
            services = self.services
            extend = services.keymap.first("extend")
            explanation = WhyLines(self._explained[1], services.now(), services.glyphs, self.app.size.width, extend)
            self._why.show(explanation.lines(height))
        else:
            self._why.show([*self._why.lines, *[BLANK] * height][:height])
            self._explanation_due.set()

    async def _keep_explaining(self) -> None:
        while await self._explanation_due.wait():
            self._explanation_due.clear()
            if selected := self.selection.watch:
                with suppress(WatchtuiError):  # deleted meanwhile, or trouble that the header reports
                    self._explained = selected, await queries.watch(self.services.database, selected.id)
                    self._explain()

    async def _scan_for_overdue(self) -> None:
        for watch in await self.overdue_scan.scan(self.services.now()):
            advice = f"Select it and press {self.services.keymap.first('extend')} to extend it."
            self.services.toast(f"At its present pace, {watch.name} will time out. {advice}", "warning", topic="late")

    async def edit_filter(self) -> None:
        if self._filter_bar is None:
            from watchtui._ui.main.filter_bar import FilterBar

            self._filter_bar = FilterBar()
            await self.mount(self._filter_bar, before=self._footer)
        self._filter_bar.display = True
        self.set_focus(self._filter_bar.input)

    def drop_filter(self) -> None:
        if self._filter_bar:
            self._filter_bar.action_drop()

    def on_input_changed(self) -> None:
        if self._filter_bar:
            self.board.filter_by(self._filter_bar.input.value.strip())
            self.show(reveal_cursor=True)

    def on_input_submitted(self) -> None:
        if self._filter_bar:
            self.set_focus(None)
            self._filter_bar.display = bool(self._filter_bar.input.value.strip())
            self.show()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """While the filter is being typed, the keys are its own."""
        return self.focused is None

    async def action_perform(self, name: str) -> None:
        await self.commands.perform(name)

    @on(events.Resize)
    @on(events.ScreenResume)
    @on(events.DescendantFocus)
    @on(WatchTable.Moved)
    def _rearranged(self) -> None:
        self.show()

    @on(WatchTable.Clicked)
    async def _row_clicked(self, click: WatchTable.Clicked) -> None:
        self.on_input_submitted()
        self.commands.go_to(click.row)
        self.show()
        if click.twice:
            await self.commands.perform("details")

    @on(Heading.Clicked)
    async def _heading_clicked(self, click: Heading.Clicked) -> None:
        if click.order == self.board.order:
            self.board.reversed = not self.board.reversed
        else:
            self.board.sort_by(click.order)
        self.show(reveal_cursor=True)

    @on(Footer.Clicked)
    async def _footer_clicked(self, click: Footer.Clicked) -> None:
        await self.commands.perform(click.action)
