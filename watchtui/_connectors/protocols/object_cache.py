"""The Kubernetes objects that a process's watches name, kept current by one `kubectl get --watch` for each kind.

A stream can die without a word. So an entry is served only for a while, and is marked as `cached`: no verdict rests on
it, unless the stream has only just delivered it.
"""

import asyncio
import contextvars
import json
import math
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakValueDictionary

from watchtui._core.reading import Cause, Reading
from watchtui._system.concurrency_limits import time_limit

# For how many seconds a stream's silence is taken to mean that nothing has changed, and for how many a reply is shared
# when there is no stream.
TRUSTED_SECONDS, _SHARED_SECONDS = 20.0, 4.0
_JUST_DELIVERED = 1.0
# One list is asked for in place of this many objects, unless they are a small part of it.
MANY_NAMES, _OBJECTS_FOR_EACH_NAME = 8, 25
_BETWEEN_LISTS, _LIST_TIME_LIMIT, _AFTER_REFUSED_LIST = 0.5, 60.0, 300.0

Run = Callable[[], Awaitable[Reading]]


@dataclass(slots=True)
class _Entry:
    """The latest reply about one object. Times are the event loop's."""

    reading: Reading
    # When the command that gave it was started, or its event arrived.
    at: float
    uid: object = None
    version: int = 0
    is_event: bool = False


class ObjectCache:
    """The named objects of one kind in one namespace."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._names: Counter[str] = Counter()
        self._entries: dict[str, _Entry] = {}
        # The latest event that could not be taken as the object's new state, for each name.
        self._outdated_at: dict[str, float] = {}
        self._listening_since: float | None = None
        self._listing: asyncio.Task[Reading | None] | None = None
        self._listing_began = self._listing_ended = self._list_refused_at = -math.inf
        self._list_length = 0

    def add(self, name: str) -> None:
        self._names[name] += 1

    def remove(self, name: str) -> None:
        self._names[name] -= 1
        if not self._names[name]:
            del self._names[name]
            self._entries.pop(name, None)
            self._outdated_at.pop(name, None)
        if not self._names and self._listing:
            self._listing.cancel()
            self._listing = None

    @property
    def is_shared(self) -> bool:
        return len(self._names) >= MANY_NAMES

    def set_listening(self, listening: bool) -> None:
        self._listening_since = self._loop.time() if listening else None

    def take_event(self, line: str) -> str | None:
        """The name of the object that a line of the stream is about, or None if it may be about any."""
        now = self._loop.time()
        try:
            event = json.loads(line)
            name, new = event["object"]["metadata"]["name"], _entry_of(event["object"], now)
        except (ValueError, LookupError, TypeError, RecursionError):
            self._listening_since = self._listening_since and now
            return None
        old = self._entries.get(name)
        # An event may be older than the latest reply, and about an object that has since been replaced.
        if old and old.version and old.uid == new.uid and new.version and event.get("type") == "MODIFIED":
            if new.version > old.version:
                self._entries[name] = replace(new, is_event=True)
        elif name in self._names:
            self._outdated_at[name] = now
        return str(name)

    def cached(self, name: str, *, trust_silence: bool) -> Reading | None:
        entry, now = self._entries.get(name), self._loop.time()
        if entry is None or entry.at <= self._outdated_at.get(name, -math.inf):
            return None
        if self._listening_since is not None and entry.at < self._listening_since:
            return None
        if entry.is_event and now - entry.at < _JUST_DELIVERED:
            return entry.reading
        is_followed = trust_silence and self._listening_since is not None
        lifetime = TRUSTED_SECONDS if is_followed else _SHARED_SECONDS if self.is_shared else 0
        return replace(entry.reading, cached=True) if now - entry.at < lifetime else None

    async def fresh(self, name: str, get: Run, list_all: Run) -> Reading:
        """From a command that starts after this call. An object that a list lacks is Cause.MISSING."""
        asked = self._loop.time()
        while self._is_list_cheaper():
            if self._listing is None or self._listing.done():
                self._listing_began = math.inf
                # It serves other watches too, so this poll's time limit must not reach it.
                self._listing = self._loop.create_task(self._list(list_all), context=contextvars.Context())
            is_late_enough = self._listing_began >= asked
            failure = await asyncio.shield(self._listing)
            if failure and is_late_enough:
                return failure
            if (entry := self._entries.get(name)) and entry.at >= asked:
                return entry.reading
        reading = await get()
        if reading.failure:
            self._entries.pop(name, None)
        else:
            self._store(name, _entry_of_reply(reading, asked))
        return reading

    def note_missing(self, name: str, reading: Reading, asked: float) -> None:
        """The tool has found that a failed reply means that there is no such object."""
        if name not in self._entries:
            self._store(name, _Entry(reading, asked))

    def _is_list_cheaper(self) -> bool:
        is_allowed = self._loop.time() - self._list_refused_at > _AFTER_REFUSED_LIST
        return self.is_shared and is_allowed and self._list_length <= len(self._names) * _OBJECTS_FOR_EACH_NAME

    async def _list(self, list_all: Run) -> Reading | None:
        """Returns a failure that every watch would meet too."""
        await asyncio.sleep(max(self._listing_ended + _BETWEEN_LISTS - self._loop.time(), 0))
        began = self._listing_began = self._loop.time()
        try:
            async with time_limit(_LIST_TIME_LIMIT):
                reading = await list_all()
            if reading.failure and not _is_refusal(reading):
                return reading
            items = {each["metadata"]["name"]: each for each in json.loads(reading.text or "")["items"]}
        except (TimeoutError, ValueError, LookupError, TypeError, RecursionError):
            self._list_refused_at = self._loop.time()
            return None
        finally:
            self._listing_ended = self._loop.time()
        self._list_length = len(items)
        for name in self._names:
            missing = Reading.failed(Cause.MISSING, f'"{name}" not found')
            self._store(name, _entry_of(items[name], began) if name in items else _Entry(missing, began))
        return None

    def _store(self, name: str, entry: _Entry) -> None:
        """An event that came while the command ran is at least as new as its reply, unless the versions say not."""
        old = self._entries.get(name)
        if name in self._names and not (old and old.at > entry.at and old.version >= entry.version):
            self._entries[name] = entry


def _is_refusal(reading: Reading) -> bool:
    """The account may get objects and not list them, or the list is too large."""
    is_denied = reading.failure is not None and reading.failure.cause is Cause.DENIED
    return is_denied or "Error from server" in str(reading.facts.get("stderr"))


def _entry_of(item: Any, at: float) -> _Entry:
    item["metadata"].pop("managedFields", None)  # as `kubectl get` does
    reading = Reading(text=json.dumps(item), facts={"exit_code": 0, "stderr": ""}, summary="exited 0")
    version = str(item["metadata"].get("resourceVersion"))
    return _Entry(reading, at, item["metadata"].get("uid"), int(version) if version.isdecimal() else 0)


def _entry_of_reply(reading: Reading, at: float) -> _Entry:
    try:
        return replace(_entry_of(json.loads(reading.text or ""), at), reading=reading)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return _Entry(reading, at)


_caches: WeakValueDictionary[Hashable, ObjectCache] = WeakValueDictionary()


def object_cache(source: Hashable) -> ObjectCache:
    """That of the running loop for one stream's command. It lasts for as long as somebody refers to it."""
    key = (asyncio.get_running_loop(), source)
    return _caches.get(key) or _caches.setdefault(key, ObjectCache())
