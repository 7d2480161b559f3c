"""A tool as the target of a watch."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from watchtui._connectors.adapters.base import Goal
from watchtui._connectors.inputs import Inputs, gather_inputs
from watchtui._connectors.manifest.model import Tool
from watchtui._connectors.permissions import pollable_tool
from watchtui._connectors.protocols.dispatch import ToolRunner
from watchtui._core.definitions.model import Definition
from watchtui._core.definitions.options import SUCCESS_KEYS
from watchtui._core.kinds.tool import ADDED_AT, ToolSpec
from watchtui._core.reading import Cause, Reading
from watchtui._home.config import Config
from watchtui._home.paths import Home
from watchtui._targets.target import Context

if TYPE_CHECKING:
    from watchtui._connectors.protocols.shell_events import FollowedCommand


class ToolTarget:
    """A target that runs a tool at each poll, and sends the events that the tool declares."""

    def __init__(self, definition: Definition, context: Context, home: Home, config: Callable[[], Config]) -> None:
        assert isinstance(definition.target, ToolSpec)
        self._spec = definition.target
        self._outside = definition.add_context.outside
        self._context = context
        self._home = home
        self._config = config
        self._runs = ToolRunner(context, _goal_of(definition))
        self._on_event: Callable[[], None] | None = None
        self._followed: FollowedCommand | None = None
        self._followed_for: tuple[Tool, Inputs] | None = None
        # The service answered the latest read. Without that no stream is started, so only a poll asks for a login.
        self._answered = False

    async def read(self, *, cached: bool = False) -> Reading:
        self._answered = False
        try:
            # Looked up each time: a token may have been renewed, or the tool marked destructive.
            config = self._config()
            tool = pollable_tool(self._spec.name, self._home, config)
            inputs = await gather_inputs(tool, self._spec.args, self._outside, config, self._context.secrets)
            followed = self._followed_command(tool, inputs)
            reply = await followed.read(cached=cached) if followed else None
            reading = await self._runs.run(tool, inputs, reply)
            if followed:
                followed.note(reading)
            self._answered = reading.failure is None or reading.failure.cause is Cause.MISSING
            return _for_keeping(tool, reading)
        finally:
            self._update_events()

    def subscribe(self, on_event: Callable[[], None]) -> None:
        self._on_event = on_event
        self._update_events()

    async def close(self) -> None:
        self._drop_followed()
        await self._runs.close()

    def _followed_command(self, tool: Tool, inputs: Inputs) -> "FollowedCommand | None":
        if self._followed_for != (tool, inputs):
            self._drop_followed()
            if tool.command and tool.events:
                from watchtui._connectors.protocols.shell_events import FollowedCommand

                self._followed = FollowedCommand(tool.command, tool.events, inputs, self._context)
                self._followed_for = (tool, inputs)
        return self._followed

    def _drop_followed(self) -> None:
        if self._followed:
            self._followed.close()
        self._followed = self._followed_for = None

    def _update_events(self) -> None:
        if self._followed and self._answered:
            self._followed.follow(self._on_event)
        elif self._followed:
            self._followed.stop_following()


def _goal_of(definition: Definition) -> Goal:
    added = definition.add_context
    is_typed = any(key in definition.keys for key in SUCCESS_KEYS)
    return Goal(
        until="\n".join(stage.until.source for stage in definition.stages),
        is_typed=is_typed,
        uses_preset=not is_typed or any("ready" in stage.until.names for stage in definition.stages),
        added_at=added.fixed.get(ADDED_AT),
        reports_event=added.stored or added.after_job,
        must_see_object=added.stored and not (added.after_job or added.after_watch),
    )


def _for_keeping(tool: Tool, reading: Reading) -> Reading:
    if tool.keep is None:
        return reading
    # A command that fails halfway may have printed a part of its reply.
    errors = reading.output and "\n".join(str(reading.facts.get("stderr", "")).split("\n")[-20:])
    return replace(reading, keep=tool.keep, output=errors or None)
