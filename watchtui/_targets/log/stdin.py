"""A log that is this process's standard input."""

import asyncio
import os
import select
import stat
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from watchtui._core.kinds.log import LogSpec
from watchtui._core.reading import Cause, Reading
from watchtui._targets.failures import in_words
from watchtui._targets.log.beginning import is_stale
from watchtui._targets.log.position import FileStatus, LogFile, Position, Status
from watchtui._targets.log.rotation import FollowedFile
from watchtui._targets.log.target import LogReadState, LogTarget
from watchtui._targets.target import Context

# With this much unread, the writer has to wait for the next poll.
_BUFFER_BYTES = 16 * 1024 * 1024
_CHUNK_BYTES = 256 * 1024
_MARK_BYTES = 4
# The first poll gives what is already in the pipe this long to arrive.
_FIRST_SECONDS = 0.1


class Stream(LogFile):
    """A descriptor's bytes, offered as a growing file of which only the unread end is kept."""

    inode = 0

    def __init__(self, descriptor: int) -> None:
        self.ended = threading.Event()
        self.error: OSError | None = None
        # It is called once, in the reading thread, at the next bytes or the end.
        self.on_news: Callable[[], object] | None = None
        self._descriptor = descriptor
        self._room = threading.Condition()
        self._head, self._kept, self._dropped = b"", bytearray(), 0
        self._written = time.time()
        threading.Thread(target=self._fill, daemon=True).start()

    def status(self) -> Status:
        with self._room:
            return FileStatus(0, self._dropped + len(self._kept), stat.S_IFREG, 0, *[self._written] * 3)

    def read(self, offset: int, size: int) -> bytes:
        with self._room:
            if offset < self._dropped:
                return self._head[offset : offset + size]
            return bytes(self._kept[offset - self._dropped : offset - self._dropped + size])

    def stamp(self, position: Position) -> Position:
        return position

    def holds(self, position: Position) -> bool:
        return True

    def drop_before(self, offset: int) -> None:
        with self._room:
            del self._kept[: offset - self._dropped]
            self._dropped = offset
            self._room.notify()

    def _fill(self) -> None:
        try:
            # The wait is for a descriptor that another program has left non-blocking.
            while select.select([self._descriptor], [], []) and (chunk := os.read(self._descriptor, _CHUNK_BYTES)):
                with self._room:
                    self._head = (self._head + chunk[:_MARK_BYTES])[:_MARK_BYTES]
                    self._kept += chunk
                    self._written = time.time()
                    self._report()
                    self._room.wait_for(lambda: len(self._kept) < _BUFFER_BYTES)
        except OSError as error:
            self.error = error
        self.ended.set()
        self._report()

    def _report(self) -> None:
        if on_news := self.on_news:
            self.on_news = None
            with suppress(RuntimeError):  # the event loop has closed
                on_news()


class StdinTarget(LogTarget):
    """Gives the lines of stdin, and then says that it has ended."""

    def __init__(self, spec: LogSpec, context: Context) -> None:
        super().__init__(spec, context)
        self._stream: Stream | None = None
        self._is_old = False
        self._on_news: Callable[[], object] | None = None

    def subscribe(self, on_event: Callable[[], None]) -> None:
        self._on_news = partial(asyncio.get_running_loop().call_soon_threadsafe, on_event)
        on_event()

    async def read(self) -> Reading:
        reading = await super().read()
        return replace(reading, old_lines=sys.maxsize) if self._is_old else reading

    def _open(self) -> Stream:
        """A file that is given with `<` has old lines, as one that is named does. A pipe's lines are all new."""
        with suppress(OSError):
            if stat.S_ISREG((status := os.fstat(0)).st_mode):
                self._is_old = self._begin is None and is_stale(self._disk, "/dev/stdin", status)
                if self._begin == "end":
                    os.lseek(0, 0, os.SEEK_END)
        return Stream(0)

    def _look(self, progress: LogReadState | None) -> tuple[Reading, LogReadState | None]:
        if self._stream is None:
            self._stream = self._open()
            self._stream.ended.wait(_FIRST_SECONDS)
        stream, progress = self._stream, progress or LogReadState()
        stream.on_news = self._on_news
        files = progress.files or (FollowedFile(Position(stream.inode), stream),)
        stream.drop_before(files[0].position.offset)
        if not stream.ended.is_set():
            progress, lines = self._advance(replace(progress, files=files), exists=True)
            return replace(self._reading(progress, lines, None), summary="stdin is open"), progress
        progress, lines = self._advance(replace(progress, files=files, goals={}), exists=False, complete=True)
        if lines or progress.goals:
            return replace(self._reading(progress, lines, None), summary=None), progress
        text = f"stdin can't be read: {in_words(stream.error)}" if stream.error else "stdin has ended"
        return replace(Reading.failed(Cause.ENDED, text, exists=False, lines=progress.count), absent=True), progress
