"""Textual's driver, made safe against a terminal that stalls, vanishes or sends bytes that aren't UTF-8.

The stock one blocks the event loop when the terminal stops reading. That could happen in the middle of a write
transaction, and would then keep the runner from storing its verdicts.
"""

import asyncio
import codecs
import os
import select
import shutil
import signal
from contextlib import ExitStack, suppress
from typing import Any

from textual._xterm_parser import XTermParser
from textual.app import App
from textual.drivers.linux_driver import LinuxDriver

from watchtui._ui.terminal.writer import TerminalWriter

# With this much unwritten, drawing pauses until the terminal has caught up.
_BACKLOG_BYTES = 128 * 1024
_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;2t", "\x1b[23;2t"


def terminal_size() -> tuple[int, int]:
    """Of the terminal that is drawn on. COLUMNS and LINES are often stale, so they count only where it has no size."""
    with suppress(OSError):  # the terminal has gone
        columns, lines = os.get_terminal_size(2)
        if columns and lines:  # a serial line has none
            return columns, lines
    columns, lines = shutil.get_terminal_size()
    return columns, lines


class TerminalDriver(LinuxDriver):
    """Textual's Linux driver, adapted to a terminal that may stall or vanish."""

    def __init__(self, app: App[Any], **options: Any) -> None:
        super().__init__(app, **options)
        # The first layout is made for this size. Textual would take it from COLUMNS and LINES.
        self._size = terminal_size()
        self._event_loop = asyncio.get_running_loop()
        self._pause: ExitStack | None = None
        self._gone = False
        self._writer = TerminalWriter(2, on_drained=self._drained, on_gone=self._hang_up)

    def _get_terminal_size(self) -> tuple[int, int]:
        return terminal_size()

    def set_title(self, title: str) -> None:
        self.write(f"\x1b]2;{title}\x1b\\")

    def start_application_mode(self) -> None:
        self.write(_SAVE_TITLE)
        super().start_application_mode()  # type: ignore[no-untyped-call]

    def stop_application_mode(self) -> None:
        super().stop_application_mode()
        self.write(_RESTORE_TITLE)
        self._writer.drain(1)

    def write(self, data: str) -> None:
        if self._writer.write(data.encode(errors="replace")) > _BACKLOG_BYTES and self._pause is None:
            self._pause = ExitStack()
            self._pause.enter_context(self._app.batch_update())
            self._writer.write(b"\x1b[m")  # ensures an `on_drained` call, even if the queue has just emptied

    def run_input_thread(self) -> None:
        parser = XTermParser()
        decode = codecs.getincrementaldecoder("utf-8")(errors="replace").decode
        # Only a pause tells the Escape key from the start of a sequence, so look often just after any input.
        quick_looks = 0
        while not self.exit_event.is_set():
            text, quick_looks = "", max(quick_looks - 1, 0)
            if select.select([self.fileno], [], [], 0.02 if quick_looks else 0.25)[0]:
                if (data := self._read()) is None:
                    return self._hang_up()
                text, quick_looks = decode(data), 25
            for message in (*(parser.feed(text) if text else ()), *parser.tick()):
                self.process_message(message)
        return None

    def _read(self) -> bytes | None:
        """None once the terminal has gone."""
        try:
            return os.read(self.fileno, 4096) or None
        except BlockingIOError:
            return b""
        except OSError:
            return None

    def _hang_up(self) -> None:
        """Raise SIGHUP ourselves, since not every process gets one when its terminal closes."""
        if not self._gone:
            self._gone = True
            os.kill(os.getpid(), signal.SIGHUP)

    def _drained(self) -> None:
        if self._pause:
            with suppress(RuntimeError):  # the screen has closed
                self._event_loop.call_soon_threadsafe(self._resume)

    def _resume(self) -> None:
        if self._pause:
            self._pause.close()
            self._pause = None
            for screen in self._app.screen_stack[-1:]:
                screen.refresh(layout=True)
