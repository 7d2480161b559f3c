"""A definition's target, opened: each look gives a reading, whatever goes wrong."""

from collections.abc import Callable

from watchtui._control.shortage import shortage_behind
from watchtui._core.definition import Definition
from watchtui._core.durations import spell_duration
from watchtui._core.errors import WatchtuiError
from watchtui._core.reading import Cause, Cursor, Reading
from watchtui._core.specs import ToolSpec
from watchtui._home.config import Config
from watchtui._home.paths import Home
from watchtui._home.secrets import Secrets
from watchtui._system.turns import time_limit
from watchtui._targets.failures import in_words
from watchtui._targets.kinds import open_target
from watchtui._targets.target import Context, ExplainsTimeouts, Target


class Probe:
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
        self._secrets = secrets
        context = Context(
            folder=secrets.surroundings.folder,
            env=secrets.surroundings.env,
            secrets=secrets,
            cursor=cursor,
            needs_content=everything or definition.needs_content,
            patterns=None if everything else definition.patterns,
            names=definition.names,
            encoding=definition.encoding,
            reconnect=any(stage.stable_for for stage in definition.stages),
            umask=secrets.surroundings.umask,
        )
        self._target: Target
        if isinstance(definition.target, ToolSpec):
            from watchtui._connectors.polling import open_tool

            self._target = open_tool(definition.target, definition.supplement, context, home, config)
        else:
            self._target = open_target(definition.target, context)

    async def read(self) -> Reading:
        limit = self.definition.poll_timeout
        try:
            async with time_limit(limit):
                reading = await self._target.read()
        except TimeoutError:
            text = f"no answer in {spell_duration(limit)}"
            if isinstance(self._target, ExplainsTimeouts):
                return self._target.timed_out(text)
            # A disk that hangs says nothing of whether the file is there.
            cause = Cause.LOCAL if self.definition.kind in ("file", "log", "process") else Cause.DOWN
            return Reading.failed(cause, text)
        except Exception as error:
            return _failed(error)
        if reading.failure and reading.failure.cause is Cause.DENIED:
            self._secrets.forget()
        return reading

    async def close(self) -> None:
        await self._target.close()


def _failed(error: Exception) -> Reading:
    if lack := shortage_behind(error):
        return Reading.failed(Cause.LOCAL, lack)
    if isinstance(error, OSError):
        return Reading.failed(Cause.LOCAL, in_words(error))
    if isinstance(error, WatchtuiError):
        return Reading.failed(Cause.UNPREPARED, str(error))
    return Reading.failed(Cause.UNPREPARED, f"internal error: {type(error).__name__}: {error}")
