"""A tool as the target of a watch."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from watchtui._connectors.inputs import Inputs, gather_inputs
from watchtui._connectors.manifest.model import Events, Tool
from watchtui._connectors.permissions import pollable_tool
from watchtui._connectors.protocols.dispatch import ToolRunner
from watchtui._core.definitions.connector_defaults import ConnectorDefaults
from watchtui._core.kinds.tool import ToolSpec
from watchtui._core.reading import Cause, Reading
from watchtui._home.config import Config
from watchtui._home.paths import Home
from watchtui._targets.target import Context, Target

if TYPE_CHECKING:
    from watchtui._connectors.protocols.shell_events import ToolEvents


class _ToolTarget:
    """A target that runs a tool at each poll, and sends the events that the tool declares."""

    def __init__(
        self,
        spec: ToolSpec,
        connector_defaults: ConnectorDefaults,
        context: Context,
        home: Home,
        config: Callable[[], Config],
    ) -> None:
        self._spec = spec
        self._outside = connector_defaults.outside
        self._preset = connector_defaults.preset
        self._context = context
        self._home = home
        self._config = config
        self._runs = ToolRunner(context)
        self._on_event: Callable[[], None] | None = None
        # What to follow, going by the latest read.
        self._wanted: tuple[Events, Inputs] | None = None
        self._events: ToolEvents | None = None

    async def read(self) -> Reading:
        self._wanted = None
        try:
            # Looked up each time: a token may have been renewed, or the tool marked destructive.
            config = self._config()
            tool = pollable_tool(self._spec.name, self._home, config)
            inputs = await gather_inputs(tool, self._spec.args, self._outside, config, self._context.secrets)
            reading = await self._runs.run(tool, inputs)
            # A stream follows only a poll that the service answered, so it is never the one that asks for a login.
            answered = reading.failure is None or reading.failure.cause is Cause.MISSING
            if tool.events and answered and self._has_conditions_of(tool):
                self._wanted = (tool.events, inputs)
            return reading
        finally:
            self._update_events()

    def subscribe(self, on_event: Callable[[], None]) -> None:
        self._on_event = on_event
        self._update_events()

    async def close(self) -> None:
        self._on_event = None
        self._update_events()
        await self._runs.close()

    def _has_conditions_of(self, tool: Tool) -> bool:
        """A watch keeps the preset that it was added with, and an earlier one may count on a pause between polls."""
        return all(self._preset[key] == tool.preset.get(key) for key in ("until", "fail_when") if key in self._preset)

    def _update_events(self) -> None:
        if self._on_event and self._wanted:
            from watchtui._connectors.protocols.shell_events import ToolEvents

            self._events = self._events or ToolEvents(self._context, self._on_event)
            self._events.follow(*self._wanted)
        elif self._events:
            self._events.stop()


def open_tool(
    spec: ToolSpec, connector_defaults: ConnectorDefaults, context: Context, home: Home, config: Callable[[], Config]
) -> Target:
    return _ToolTarget(spec, connector_defaults, context, home, config)
