"""The one inotify instance of an event loop, which all its watches share since a user may have only 128."""

import asyncio
import fnmatch
import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from glob import has_magic
from typing import ClassVar, NamedTuple

from inotify_simple import INotify, flags

# A folder reports only names that come and go, so a busy file in it costs nothing.
_FOLDER = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO | flags.MOVE_SELF | flags.ONLYDIR
# A file reports one change, and no more until the next poll adds it again. Being removed or replaced is an ATTRIB.
_FILE = flags.MODIFY | flags.CLOSE_WRITE | flags.ATTRIB | flags.MOVE_SELF | flags.ONESHOT
# After a batch of events, so that a busy folder is read in few large batches.
_PAUSE_SECONDS = 0.01
_REMEMBERED_ENDS = 1000

OnEvent = Callable[[], None]

_creating = threading.Lock()


class WatchedPath(NamedTuple):
    """A file whose changes matter, or a folder in which certain names do."""

    path: str
    # A name or a glob, for a folder.
    name: str | None = None


class Inotify:
    """Passes each event to the subscribers that it concerns. `listen` and `forget` may be called from any thread."""

    _of_loop: ClassVar[dict[asyncio.AbstractEventLoop, "Inotify"]] = {}

    @classmethod
    def of(cls, loop: asyncio.AbstractEventLoop) -> "Inotify":
        """It blocks. Raises OSError."""
        cls.close_unused()
        with _creating:
            if loop not in cls._of_loop:
                cls._of_loop[loop] = cls(loop)
            return cls._of_loop[loop]

    @classmethod
    def close_unused(cls) -> None:
        """Those whose loops have closed."""
        with _creating:
            for closed in [each for each in cls._of_loop if each.is_closed()]:
                cls._of_loop.pop(closed)._instance.close()

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop, self._instance = loop, INotify()
        self._lock = threading.Lock()
        # By the kernel's number for a file or folder, and then by the name that matters in it.
        self._subscribers: dict[int, dict[str | None, set[OnEvent]]] = {}
        self._places: dict[OnEvent, set[tuple[int, str | None]]] = {}
        # A file can have its one event before the thread that added it has come back with the number.
        self._ended: deque[int] = deque(maxlen=_REMEMBERED_ENDS)
        loop.call_soon_threadsafe(self._resume)

    def listen(self, on_event: OnEvent, places: Iterable[WatchedPath]) -> None:
        """In place of what it listened to before. It blocks for as long as the disk does."""
        added = set()
        for path, name in places:
            with suppress(OSError):  # it has gone, can't be read, or is past the system's limit: the timer will do
                added.add((self._instance.add_watch(path, _FILE if name is None else _FOLDER), name))
        with self._lock:
            before, self._places[on_event] = self._places.get(on_event, set()), added
            for number, name in added:
                self._subscribers.setdefault(number, {}).setdefault(name, set()).add(on_event)
            self._drop(on_event, before - added)
            missed = any(number in self._ended for number, _ in added - before)
        if missed:
            self._loop.call_soon_threadsafe(on_event)

    def forget(self, on_event: OnEvent) -> None:
        with self._lock:
            self._drop(on_event, self._places.pop(on_event, set()))

    def _drop(self, on_event: OnEvent, places: set[tuple[int, str | None]]) -> None:
        for number, name in places:
            by_name = self._subscribers[number]
            by_name[name].remove(on_event)
            if not by_name[name]:
                del by_name[name]
            if not by_name:
                del self._subscribers[number]
                with suppress(OSError):  # the kernel has dropped it already
                    self._instance.rm_watch(number)

    def _resume(self) -> None:
        self._loop.add_reader(self._instance.fileno(), self._read)

    def _read(self) -> None:
        self._loop.remove_reader(self._instance.fileno())
        self._loop.call_later(_PAUSE_SECONDS, self._resume)
        concerned: set[OnEvent] = set()
        changed: dict[int, set[str]] = {}
        events = self._instance.read(timeout=0)
        with self._lock:
            for event in events:
                if event.mask & flags.Q_OVERFLOW:
                    concerned.update(self._places)
                elif event.mask & flags.IGNORED:
                    self._ended.append(event.wd)
                changed.setdefault(event.wd, set()).add(event.name)
            for number, names in changed.items():
                for name, subscribers in self._subscribers.get(number, {}).items():
                    if _concerns(name, names):
                        concerned |= subscribers
        for on_event in concerned:
            on_event()


def _concerns(name: str | None, changed: set[str]) -> bool:
    """An event with no name is about the file or folder itself."""
    return name is None or "" in changed or name in changed or bool(has_magic(name) and fnmatch.filter(changed, name))
