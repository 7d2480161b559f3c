"""The screen itself: following the watch, and the keys."""

from functools import partial
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import Screen

from watchtui._control import watches
from watchtui._control.receipts import history_of
from watchtui._core.history import History
from watchtui._core.receipt import receipt
from watchtui._store.format import StoreError
from watchtui._store.glance import Counters, Pulse
from watchtui._store.queries import UnknownWatch
from watchtui._ui.clipboard import copy
from watchtui._ui.details import heading
from watchtui._ui.details.heading import Line
from watchtui._ui.details.pager import Pager
from watchtui._ui.details.pages import OF_A_CHANGE, Tab, page, tabs_of, timeline_caption
from watchtui._ui.details.timeline import Timeline

if TYPE_CHECKING:
    from watchtui._ui.app import Dashboard

_LOOK_SECONDS = 0.5
_ALL_THE_WAY = 10**7


class DetailsScreen(Screen[None]):
    app: "Dashboard"

    CSS_PATH = "details.tcss"
    VERTICAL_BREAKPOINTS = [(0, "-short"), (18, "-tall")]  # noqa: RUF012
    BINDINGS = [  # noqa: RUF012
        Binding("escape", "back"),
        Binding("c", "copy"),
        Binding("j,down", "move(1)"),
        Binding("k,up", "move(-1)"),
        Binding("g,home", f"move(-{_ALL_THE_WAY})"),
        Binding("G,end", f"move({_ALL_THE_WAY})"),
        Binding("tab,right,l", "turn(1)"),
        Binding("shift+tab,left,h", "turn(-1)"),
        Binding("space,pagedown", "scroll_text(1)"),
        Binding("b,pageup", "scroll_text(-1)"),
    ]

    def __init__(self, watch_id: int) -> None:
        super().__init__()
        self.watch_id = watch_id
        self._history: History | None = None
        self._deleted = False
        self._counters: Counters | None = None
        self._tab = Tab.CHANGES
        # The tab and the number of the change that the pager holds.
        self._paged: tuple[Tab, int] | None = None

    def compose(self) -> ComposeResult:
        yield from (Line(id=name) for name in ("title", "standing", "tabs", "timeline-caption"))
        yield Timeline(self.app.glyphs)
        yield Line(id="page-caption")
        yield Pager()
        yield Line(id="hints")

    async def on_mount(self) -> None:
        self._pulse = Pulse(self.app.home)
        await self._look()
        self._mark_seen()
        self.set_interval(_LOOK_SECONDS, self._look)

    def on_unmount(self) -> None:
        self._pulse.close()

    def on_timeline_moved(self) -> None:
        self._draw()

    def action_back(self) -> None:
        # A verdict that came while the screen stood open may have had nobody to see it until now.
        self._mark_seen()
        self.dismiss()

    def action_copy(self) -> None:
        if self._history:
            copy(self.app, receipt(self._history, self.app.now()), "the receipt")

    def action_move(self, rows: int) -> None:
        if self._tab in OF_A_CHANGE:
            self.query_one(Timeline).move(rows)
        else:
            self.query_one(Pager).scroll_relative(y=rows, animate=False)

    def action_scroll_text(self, pages: int) -> None:
        pager = self.query_one(Pager)
        pager.scroll_relative(y=pages * max(pager.size.height - 1, 1), animate=False)

    def action_turn(self, step: int) -> None:
        if self._history:
            self.action_page(tabs_of(self._history).index(self._tab) + step)

    def action_page(self, index: int) -> None:
        if self._history:
            tabs = tabs_of(self._history)
            self._tab = tabs[index % len(tabs)]
            self._draw()

    def _mark_seen(self) -> None:
        if self._history and self._history.watch.unseen:
            self.app.run_worker(watches.mark_seen(self.app.database, [self.watch_id]))

    async def _look(self) -> None:
        counters = self._pulse.read()
        if not self._deleted and (counters != self._counters or self._history is None):
            try:
                self._history = await history_of(self.app.database, self.watch_id, self._history)
                self._counters = counters
            except UnknownWatch:
                self._deleted = True
            except StoreError:  # the main screen says what is wrong, and the next look tries again
                pass
        self._draw()

    def _draw(self) -> None:
        history, glyphs = self._history, self.app.glyphs
        self._line("hints").draw(partial(heading.hints, self._hints()))
        if history is None:
            trouble = "has been deleted" if self._deleted else "can't be read just now"
            self._line("tabs").draw(partial(heading.caption, f"watch {self.watch_id} {trouble}", glyphs))
            return
        self._line("title").draw(partial(heading.title, history.watch, self._deleted, self.app.now(), glyphs))
        self._line("standing").draw(partial(heading.standing, history.watch, glyphs))
        self._line("tabs").draw(partial(heading.tabs, tabs_of(history), self._tab, glyphs))
        self._line("timeline-caption").draw(partial(heading.caption, timeline_caption(history), glyphs))
        timeline = self.query_one(Timeline)
        timeline.show(history)
        timeline.display = self._line("timeline-caption").display = self._tab in OF_A_CHANGE and bool(history.changes)
        self._draw_page(history, timeline.selected if timeline.display else None)

    def _draw_page(self, history: History, selected: int | None) -> None:
        paged = (self._tab, 0 if selected is None else history.changes[selected].number)
        if paged == self._paged and selected is not None:  # a change never changes, and a diff is not cheap
            return
        shown = page(self._tab, history, selected or 0, self.app.now(), self.app.glyphs)
        self._line("page-caption").draw(partial(heading.caption, shown.caption, self.app.glyphs))
        # Whoever reads far down a reading keeps their place as newer ones come.
        fresh = self._paged is None or self._paged[0] is not self._tab or self._tab is Tab.CHANGES
        self.query_one(Pager).show(shown.lines, fresh=fresh, from_end=self._tab is Tab.LOG)
        self._paged = paged

    def _hints(self) -> list[tuple[str, str]]:
        moving = "pick a change" if self._tab in OF_A_CHANGE else "scroll"
        return [("esc", "back"), ("tab", "next"), ("c", "copy receipt"), ("j k", moving), ("space b", "page")]

    def _line(self, name: str) -> Line:
        return self.query_one(f"#{name}", Line)
