"""A tool as the target of a watch."""

from collections.abc import Callable

from watchtui._connectors.inputs import gather_inputs
from watchtui._connectors.permissions import pollable_tool
from watchtui._connectors.protocols.dispatch import ToolRunner
from watchtui._core.definitions.connector_defaults import ConnectorDefaults
from watchtui._core.kinds.tool import ToolSpec
from watchtui._core.reading import Reading
from watchtui._home.config import Config
from watchtui._home.paths import Home
from watchtui._targets.target import Context, Target


class _ToolTarget:
    """A target that runs a tool at each poll."""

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
        self._secrets = context.secrets
        self._home = home
        self._config = config
        self._runs = ToolRunner(context)

    async def read(self) -> Reading:
        # Looked up each time: a token may have been renewed, or the tool marked destructive.
        config = self._config()
        tool = pollable_tool(self._spec.name, self._home, config)
        inputs = await gather_inputs(tool, self._spec.args, self._outside, config, self._secrets)
        return await self._runs.run(tool, inputs)

    async def close(self) -> None:
        await self._runs.close()


def open_tool(
    spec: ToolSpec, connector_defaults: ConnectorDefaults, context: Context, home: Home, config: Callable[[], Config]
) -> Target:
    return _ToolTarget(spec, connector_defaults, context, home, config)
