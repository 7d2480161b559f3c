"""Running a tool, whatever its protocol."""

from dataclasses import replace
from typing import TYPE_CHECKING

from watchtui._connectors.adapters import ADAPTERS
from watchtui._connectors.adapters.base import Adapter, Goal
from watchtui._connectors.inputs import Inputs
from watchtui._connectors.manifest.model import Tool
from watchtui._connectors.protocols.replies import with_faults
from watchtui._core.reading import Reading
from watchtui._targets.target import Context

if TYPE_CHECKING:
    from watchtui._connectors.protocols.aws import WaiterPoller
    from watchtui._connectors.protocols.http import Requester


class ToolRunner:
    """Runs tools for one watch or call. It keeps connections between runs, and imports a protocol on first use."""

    def __init__(self, context: Context, goal: Goal | None = None) -> None:
        self._context = context
        self._goal = goal or Goal()
        self._requester: Requester | None = None
        self._waiter: WaiterPoller | None = None
        self._adapters: dict[str, Adapter] = {}

    async def run(self, tool: Tool, inputs: Inputs, reply: Reading | None = None) -> Reading:
        """With a `reply`, the tool has been run already, and that is only adapted."""
        if tool.reads_replies and not self._context.needs_content:
            self._context = replace(self._context, needs_content=True)
        reading = reply or await self._read(tool, inputs)
        if tool.adapter:
            if tool.adapter not in self._adapters:
                self._adapters[tool.adapter] = ADAPTERS[tool.adapter]()
            adapter = self._adapters[tool.adapter]
            adapter.args, adapter.goal = inputs.args, self._goal
            reading = await (adapter.adapt_failure if reading.failure else adapter.adapt)(reading, self._context)
        return with_faults(tool, reading, inputs, uses_preset=self._goal.uses_preset)

    async def close(self) -> None:
        if self._requester:
            await self._requester.close()

    async def _read(self, tool: Tool, inputs: Inputs) -> Reading:
        if tool.command:
            from watchtui._connectors.protocols.shell import run_command

            return await run_command(tool.command, inputs, self._context)
        if tool.dialogue:
            from watchtui._connectors.protocols.ssh import converse

            return await converse(tool.dialogue, inputs.text_if_set, self._context)
        if tool.protocol == "aws":
            from watchtui._connectors.protocols.aws import WaiterPoller

            self._waiter = self._waiter or WaiterPoller(self._context, self._goal)
            return await self._waiter.read(inputs)
        if self._requester is None:
            from watchtui._connectors.protocols.http import Requester

            self._requester = Requester(self._context)
        return await self._requester.read(tool, inputs)
