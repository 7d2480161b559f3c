"""A command on another machine, through the system's ssh and one connection that its polls share."""

import asyncio
import contextlib
import os
import shlex
import shutil
import tempfile

from watchtui._core.reading import Cause, Reading
from watchtui._core.specs import CommandSpec
from watchtui._system import child
from watchtui._targets.command import last_line, reading_of, start_failure
from watchtui._targets.failures import unreadable
from watchtui._targets.target import Context
from watchtui._targets.text import as_text

_SSH_FAILED = 255
_OPTIONS = (
    "-T",
    "-oBatchMode=yes",
    "-oRemoteCommand=none",
    "-oClearAllForwardings=yes",
    # A connection to a machine that has lost power is given up after 15 s.
    "-oServerAliveInterval=5",
    "-oServerAliveCountMax=2",
)
# An unused connection ends by itself, which is all that clears it away after a `kill -9`.
_SHARING = ("-oControlMaster=auto", "-oControlPersist=20")
# Not $TMPDIR, which can be too long for the path of a socket.
_SOCKETS = "/tmp"
_HANG_UP_SECONDS = 1.0

# ssh has one exit code for all its failures, so they are told apart by its words. Any other means "down".
_CAUSES = {
    "Permission denied": Cause.DENIED,
    "Host key verification failed": Cause.DENIED,
    "Too many authentication failures": Cause.DENIED,
    "Unable to negotiate": Cause.DENIED,
    "Could not resolve hostname": Cause.UNRESOLVED,
    "bad configuration option": Cause.UNPREPARED,
    "Bad owner or permissions": Cause.UNPREPARED,
    "contains invalid characters": Cause.UNPREPARED,
    "usage: ssh": Cause.UNPREPARED,
    "Too many open files": Cause.LOCAL,
    "Cannot allocate memory": Cause.LOCAL,
    "unix_listener": Cause.LOCAL,
}


class SshTarget:
    def __init__(self, spec: CommandSpec, host: str, context: Context) -> None:
        self._host = host
        self._command = spec.run if isinstance(spec.run, str) else shlex.join(spec.run)
        self._ok_codes = spec.ok_codes
        self._context = context
        self._socket_folder: str | None = None
        self._cut_short = False

    async def read(self) -> Reading:
        if self._cut_short:
            await self.close()  # the connection may be what hung
        self._cut_short = True
        try:
            finished = await self._ssh(*_OPTIONS, *self._sharing(), "--", self._host, self._command)
        except OSError as error:
            return unreadable(start_failure(error, "ssh", self._context.folder))
        self._cut_short = False
        if finished.exit_code != _SSH_FAILED or finished.overflowed:
            return reading_of(finished, self._ok_codes)
        stderr = as_text(finished.stderr).strip()
        cause = next((cause for words, cause in _CAUSES.items() if words in stderr), Cause.DOWN)
        words = last_line(stderr).removeprefix("ssh: ") or "the connection was lost"
        return Reading.failed(cause, f"ssh: {words}")

    async def close(self) -> None:
        folder, self._socket_folder = self._socket_folder, None
        if folder is None:
            return
        try:
            with contextlib.suppress(OSError):
                async with asyncio.timeout(_HANG_UP_SECONDS):
                    await self._ssh(_socket_option(folder), "-O", "exit", "--", self._host)
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _sharing(self) -> tuple[str, ...]:
        if not (self._socket_folder and os.path.isdir(self._socket_folder)):
            try:
                self._socket_folder = tempfile.mkdtemp(prefix="watchtui-ssh-", dir=_SOCKETS)
            except OSError:
                return ("-oControlPath=none",)  # slower, but the poll is still made
        return (*_SHARING, _socket_option(self._socket_folder))

    async def _ssh(self, *arguments: str) -> child.Finished:
        return await child.run(("ssh", *arguments), folder=self._context.folder, env=self._context.env)


def _socket_option(folder: str) -> str:
    return f"-oControlPath={folder}/socket"
