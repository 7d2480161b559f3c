"""The main screen puts its parts together and keeps them up to date. What the keys do is in `commands`."""

from typing import TYPE_CHECKING

from textual import events, on
from textual.app import ComposeResult
from textual.binding import BindingsMap
from textual.containers import Container
from textual.content import Content
from textual.screen import Screen
from textual.widget import Widget

from watchtui._ui import tones
from watchtui._ui.lines import Lines
from watchtui._ui.main.chips import chips
from watchtui._ui.main.commands import Commands
from watchtui._ui.main.digest import Digest
from watchtui._ui.main.footer import Footer
from watchtui._ui.main.header import header
from watchtui._ui.main.heading import Heading
from watchtui._ui.main.layout import Layout, layout_for
from watchtui._ui.main.news import is_failing_runbook
from watchtui._ui.main.pane import Pane
from watchtui._ui.main.selection import Selection
from watchtui._ui.main.table import WatchTable
from watchtui._ui.main.welcome import welcome
from watchtui._ui.overdue_scan import OverdueScan
from watchtui._ui.questions import banner
from watchtui._ui.services import Services

if TYPE_CHECKING:
    from watchtui._ui.main.filter_bar import FilterBar

_OVERDUE_SCAN_SECONDS = 2


class MainScreen(Screen[None], inherit_bindings=False):
    """The list of watches, with the header, chips, digest, pane and footer around it."""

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
        self._question = Lines(classes="question")
        first = services.keymap.first
        self._answer_keys = Content.assemble(
            *(
                part
                for name in ("approve", "reject")
                if first(name)
                for part in ((f"  {first(name)}", tones.KEY), f" {name}")
            ),
            " ",
        )
        self._welcome, self.pane = Lines(id="welcome"), Pane(services)
        self._heading, self._footer = Heading(), Footer(services.keymap)
        # Textual redraws a line from the last widget edge before a change. This one, hidden behind the table, puts
        # edges around the column that changes all the time, and so saves sending the rest of each row.
        self._redraw_boundary = Widget(id="redraw-boundary")
        self._filter_bar: FilterBar | None = None
        self._list = Container(self._redraw_boundary, self.table, self._welcome, id="list")
        self._list_side = Container(self._heading, self._list, id="list-side")
        self._pane_side = Container(self._chips, self.pane, id="pane-side")
        self._arranged: tuple[Layout, bool, int | None] | None = None
        self._just_added: int | None = None

    def compose(self) -> ComposeResult:
        yield from (self._header, self._question, self.digest)
        yield Container(self._list_side, self._pane_side, id="sides")
        yield self._footer

    @property
    def explained(self) -> int | None:
        """The selected group, if the pane is there to say why it failed. No other part then says that again."""
        watch = self.selection.watch
        is_failing = watch and watch.is_group and self.board.derived(is_failing_runbook, watch)
        return watch.id if watch and is_failing and layout_for(*self.app.size).has_pane else None

    def on_mount(self) -> None:
        if layout_for(*self.app.size).beside:  # the list has the whole height to itself
            self.board.unfold_to_fill(self.app.size.height * 3 // 4)
        self.selection.move_to_trouble()
        self.show(reveal_cursor=True)
        self.set_interval(
            _OVERDUE_SCAN_SECONDS, lambda: self.board.active and self.run_worker(self._scan_for_overdue())
        )

    def show(self, *, reveal_cursor: bool = False) -> None:
        """Bring every part up to date. It costs the same whatever the number of watches."""
        services, board, (width, height) = self.services, self.board, self.app.size
        layout = layout_for(width, height)
        if self._just_added is not None and (row := board.row_of(self._just_added)) is not None:
            self.selection.move_to(row)
            self._just_added, reveal_cursor = None, True
        if self.selection.marked and not self.selection.marked <= board.watches.keys():
            self.selection.marked &= board.watches.keys()
        self._header.show(header(services.feed, len(self.selection.marked), services.glyphs, width))
        self._question.show(banner(board, self.selection.watch, self._answer_keys, width))
        self.table.explained = self.explained
        self.digest.describe(width, layout.quoted_verdicts, self.table.explained)
        self.table.show(reveal_cursor=reveal_cursor)
        list_height = self._arrange(layout, height)
        # The table gets its new height only later, and a chip must not flash up for a row that is about to be shown.
        on_screen = self.table.on_screen if len(board) > list_height else {watch.id for watch in board}
        self._chips.show(chips(board, on_screen, services.glyphs, layout.pane_width, layout.chip_lines))
        self._welcome.show([] if board else welcome(board, services.keymap, width, self.table.size.height or height))
        self._show_columns()
        self.pane.follow(self.selection.watch if layout.has_pane else None)
        if self.focused:
            self._footer.describe_filtering()
        else:
            self._footer.describe(width, self.commands.possible)

    def show_time(self) -> None:
        """Like `show`, when nothing but the time has changed."""
        if self.table.is_out_of_date:
            self.show()
        else:
            self.pane.draw()

    def select_when_listed(self, watch_id: int | None) -> None:
        """Put the cursor on a watch that the user has just added."""
        if watch_id is not None:
            self._just_added = watch_id
            self.drop_filter()
            self.services.feed.wake()

    def unfold(self) -> str | None:
        """Returns why it can't be done, if it can't."""
        return self.selection.unfold()

    def fold(self) -> str | None:
        return self.selection.fold()

    def _arrange(self, layout: Layout, height: int) -> int:
        """Share the room between the list and the pane. Returns how many rows the list can show."""
        filtering = bool(self._filter_bar and self._filter_bar.display)
        # The heading and the footer take a line each.
        room = height - sum(len(part.lines) for part in (self._header, self._question, self.digest)) - filtering - 2
        list_height, has_pane = layout.list_height(self.table.lines_wanted, room), layout.has_pane and bool(self.board)
        if self._arranged != (layout, has_pane, list_height):
            self._arranged = layout, has_pane, list_height
            self.set_class(layout.beside, "-beside")
            self._pane_side.display = has_pane
            self._list_side.styles.width = layout.list_width if has_pane else "100%"
            self._list_side.styles.height = "1fr" if list_height is None else list_height + 1
        return list_height or room

    def _show_columns(self) -> None:
        self._heading.describe(self.table.columns, self.board, self.services.glyphs)
        column = next((each for each in self.table.columns if each.name in ("polls", "left")), None)
        if column and (self._redraw_boundary.region.x, self._redraw_boundary.region.width) != column[1:]:
            self._redraw_boundary.styles.offset = (column.x, 0)
            self._redraw_boundary.styles.width = column.width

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
            self.selection.filter_by(self._filter_bar.input.value.strip())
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
        if click.on_fold_sign and (group := self.selection.watch):
            await self.commands.perform("fold" if self.board.is_open(group) else "unfold")
        elif click.twice:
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
