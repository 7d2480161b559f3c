"""One watch's use of its tool's `events`: they wake it, and spare it the polls at which nothing has changed."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from watchtui._connectors.inputs import Inputs
from watchtui._connectors.manifest.model import Command, Events
from watchtui._connectors.manifest.parameters import rewritten
from watchtui._connectors.protocols.event_streams import EventCommand, Subscription, event_streams
from watchtui._connectors.protocols.object_cache import TRUSTED_SECONDS, ObjectCache, object_cache
from watchtui._connectors.protocols.shell import argv_of, env_of, refuse_secrets, run_command
from watchtui._core.errors import Refusal
from watchtui._core.reading import Cause, Reading
from watchtui._core.text.templates import render
from watchtui._targets.target import Context


class FollowedCommand:
    """A shell tool's command with one set of inputs, and the events of the objects that it reads."""

    def __init__(self, command: Command, events: Events, inputs: Inputs, context: Context) -> None:
        self._context = context
        self._run = partial(run_command, command, inputs, context)
        self._loop = asyncio.get_running_loop()
        self._streams = event_streams()
        self._on_event: Callable[[], None] | None = None
        self._is_following = False
        try:
            wanted = dict(self._wanted(events, inputs))
        except (Refusal, TimeoutError):  # a secret would show in the command line, or a rewrite is too slow
            wanted = {}
        self._subscriptions = list(wanted)
        # Only a stream of whole objects is known to tell of every change.
        self._tells_all = bool(wanted and events.list)
        self._latest: Reading | None = None
        self._asked_at: float | None = None
        self._cache: ObjectCache | None = None
        # An object from the cache is spelled as compact JSON, which a search of the text would notice.
        if events.list and len(wanted) == 1 and "text" not in context.names:
            [(subscription, values)] = wanted.items()
            if name := subscription.name:
                self._name, self._cache = name, object_cache(subscription.source)
                self._list = partial(run_command, replace(command, argv=events.list), values, context)
                self._cache.add(name)

    async def read(self, *, cached: bool) -> Reading:
        """The command's reply. A watch's first is never cached, since that may be from before the watch."""
        if cached and self._asked_at is not None and (reading := self._cached(self._asked_at)):
            return reading
        self._asked_at, self._latest = self._loop.time(), None
        if self._cache:
            return await self._cache.fresh(self._name, self._run, self._list)
        self._latest = unchanged = Reading()  # an event that comes meanwhile clears it
        reading = await self._run()
        self._latest = reading if self._latest is unchanged and not reading.failure else None
        return reading

    def note(self, reading: Reading) -> None:
        """What the tool made of the latest reply."""
        if self._cache and self._asked_at and reading.failure and reading.failure.cause is Cause.MISSING:
            self._cache.note_missing(self._name, reading, self._asked_at)

    def follow(self, on_event: Callable[[], None] | None) -> None:
        """A watch that is not to be woken joins a stream only if that saves many commands."""
        if on_event and not self._on_event and self._is_listening():  # it has missed the stream's start
            self._loop.call_soon(on_event)
        self._on_event = on_event
        if not self._is_following and (on_event or (self._cache and self._cache.is_shared)):
            self._is_following = True
            for subscription in self._subscriptions:
                self._streams.add(subscription)

    def stop_following(self) -> None:
        for subscription in self._subscriptions if self._is_following else ():
            self._streams.remove(subscription)
        self._is_following, self._latest = False, None

    def close(self) -> None:
        self.stop_following()
        if self._cache:
            self._cache.remove(self._name)
            self._cache = None

    def _cached(self, asked_at: float) -> Reading | None:
        # `stable_for` says that the state was seen all along, which a dead stream's silence would not show.
        trust_silence = self._is_following and not self._context.reconnect
        if self._cache:
            return self._cache.cached(self._name, trust_silence=trust_silence)
        latest, is_recent = self._latest, self._loop.time() - asked_at < TRUSTED_SECONDS
        if latest and latest.text is not None and is_recent and trust_silence and self._tells_all:
            return replace(latest, cached=True) if self._is_listening() else None
        return None

    def _is_listening(self) -> bool:
        return self._is_following and all(map(self._streams.is_listening, self._subscriptions))

    def _wanted(self, events: Events, inputs: Inputs) -> Iterator[tuple[Subscription, Inputs]]:
        context = self._context
        refuse_secrets([events.objects], inputs)
        kinds, _, name = rewritten(events.rewrite, render(events.objects, inputs.text).strip("/")).partition("/")
        for kind in kinds.split(","):
            values = replace(inputs, subject={"kind": kind, "name": name})
            argv, env = argv_of(events.command.argv, values), {**context.env, **env_of(events.command, values)}
            source = EventCommand(
                argv, context.folder, frozenset(env.items()), context.umask, events.listening, bool(events.list)
            )
            yield Subscription(source, name, argv_of(events.narrow, values), self._notify), values

    def _notify(self) -> None:
        self._latest = None
        if self._is_following and self._on_event:
            self._on_event()
