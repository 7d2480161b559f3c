"""The runner's own troubles: its log, and writes that must get through."""

import asyncio
import os
import time
import traceback
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from watchtui._core.masking import Mask
from watchtui._core.printable import printable
from watchtui._core.record import timestamp
from watchtui._home.paths import Home, private
from watchtui._store.format import StoreError, UnusableStore

T = TypeVar("T")

_MAX_LOG_BYTES = 1024 * 1024
_RETRY_SECONDS = 0.5


class Trouble:
    def __init__(self, home: Home, tell: Callable[[str | None], None]) -> None:
        """`tell` hears of each trouble as it begins, and None when it is over."""
        self._home = home
        self._tell = tell
        self._current: str | None = None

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
        if text != self._current:
            self._current = text
            self.log(text)
            self._tell(text)

    def end(self) -> None:
        if self._current:
            self._current = None
            self.log("the database can be written again")
            self._tell(None)

    async def persist(self, write: Callable[[], Awaitable[T]]) -> T:
        """Try until the disk has room or the lock is gone. What was observed stays in memory meanwhile."""
        while True:
            try:
                result = await write()
            except UnusableStore:
                raise
            except StoreError as error:
                self.begin(str(error))
                await asyncio.sleep(_RETRY_SECONDS)
            else:
                self.end()
                return result
