"""The runner's own troubles: its log, and writes that must get through."""

import asyncio
import os
import time
import traceback
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from watchtui._control.resource_errors import resource_error_behind
from watchtui._core.reports.record import timestamp
from watchtui._core.secrets.masking import Mask
from watchtui._core.text.printable import printable
from watchtui._home.paths import Home, private
from watchtui._store.format import StoreError, UnusableStore

T = TypeVar("T")

_MAX_LOG_BYTES = 1024 * 1024
RETRY_SECONDS = 0.5


class ProblemLog:
    def __init__(self, home: Home, tell: Callable[[str | None], None]) -> None:
        """`tell` hears of each trouble as it begins, and None when it is over."""
        self._home = home
        self._tell = tell
        self.current: str | None = None
        self._failing: dict[object, str] = {}

    def log(self, text: str) -> None:
        with suppress(OSError):  # the trouble may well be the disk
            with open(self._home.log, "a", encoding="utf-8", opener=private) as file:
                file.write(f"{timestamp(time.time())} [{os.getpid()}] {printable(text)}\n")
            if os.path.getsize(self._home.log) > _MAX_LOG_BYTES:
                os.replace(self._home.log, self._home.log + ".1")

    def bug(self, error: Exception, mask: Mask) -> str:
        """Log where it happened, and return it in a few words."""
        self.log(mask.text("".join(traceback.format_exception(error))))
        return mask.text(f"internal error: {type(error).__name__}: {error}")[:500]

    def begin(self, text: str) -> None:
        if text != self.current:
            self.current = text
            self.log(text)
            self._tell(text)

    async def persist(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Try until the disk has room or the lock is gone. What was observed stays in memory meanwhile."""
        key = object()
        try:
            while True:
                try:
                    result = await attempt()
                    break
                except Exception as error:
                    if not (text := passing(error)):
                        raise
                    self._failing[key] = text
                    self.begin(next(iter(self._failing.values())))
                await asyncio.sleep(RETRY_SECONDS)
        finally:
            self._failing.pop(key, None)
        # One read that gets through says nothing of the writes that don't.
        if self.current and not self._failing:
            self.current = None
            self.log("the trouble is over")
            self._tell(None)
        return result


def passing(error: Exception) -> str | None:
    """The trouble in words, if trying again may help."""
    if isinstance(error, StoreError):
        return None if isinstance(error, UnusableStore) else str(error)
    return resource_error_behind(error)
