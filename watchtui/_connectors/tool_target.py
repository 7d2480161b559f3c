"""A tool as the target of a watch."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from watchtui._connectors.inputs import Inputs, gather_inputs
from watchtui._connectors.manifest.model import Tool
from watchtui._connectors.permissions import pollable_tool
from watchtui._connectors.protocols.dispatch import ToolRunner
from watchtui._core.definitions.add_context import AddContext
from watchtui._core.kinds.tool import ToolSpec
from watchtui._core.reading import Cause, Reading
from watchtui._home.config import Config
from watchtui._home.paths import Home
from watchtui._targets.target import Context, Target

if TYPE_CHECKING:
    from watchtui._connectors.protocols.shell_events import ToolEvents
    from watchtui._connectors.protocols.shell_standby import StandbyPolls


class _ToolTarget:
    """A target that runs a tool at each poll, and sends the events that the tool declares."""

    def __init__(
        self,
        spec: ToolSpec,
        add_context: AddContext,
        context: Context,
        home: Home,
        config: Callable[[], Config],
    ) -> None:
        self._spec = spec
        self._outside = add_context.outside
        self._preset = add_context.preset
        self._context = context
        self._home = home
        self._config = config
        self._runs = ToolRunner(context)
        self._on_event: Callable[[], None] | None = None
        # The latest read, if the service answered it. Without one nothing is started, so only a poll asks for a login.
        self._answered: tuple[Tool, Inputs, Reading] | None = None
        self._events: ToolEvents | None = None
        self._standby: StandbyPolls | None = None

    async def read(self) -> Reading:
        self._answered = None
        try:
            # Looked up each time: a token may have been renewed, or the tool marked destructive.
            config = self._config()
            tool = pollable_tool(self._spec.name, self._home, config)
            inputs = await gather_inputs(tool, self._spec.args, self._outside, config, self._context.secrets)
            reply = await self._standby.read(tool, inputs) if self._standby else None
            reading = await self._runs.run(tool, inputs, reply)
            if tool.events and (reading.failure is None or reading.failure.cause is Cause.MISSING):
                self._answered = (tool, inputs, reading)
            return reading
        finally:
            self._update_events()

    def subscribe(self, on_event: Callable[[], None]) -> None:
        self._on_event = on_event
        with suppress(ImportError):  # the install has been removed, which the next read will report
            self._update_events()

    async def close(self) -> None:
        self._on_event = None
        self._update_events()
        await self._runs.close()

    def _has_conditions_of(self, tool: Tool) -> bool:
        """A watch keeps the preset that it was added with, and an earlier one may count on a pause between polls."""
        return all(self._preset[key] == tool.preset.get(key) for key in ("until", "fail_when") if key in self._preset)

    def _update_events(self) -> None:
        if self._on_event and self._answered and self._has_conditions_of(self._answered[0]):
            from watchtui._connectors.protocols.shell_events import ToolEvents
            from watchtui._connectors.protocols.shell_standby import StandbyPolls

            tool, inputs, reading = self._answered
            assert tool.events
            self._events = self._events or ToolEvents(self._context, self._on_event)
            self._standby = self._standby or StandbyPolls(self._context)
            self._events.follow(tool.events, inputs)
            self._standby.prepare(tool, inputs, reading)
        elif self._events and self._standby:
            self._events.stop()
            self._standby.stop()


def open_tool(
    spec: ToolSpec, add_context: AddContext, context: Context, home: Home, config: Callable[[], Config]
) -> Target:
    return _ToolTarget(spec, add_context, context, home, config)
