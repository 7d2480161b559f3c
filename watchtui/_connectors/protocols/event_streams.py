"""Running a tool's `events` command: once for all the watches that it serves, and again when it ends."""

import asyncio
import contextlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from watchtui._connectors.protocols.object_cache import object_cache
from watchtui._core.text.patterns import TIME_LIMIT, compile_pattern
from watchtui._system.line_stream import LONGEST_LINE, follow_lines

# Each is a process. The watches of any further stream have only their timers until one of these ends.
MOST_STREAMS = 16
_FIRST_RETRY, _LONGEST_RETRY = 1.0, 300.0
# A command that has listened for this many seconds did not fail: servers close their streams from time to time.
_HEALTHY_AFTER = 30.0
# Kubernetes stores no object over 1.5 MB, which takes more room as JSON.
_LONGEST_OBJECT = 4 * 2**20


@dataclass(frozen=True, slots=True)
class EventCommand:
    """A command that prints a line at each change. Watches with equal sources share one process."""

    argv: tuple[str, ...]
    folder: str
    env: frozenset[tuple[str, str]] = field(repr=False)
    umask: int | None
    # A regex for the line on stderr which says that it has begun to listen. Without one, it has once it is started.
    listening: str | None
    # Each line is a Kubernetes watch event, with the whole object.
    prints_objects: bool


@dataclass(frozen=True, slots=True)
class Subscription:
    """What one watch wants of one source."""

    source: EventCommand
    # Only the lines that end in this name concern the watch. If it is empty, all do.
    name: str
    # Further arguments, which leave out the changes that don't concern the watch.
    narrow: tuple[str, ...]
    on_event: Callable[[], None]


class _Stream:
    """A source and its subscriptions."""

    def __init__(self, source: EventCommand, slots: asyncio.Semaphore) -> None:
        self._source, self._slots = source, slots
        self.by_name: dict[str, set[Subscription]] = {}
        # What the running command was narrowed by.
        self._narrow: tuple[str, ...] = ()
        self._listening_since: float | None = None
        self._cache = object_cache(source) if source.prints_objects else None
        self._loop = asyncio.get_running_loop()
        self._task = self._loop.create_task(self._keep_running())

    def add(self, subscription: Subscription) -> None:
        self.by_name.setdefault(subscription.name, set()).add(subscription)
        if self._narrow and self._narrow != subscription.narrow:
            self.stop()
            self._task = self._loop.create_task(self._keep_running())
        elif self._listening_since is not None:
            self._loop.call_soon(subscription.on_event)

    def remove(self, subscription: Subscription) -> None:
        self.by_name[subscription.name].discard(subscription)
        if not self.by_name[subscription.name]:
            del self.by_name[subscription.name]

    def stop(self) -> None:
        self._task.cancel()
        self._stopped_listening()

    @property
    def is_listening(self) -> bool:
        return self._listening_since is not None

    def _stopped_listening(self) -> None:
        self._narrow, self._listening_since = (), None
        if self._cache:
            self._cache.set_listening(False)

    async def _keep_running(self) -> None:
        pause = 0.0
        while True:
            async with self._slots:
                with contextlib.suppress(OSError, RuntimeError):  # no descriptor or thread is left
                    await self._run()
            since = self._listening_since
            self._stopped_listening()
            was_healthy = since is not None and self._loop.time() - since >= _HEALTHY_AFTER
            pause = retry_pause(pause, was_healthy=was_healthy)
            await asyncio.sleep(pause)

    async def _run(self) -> None:
        source = self._source
        wanted = {each.narrow for named in self.by_name.values() for each in named}
        self._narrow, self._listening_since = wanted.pop() if len(wanted) == 1 else (), None
        if source.listening is None:
            self._began_listening()
        await follow_lines(
            source.argv + self._narrow,
            folder=source.folder,
            env=dict(source.env),
            umask=source.umask,
            on_stdout=self._on_stdout,
            on_stderr=self._on_stderr,
            longest_line=_LONGEST_OBJECT if self._cache else LONGEST_LINE,
        )

    def _on_stdout(self, lines: list[str]) -> None:
        names = [self._cache.take_event(line) if self._cache else line.rpartition("/")[2].strip() for line in lines]
        self._wake(self.by_name if None in names else {"", *filter(None, names)})

    def _on_stderr(self, lines: list[str]) -> None:
        if self._listening_since is None and self._source.listening:
            with contextlib.suppress(TimeoutError):
                if compile_pattern(self._source.listening).search("\n".join(lines), timeout=TIME_LIMIT):
                    self._began_listening()

    def _began_listening(self) -> None:
        self._listening_since = self._loop.time()
        if self._cache:
            self._cache.set_listening(True)
        self._wake(self.by_name)

    def _wake(self, names: Iterable[str]) -> None:
        for subscription in [each for name in names for each in self.by_name.get(name, ())]:
            subscription.on_event()


def retry_pause(last: float, *, was_healthy: bool) -> float:
    """The seconds before a command that has ended is started again, given the pause before its last start."""
    return 0.0 if was_healthy else min(max(2 * last, _FIRST_RETRY), _LONGEST_RETRY)


class EventStreams:
    """The streams of one event loop. Each runs from its first subscription until its last is removed."""

    def __init__(self) -> None:
        self._streams: dict[EventCommand, _Stream] = {}
        self._slots = asyncio.Semaphore(MOST_STREAMS)

    def add(self, subscription: Subscription) -> None:
        if subscription.source not in self._streams:
            self._streams[subscription.source] = _Stream(subscription.source, self._slots)
        self._streams[subscription.source].add(subscription)

    def is_listening(self, subscription: Subscription) -> bool:
        return self._streams[subscription.source].is_listening

    def remove(self, subscription: Subscription) -> None:
        stream = self._streams[subscription.source]
        stream.remove(subscription)
        if not stream.by_name:
            self._streams.pop(subscription.source).stop()


_by_loop: WeakValueDictionary[asyncio.AbstractEventLoop, EventStreams] = WeakValueDictionary()


def event_streams() -> EventStreams:
    """Those of the running loop. They last for as long as somebody refers to them."""
    return _by_loop.setdefault(asyncio.get_running_loop(), EventStreams())
