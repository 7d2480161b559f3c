"""The Textual app. It owns what the screens share, and hands itself to them as `Services`."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from rich.terminal_theme import DEFAULT_TERMINAL_THEME
from textual.app import App
from textual.events import Resize
from textual.filter import LineFilter
from textual.notifications import Notification, Notify, SeverityLevel

from watchtui._core.text.printable import printable
from watchtui._home.config import Config
from watchtui._store.database import Database
from watchtui._store.summaries import Summary
from watchtui._system.threads import in_thread
from watchtui._ui import glyphs, verdict_toast
from watchtui._ui.feed import Feed, Notice
from watchtui._ui.keymap import Keymap
from watchtui._ui.main.screen import MainScreen
from watchtui._ui.questions import asker
from watchtui._ui.runner_link import RunnerLink
from watchtui._ui.terminal.driver import TerminalDriver
from watchtui._ui.terminal.filters import filters_for
from watchtui._ui.themes import install_themes

_TOAST_SECONDS = {"information": 4, "warning": 6, "error": 12}
# With fewer lines than this there is room for one toast, and none for its frame.
_SHORT = 16


class Dashboard(App[None]):
    """The app: it follows the database, toasts verdicts, and starts the embedded runner."""

    TITLE = "watchtui"
    CSS_PATH = "dashboard.tcss"
    # The list opens the palette itself, by whichever key the config names.
    ENABLE_COMMAND_PALETTE = False

    def __init__(
        self,
        database: Database,
        config: Config,
        *,
        now: Callable[[], float] = time.time,
        runner: RunnerLink | None = None,
    ) -> None:
        """Without a `runner` nothing is polled. Raises Refusal for bad `keys` in the config."""
        super().__init__(driver_class=TerminalDriver)
        self.home = database.home
        self.config = config
        self.database = database
        self.now = now
        self.glyphs = glyphs.ASCII if config.ascii else glyphs.UNICODE
        self.keymap = Keymap(config.keys)
        self.feed = Feed(database, runner)
        self.animation_level = "none"  # every frame of an animation would cross the SSH link
        self._runner = runner
        self._verdict_toast = verdict_toast.VerdictToast()
        self._toasts: dict[str, Notification] = {}
        # A screenshot has every colour, whichever terminal it is made from.
        colours = self.console.color_system if runner else None
        if colours == "standard":  # Textual dims what is behind a dialog with this palette, so it must match
            self.ansi_theme_dark = self.ansi_theme_light = DEFAULT_TERMINAL_THEME
        self._own_filters = filters_for(ascii=config.ascii, no_color=self.no_color, colours=colours)

    @property
    def crash(self) -> Exception | None:
        return self._exception

    def toast(
        self, text: str, severity: SeverityLevel = "information", *, title: str = "", topic: str = "reply"
    ) -> None:
        """Never read as markup. It takes the place of the last toast on its topic, so toasts don't bury the screen."""
        for earlier_topic, earlier in self._toasts.items():
            if earlier_topic == topic or self.size.height < _SHORT:
                earlier.timeout = 0
        seconds = verdict_toast.SECONDS if topic == "verdicts" else _TOAST_SECONDS[severity]
        self._toasts[topic] = Notification(printable(text), title, severity, seconds, markup=False)
        self.post_message(Notify(self._toasts[topic]))

    def copy_text(self, text: str, what: str) -> None:
        from watchtui._ui.clipboard import copy

        async def copy_and_report() -> None:
            outcome, severity = await copy(text, self.copy_to_clipboard)
            self.toast(f"{what[:1].upper()}{what[1:]} {outcome}", severity)

        self.run_worker(copy_and_report(), group="clipboard")

    def get_default_screen(self) -> MainScreen:
        self.main = MainScreen(self)
        return self.main

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *self._own_filters]

    async def on_load(self) -> None:
        self._theme_problems = install_themes(self, self.home, self.config)
        await self.feed.load()

    def on_ready(self) -> None:
        if self._theme_problems:
            self.toast("\n".join(self._theme_problems), "error", topic="themes")
        self._show_counts()
        self.run_worker(self.feed.follow(self._changed, self.main.show_time))
        if self._runner:
            self.run_worker(self._start(self._runner))

    def on_resize(self, event: Resize) -> None:
        self.set_class(event.size.height < _SHORT, "-short")

    async def action_quit(self) -> None:
        """What the user asked for just before quitting is done first."""
        for group in ("db_commands", "clipboard"):
            if unfinished := [worker for worker in self.workers if worker.group == group]:
                await self.workers.wait_for_complete(unfinished)
        self.exit()

    async def _start(self, runner: RunnerLink) -> None:
        loop = asyncio.get_running_loop()

        def wake() -> None:
            with suppress(RuntimeError):  # the screen has closed
                loop.call_soon_threadsafe(self.feed.wake_for_runner)

        runner.on_event = wake
        await in_thread(runner.start)

    def _changed(self, verdicts: list[Summary]) -> None:
        if verdicts:
            latest = self._verdict_toast = self._verdict_toast.joined_by(verdicts, self.now())
            self.toast(
                latest.text(self.main.explained if self.main.is_active else None),
                latest.severity,
                title=latest.title,
                topic="verdicts",
            )
            if self.config.bell and len(latest.states) == len(verdicts):
                self.bell()
        for notice, watches in self.feed.take_notices().items():
            self._tell(notice, watches)
        if not self.feed.board.questions and (answered := self._toasts.pop(Notice.QUESTION.name, None)):
            self._unnotify(answered)
        self._show_counts()
        self.main.show()

    def _tell(self, notice: Notice, watches: list[Summary]) -> None:
        first, more = watches[0], f" and {len(watches) - 1} more" if watches[1:] else ""
        words = (
            ": ".join(filter(None, [asker(first, self.feed.board), first.sees]))
            if notice is Notice.QUESTION
            else first.name
        )
        severity: SeverityLevel = "error" if notice is Notice.ACTION_FAILED else "warning"
        self.toast(words + more, severity, title=notice.value, topic=notice.name)
        if self.config.bell and notice in (Notice.QUESTION, Notice.JOB_ENDED):
            self.bell()

    def _show_counts(self) -> None:
        board = self.feed.board
        asked = f"{len(board.questions)} TO APPROVE, " * bool(board.questions)
        title = f"watchtui: {asked}{len(board.active)} active, {len(board.unseen)} unseen"
        if title != self.title:
            self.set_reactive(App.title, title)  # assigning to it would redraw the whole screen
            if isinstance(self._driver, TerminalDriver):
                self._driver.set_title(title)

    def _end_batch(self) -> None:
        """A screen puts off its layout while updates are batched, as they are at the start and when a dialog opens.

        Textual doesn't remind it afterwards, so an idle screen behind a dialog would never be drawn.
        """
        super()._end_batch()
        if not self._batch_count:
            for screen in self.screen_stack:
                screen.check_idle()

    def _print_error_renderables(self) -> None:
        """Textual's crash report shows local variables, secrets among them. The launcher raises `crash` instead."""
