"""The runner's log file, and the problem that is holding the runner up."""

import os
import time
import traceback
from collections.abc import Callable
from contextlib import suppress

from watchtui._core.reports.record import timestamp
from watchtui._core.secrets.masking import Mask
from watchtui._core.text.printable import printable
from watchtui._home.paths import Home, private

_MAX_LOG_BYTES = 1024 * 1024


class ProblemLog:
    """Writes runner.log, and keeps the current problem for others to show."""

    def __init__(self, home: Home, on_change: Callable[[str | None], None]) -> None:
        """`on_change` gets the text of each problem when it begins, and None when it ends."""
        self._home = home
        self._on_change = on_change
        self.current: str | None = None

    def log(self, text: str) -> None:
        with suppress(OSError):  # the problem may be the disk itself
            with open(self._home.log, "a", encoding="utf-8", opener=private) as file:
                file.write(f"{timestamp(time.time())} [{os.getpid()}] {printable(text)}\n")
            if os.path.getsize(self._home.log) > _MAX_LOG_BYTES:
                os.replace(self._home.log, self._home.log + ".1")

    def bug(self, error: Exception, mask: Mask) -> str:
        """Log the traceback of an unexpected exception. Returns a short, masked description."""
        self.log(mask.text("".join(traceback.format_exception(error))))
        return mask.text(f"internal error: {type(error).__name__}: {error}")[:500]

    def begin(self, text: str) -> None:
        if text != self.current:
            self.current = text
            self.log(text)
            self._on_change(text)

    def end(self) -> None:
        if self.current:
            self.current = None
            self.log("the trouble is over")
            self._on_change(None)
