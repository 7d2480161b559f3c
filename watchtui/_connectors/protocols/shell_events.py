"""One watch's subscriptions to its tool's `events`."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from watchtui._connectors.inputs import Inputs
from watchtui._connectors.manifest.model import Events
from watchtui._connectors.manifest.parameters import rewritten
from watchtui._connectors.protocols.event_streams import Source, Subscription, event_streams
from watchtui._connectors.protocols.shell import argv_of, env_of, refuse_secrets
from watchtui._core.errors import Refusal
from watchtui._core.text.templates import render
from watchtui._targets.target import Context


class ToolEvents:
    """Calls `on_event` at each change of the objects that it follows."""

    def __init__(self, context: Context, on_event: Callable[[], None]) -> None:
        self._context = context
        self._on_event = on_event
        self._streams = event_streams()
        self._subscriptions: set[Subscription] = set()

    def follow(self, events: Events, inputs: Inputs) -> None:
        """In place of what it followed before."""
        try:
            self._change_to(set(self._wanted(events, inputs)))
        except (Refusal, TimeoutError):  # a secret would show in the command line, or a rewrite is too slow
            self.stop()

    def stop(self) -> None:
        self._change_to(set())

    def _change_to(self, wanted: set[Subscription]) -> None:
        for subscription in wanted - self._subscriptions:
            self._streams.add(subscription)
        for subscription in self._subscriptions - wanted:
            self._streams.remove(subscription)
        self._subscriptions = wanted

    def _wanted(self, events: Events, inputs: Inputs) -> Iterator[Subscription]:
        context = self._context
        refuse_secrets([events.objects], inputs)
        kinds, _, name = rewritten(events.rewrite, render(events.objects, inputs.text).strip("/")).partition("/")
        for kind in kinds.split(","):
            values = replace(inputs, subject={"kind": kind, "name": name})
            argv, env = argv_of(events.command.argv, values), {**context.env, **env_of(events.command, values)}
            source = Source(argv, context.folder, frozenset(env.items()), context.umask, events.listening)
            yield Subscription(source, name, argv_of(events.narrow, values), self._notify)

    def _notify(self) -> None:
        if self._subscriptions:
            self._on_event()
