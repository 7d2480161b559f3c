"""Events from the files that a path or glob names, on Linux. Elsewhere, and for another host's writes, none come."""

import asyncio
import fnmatch
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from watchtui._system.inotify import Inotify, WatchedPath

# For one watch. Of a glob's matches, those whose names sort last are taken, as the likeliest to be the newest.
_MOST_PLACES = 32


class FileEvents:
    """One target's subscription. The target calls `renew` just before each read, so that no change falls between."""

    def __init__(self) -> None:
        self._on_event: Callable[[], None] | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._inotify: Inotify | None = None

    def subscribe(self, on_event: Callable[[], None]) -> None:
        if sys.platform == "linux":
            self._on_event, self._loop = on_event, asyncio.get_running_loop()
            on_event()  # the poll that this brings begins the listening

    def renew(self, root: str, *patterns: str) -> None:
        """It blocks. The patterns start from the folder `root`, unless they are absolute."""
        if not (self._on_event and self._loop):
            return
        # Events only save time, so nothing that goes wrong with them may reach a verdict.
        with suppress(OSError, ImportError, RuntimeError, ValueError):
            from watchtui._system.inotify import Inotify

            self._inotify = self._inotify or Inotify.of(self._loop)
            places = (place for pattern in patterns for place in _places(root, pattern))
            self._inotify.listen(self._send, islice(places, _MOST_PLACES))
            if self._on_event is None:  # closed meanwhile
                self.close()

    def close(self) -> None:
        self._on_event = None
        if self._inotify:
            self._inotify.forget(self._send)

    def _send(self) -> None:
        if self._on_event:
            self._on_event()


def _places(root: str, pattern: str) -> Iterator["WatchedPath"]:
    parts = [part for part in pattern.split("/") if part]
    return _places_below("/" if pattern.startswith("/") else root, parts or ["."])


def _places_below(path: str, parts: list[str]) -> Iterator["WatchedPath"]:
    """Each is yielded before it is looked into, so that it is listened to by then."""
    from watchtui._system.inotify import WatchedPath

    if not parts:
        yield WatchedPath(path, "*" if os.path.isdir(path) else None)
        return
    name, rest = parts[0], parts[1:]
    below = os.path.join(path, name)
    if not rest or not os.path.isdir(below) or os.path.islink(below):
        yield WatchedPath(path, name)
    if os.path.exists(below):
        yield from _places_below(below, rest)
    elif any(character in name for character in "*?["):
        if name == "**":
            yield from _places_below(path, rest)
        with suppress(OSError):
            for match in sorted(fnmatch.filter(os.listdir(path), name), reverse=True):
                if not rest or os.path.isdir(os.path.join(path, match)):
                    yield from _places_below(os.path.join(path, match), parts if name == "**" and rest else rest)
