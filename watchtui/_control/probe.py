"""Reading a definition's target."""

from collections.abc import Callable

from watchtui._control.resource_errors import resource_error_behind
from watchtui._core.definitions.model import Definition
from watchtui._core.errors import WatchtuiError
from watchtui._core.kinds import KINDS
from watchtui._core.kinds.tool import ToolSpec
from watchtui._core.reading import Cause, Cursor, Reading
from watchtui._core.text.durations import spell_duration
from watchtui._home.config import Config
from watchtui._home.paths import Home
from watchtui._home.secrets import Secrets
from watchtui._system.concurrency_limits import time_limit
from watchtui._targets.failures import in_words
from watchtui._targets.readers import open_target
from watchtui._targets.target import Context, ExplainsTimeouts, Target


class Probe:
    """An open target. `read` applies the poll time-out, and turns any exception into a failed reading."""

    def __init__(
        self,
        definition: Definition,
        cursor: Cursor | None,
        secrets: Secrets,
        home: Home,
        config: Callable[[], Config],
        *,
        everything: bool = False,
    ) -> None:
        """With `everything`, it reads even the content and the lines that no condition needs."""
        self.definition = definition
        self.mask = secrets.mask
        # Set if the latest reading failed through a bug or a failed import, and not through the target.
        self.internal_error: Exception | None = None
        self._secrets = secrets
        context = Context(
            folder=secrets.environment.folder,
            env=secrets.environment.env,
            secrets=secrets,
            cursor=cursor,
            needs_content=everything or definition.needs_content,
            patterns=None if everything else definition.patterns,
            names=definition.names,
            encoding=definition.encoding,
            reconnect=any(stage.stable_for for stage in definition.stages),
            umask=secrets.environment.umask,
        )
        self._target: Target
        if isinstance(definition.target, ToolSpec):
            from watchtui._connectors.tool_target import open_tool

            self._target = open_tool(definition.target, definition.connector_defaults, context, home, config)
        else:
            self._target = open_target(definition.target, context)

    async def read(self) -> Reading:
        limit = self.definition.poll_timeout
        try:
            async with time_limit(limit):
                reading = await self._target.read()
        except TimeoutError:
            self.internal_error = None
            text = f"no answer in {spell_duration(limit)}"
            if isinstance(self._target, ExplainsTimeouts):
                return self._target.timed_out(text)
            # A disk that hangs says nothing of whether the file is there.
            cause = Cause.LOCAL if KINDS[self.definition.kind].local else Cause.DOWN
            return Reading.failed(cause, text)
        except Exception as error:
            expected = _expected_failure(error)
            self.internal_error = None if expected else error
            return expected or Reading.failed(Cause.UNPREPARED, f"internal error: {type(error).__name__}: {error}")
        self.internal_error = None
        if reading.failure and reading.failure.cause is Cause.DENIED:
            self._secrets.forget()
        return reading

    async def close(self) -> None:
        await self._target.close()


def _expected_failure(error: Exception) -> Reading | None:
    if lack := resource_error_behind(error):
        return Reading.failed(Cause.LOCAL, lack)
    if isinstance(error, OSError):
        return Reading.failed(Cause.LOCAL, in_words(error))
    if isinstance(error, WatchtuiError):
        return Reading.failed(Cause.UNPREPARED, str(error))
    return None
