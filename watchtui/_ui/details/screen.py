"""The details screen: its keys, and reloading the history as the watch changes."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingsMap
from textual.content import Content
from textual.screen import Screen

from watchtui._control import client
from watchtui._core.reports.history import History
from watchtui._core.reports.receipt import receipt
from watchtui._ui import tones
from watchtui._ui.details import heading
from watchtui._ui.details.loading import HistoryLoader
from watchtui._ui.details.pager import Pager
from watchtui._ui.details.pages import LIVE, OF_A_CHANGE, Tab, page, tabs_of, timeline_caption
from watchtui._ui.details.timeline import Timeline
from watchtui._ui.lines import Lines
from watchtui._ui.questions import banner
from watchtui._ui.services import Services

_RELOAD_SECONDS = 0.5
_ALL_THE_WAY = 10**7
_TALL = 18

# The list's actions that mean something here too. They keep the keys that the config gives them there.
_MOVES = {"down": 1, "up": -1, "first": -_ALL_THE_WAY, "last": _ALL_THE_WAY}
_SHARED = {
    **{f"perform('{name}')": f"move({rows})" for name, rows in _MOVES.items()},
    "perform('page_down')": "scroll_text(1)",
    "perform('page_up')": "scroll_text(-1)",
    "perform('copy_receipt')": "copy",
    "perform('back')": "back",
    "perform('theme')": "app.search_themes",
    "perform('quit')": "app.quit",
}
OWN_BINDINGS = (
    Binding("escape", "back", "go back", priority=True),
    Binding("tab,right,l", "turn(1)", "next tab", priority=True),
    Binding("shift+tab,left,h", "turn(-1)", "previous tab", priority=True),
    Binding("space", "scroll_text(1)", "a page down", priority=True),
    Binding("b", "scroll_text(-1)", "a page up", priority=True),
)


class DetailsScreen(Screen[None], inherit_bindings=False):
    """One watch's history, definition and receipt, in tabs."""

    CSS_PATH = "details.tcss"
    VERTICAL_BREAKPOINTS = [(0, "-short"), (_TALL, "-tall")]  # noqa: RUF012

    def __init__(self, services: Services, watch_id: int) -> None:
        super().__init__()
        self._services = services
        self.watch_id = watch_id
        shared = [
            replace(each, action=_SHARED[each.action])
            for each in self._services.keymap.bindings()
            if each.action in _SHARED
        ]
        self._bindings = BindingsMap([*shared, *OWN_BINDINGS])
        self._loader = HistoryLoader(services.database, watch_id)
        self._tab = Tab.CHANGES
        # The tab, the number of the change and the version of the watch that the pager holds.
        self._paged: tuple[Tab, int, int] | None = None
        self._caption = ""

    @property
    def _history(self) -> History | None:
        return self._loader.history

    def compose(self) -> ComposeResult:
        yield Lines(id="question", classes="question")
        yield from (Lines(id=name) for name in ("title", "tabs", "timeline-caption"))
        yield Timeline(self._services.glyphs)
        yield Lines(id="page-caption")
        yield Pager()
        yield Lines(id="hints")

    async def on_mount(self) -> None:
        self.query_one("#tabs").auto_links = False
        if self.app.size.height < _TALL:  # toasts would cover what the user has just asked to see
            self.app.clear_notifications()
        with suppress(TimeoutError):  # keys wait for this, so a locked database must not hold it up
            await asyncio.wait_for(self._reload(), _RELOAD_SECONDS)
        self._mark_seen()
        self.set_interval(_RELOAD_SECONDS, self._reload)

    @on(events.Resize)
    @on(Timeline.Moved)
    def _rearranged(self) -> None:
        self._draw()

    def action_back(self) -> None:
        # A verdict that arrived while the screen was open counts as seen only now, since the user may have been away.
        self._mark_seen()
        self.dismiss()

    def action_copy(self) -> None:
        if self._history:
            self._services.copy_text(receipt(self._history, self._services.now()), "the receipt")

    def action_move(self, rows: int) -> None:
        if self._tab in OF_A_CHANGE:
            self.query_one(Timeline).move(rows)
        else:
            self.query_one(Pager).move(rows)

    def action_scroll_text(self, pages: int) -> None:
        pager = self.query_one(Pager)
        pager.move(pages * max(pager.size.height - 1, 1))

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
            self.app.run_worker(client.mark_seen(self._services.database, [self.watch_id], failures_too=True))

    async def _reload(self) -> None:
        # New output would move the lines of whoever has scrolled back to read.
        reading_back = self._tab in (Tab.OUTPUT, Tab.FAILURE) and not self.query_one(Pager).at_end
        await self._loader.reload(self._services.feed.board.watches.get(self.watch_id), keep_tail=reading_back)
        self._draw()

    def _draw(self) -> None:
        history, glyphs, width = self._history, self._services.glyphs, self.app.size.width
        if history and (self._paged is None or self._tab not in tabs_of(history)):
            self._tab = tabs_of(history)[0]
        self._show("hints", heading.hints(self._hints(), width))
        how = Content.assemble(("  esc", tones.KEY), " to answer ")
        self._show(
            "question",
            *banner(self._services.feed.board, self._services.feed.board.watches.get(self.watch_id), how, width),
        )
        if history is None:
            trouble = "has been deleted" if self._loader.deleted else "is being read"
            self._show("title", Content(f" Watch {self.watch_id} {trouble}."))
            return
        standing = [] if self.app.size.height < _TALL else [heading.standing(history.watch)]
        title = heading.title(history.watch, self._loader.deleted, self._services.now(), glyphs, width)
        self._show("title", title, *standing)
        self._show("tabs", heading.tabs(tabs_of(history), self._tab, width))
        timeline = self.query_one(Timeline)
        timeline.show(history)
        timeline.display = self._tab in OF_A_CHANGE and bool(history.changes)
        self._show("timeline-caption", *[heading.caption(timeline_caption(history), glyphs, width)] * timeline.display)
        self._turn_to(history, timeline.selected if timeline.display else None)
        self._show("page-caption", heading.caption(self._caption, glyphs, width))

    def _turn_to(self, history: History, selected: int | None) -> None:
        paged = (self._tab, 0 if selected is None else history.changes[selected].number, history.watch.version)
        if paged == self._paged and history.changes and self._tab not in LIVE:
            return
        shown = page(
            self._tab, history, self._loader.extras, selected or 0, self._services.now(), self._services.glyphs
        )
        # Whoever reads far down a reading keeps their place as newer ones come.
        fresh = self._paged is None or self._paged[0] is not self._tab or self._tab is Tab.CHANGES
        self.query_one(Pager).show(shown, fresh=fresh)
        self._paged, self._caption = paged, shown.caption

    def _hints(self) -> list[tuple[str, str]]:
        moving = "pick a change" if self._tab in OF_A_CHANGE else "scroll"
        key = self._services.keymap.first
        return [
            ("esc", "back"),
            ("tab", "next"),
            (key("copy_receipt"), "copy receipt"),
            (f"{key('down')} {key('up')}", moving),
            ("space b", "page"),
        ]

    def _show(self, name: str, *lines: Content) -> None:
        self.query_one(f"#{name}", Lines).show(lines)
