"""Making one watch's next poll with its tool's `standby` command, which has been started ahead of time."""

import asyncio
import contextlib
import json
import time
from dataclasses import replace
from typing import NamedTuple

from watchtui._connectors.inputs import Inputs
from watchtui._connectors.manifest.model import StandbyCommand, Tool
from watchtui._connectors.protocols.shell import argv_of, env_of
from watchtui._core.errors import Refusal
from watchtui._core.reading import Reading
from watchtui._core.text.templates import map_text, render, tokens
from watchtui._core.text.values import poll_of
from watchtui._system.child import Finished
from watchtui._system.standby import Standby
from watchtui._targets.command.local import reading_of
from watchtui._targets.target import Context

# For all of a process's watches together. The others start their command when they poll.
MOST_STANDBYS = 4
# Long enough for a poll to be judged, so that a watch which has just ended starts nothing.
_START_DELAY = 0.03
# A command reads its configuration when it starts, so one that has waited through a suspend is not used.
_LONGEST_WAIT = 90.0

_in_use: set["StandbyPolls"] = set()


class _Waiting(NamedTuple):
    """A command that has been started, and what for."""

    process: Standby
    since: float
    tool: Tool
    inputs: Inputs
    stdin: bytes


class StandbyPolls:
    """Only a successful reply about the same object is taken. For anything else, the tool's own command is run."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._timer: asyncio.TimerHandle | None = None
        self._waiting: _Waiting | None = None
        # It would likely fail again, and each poll would then cost two commands.
        self._has_failed = False

    def prepare(self, tool: Tool, inputs: Inputs, latest: Reading) -> None:
        self.stop()
        if tool.standby and not self._has_failed:
            self._timer = asyncio.get_running_loop().call_later(_START_DELAY, self._start, tool, inputs, latest)

    async def read(self, tool: Tool, inputs: Inputs) -> Reading | None:
        """None if the poll is still to be made."""
        try:
            waiting = self._waiting
            if not (waiting and tool.standby and waiting.tool is tool and waiting.inputs == inputs):
                return None
            if not 0 <= time.time() - waiting.since < _LONGEST_WAIT:
                return None
            self._has_failed = True  # also if it hangs, and this is cancelled
            if (output := await waiting.process.finish(waiting.stdin)) is None:
                return None
            reading = reading_of(Finished(0, output, b"", overflowed=False), {0}, self._context.encoding)
            self._has_failed = _stdin_for(tool.standby, inputs, reading) != waiting.stdin
            return None if self._has_failed else reading
        finally:
            self.stop()

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._waiting:
            self._waiting.process.kill()
        self._timer = self._waiting = None
        _in_use.discard(self)

    def _start(self, tool: Tool, inputs: Inputs, latest: Reading) -> None:
        assert tool.standby and tool.command
        if len(_in_use) >= MOST_STANDBYS or not (stdin := _stdin_for(tool.standby, inputs, latest)):
            return
        context = self._context
        with contextlib.suppress(
            Refusal, RuntimeError
        ):  # a secret would show in the command line, or no thread is left
            argv, env = argv_of(tool.standby.argv, inputs), {**context.env, **env_of(tool.command, inputs)}
            process = Standby(argv, folder=context.folder, env=env, umask=context.umask)
            self._waiting = _Waiting(process, time.time(), tool, inputs, stdin)
            _in_use.add(self)


def _stdin_for(command: StandbyCommand, inputs: Inputs, reading: Reading) -> bytes | None:
    """None if the reading lacks one of the values."""
    values = replace(inputs, poll=poll_of(reading.text or "") or {})
    if not all(values.text(token) for token in tokens(command.stdin)):
        return None
    return json.dumps(map_text(command.stdin, lambda template: render(template, values.text))).encode()
