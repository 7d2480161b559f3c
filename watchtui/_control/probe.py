"""Reading a definition's target."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from watchtui._control.resource_errors import resource_error_behind
from watchtui._core.definitions.model import Definition
from watchtui._core.definitions.options import SUCCESS_KEYS
from watchtui._core.errors import WatchtuiError
from watchtui._core.kinds import KINDS
from watchtui._core.kinds.http import HttpSpec
from watchtui._core.kinds.log import LogSpec
from watchtui._core.kinds.tool import ToolSpec
from watchtui._core.reading import Cause, Cursor, Reading
from watchtui._core.text.durations import spell_duration
from watchtui._core.verdicts.groups.members import EARLIER_ENDS
from watchtui._home.config import Config
from watchtui._home.paths import Home
from watchtui._home.secrets import Secrets
from watchtui._system.concurrency_limits import time_limit
from watchtui._targets.failures import in_words
from watchtui._targets.readers import open_supervised, open_target
from watchtui._targets.target import Context, ExplainsTimeouts, SendsEvents, Target

if TYPE_CHECKING:
    from watchtui._connectors.tool_target import ToolTarget
    from watchtui._targets.supervised.polling import Supervision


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
        supervision: "Supervision | None" = None,
    ) -> None:
        """With `everything`, it reads even the content and the lines that no condition needs.

        A stored job or stream is read through its `supervision`. No probe ever starts a job.
        """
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
            patterns=_line_patterns(definition) if definition.by_line and not everything else None,
            names=definition.names,
            statuses=frozenset().union(*(condition.statuses for condition in definition.conditions)),
            sought=tuple(search.sought for _, search in definition.typed_searches),
            has_default_until=not any(key in definition.keys for key in SUCCESS_KEYS),
            stored=definition.add_context.stored,
            after_job=definition.add_context.after_job,
            doubt_of_headers=_doubt_of_ci_page(definition),
            encoding=definition.encoding,
            reconnect=any(stage.stable_for for stage in definition.stages),
            umask=secrets.environment.umask,
            hidden=secrets.environment.hidden,
        )
        self._target: Target
        self._tool: ToolTarget | None = None
        if isinstance(definition.target, ToolSpec):
            from watchtui._connectors import tool_target

            self._target = self._tool = tool_target.ToolTarget(definition, context, home, config)
        elif KINDS[definition.kind].supervised:
            self._target = open_supervised(definition.target, context, supervision)
        elif isinstance(definition.target, LogSpec) and cursor and EARLIER_ENDS in cursor:
            from watchtui._targets.log.continued import open_continued

            self._target = open_continued(definition.target, context)
        else:
            self._target = open_target(definition.target, context)

    async def read(self, *, cached: bool = False) -> Reading:
        """With `cached`, a target that hears of every change may give a reading that it has not asked for again."""
        limit = self.definition.poll_timeout
        try:
            async with time_limit(limit):
                reading = await (self._tool.read(cached=cached) if self._tool else self._target.read())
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

    def subscribe(self, on_event: Callable[[], None]) -> None:
        """Nothing happens if the target sends no events."""
        if isinstance(self._target, SendsEvents):
            self._target.subscribe(on_event)

    async def close(self) -> None:
        await self._target.close()


def _line_patterns(definition: Definition) -> tuple[str, ...] | None:
    """A condition on a job's exit code alone reads no line, so it is no reason to judge each of millions."""
    if definition.kind != "exec":
        return definition.patterns
    stages = tuple(stage for stage in definition.stages if stage.until.needs_content or stage.count > 1)
    reads_lines = definition.fail_when and definition.fail_when.needs_content
    return replace(definition, stages=stages, fail_when=definition.fail_when if reads_lines else None).patterns


def _doubt_of_ci_page(definition: Definition) -> Callable[[Mapping[str, str]], str | None] | None:
    """Whoever types `--http`, or a condition, has said that the page itself is what they wait for."""
    if not (isinstance(definition.target, HttpSpec) and definition.add_context.bare_url):
        return None
    if any(key in definition.keys for key in SUCCESS_KEYS):
        return None
    from watchtui._connectors.ci_pages import doubt_of_page

    return partial(doubt_of_page, definition.target.url)


def _expected_failure(error: Exception) -> Reading | None:
    if lack := resource_error_behind(error):
        return Reading.failed(Cause.LOCAL, lack)
    if isinstance(error, OSError):
        return Reading.failed(Cause.LOCAL, in_words(error))
    if isinstance(error, WatchtuiError):
        return Reading.failed(Cause.UNPREPARED, str(error))
    return None
