"""Launching a supervisor, and telling it to start its command. `_system/supervisor/main.py` has the other side."""

import asyncio
import marshal
import os
import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress

import watchtui
from watchtui._core.errors import WatchtuiError
from watchtui._home.environment import Environment
from watchtui._system.supervisor.folder import SECRETS, JobFolder, Status
from watchtui._system.supervisor.main import DONE, READY, Order
from watchtui._system.threads import in_thread
from watchtui._targets.failures import in_words

_PROGRAM = "import sys; sys.path.append(sys.argv[1]); from watchtui._system.supervisor.main import main; main()"
# Whoever says "go" holds the database's write lock meanwhile, and others wait 10 s for that.
_GO_SECONDS = 5


class SupervisorFailed(WatchtuiError):
    """A supervisor exited before it was ready, so nothing has run."""


class Standby:
    """A supervisor that is ready. Closing this before `go` makes it exit with nothing started."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection

    async def go(self, latest: float) -> None:
        """Have the command started, unless the time is past `latest`. The folder's status says what came of it."""
        with suppress(OSError):
            async with asyncio.timeout(_GO_SECONDS):
                await self.exchange(f"{latest}\n".encode(), DONE)

    async def exchange(self, message: bytes, answer: bytes) -> bool:
        """Whether the supervisor gave this answer."""
        loop = asyncio.get_running_loop()
        with suppress(ConnectionError):
            await loop.sock_sendall(self._connection, message)
            return await loop.sock_recv(self._connection, len(answer)) == answer
        return False

    def close(self) -> None:
        self._connection.close()


class Supervisors:
    """All that reaches a supervisor's process. The simulation stands in for it."""

    async def prepare(
        self,
        folder: JobFolder,
        argv: Sequence[str],
        environment: Environment,
        *,
        is_stream: bool = False,
        temporary: bool = False,
    ) -> Standby:
        """Raises SupervisorFailed."""
        env = {os.fsencode(name): os.fsencode(value) for name, value in environment.env.items()}
        command = list(map(os.fsencode, argv))
        order = Order(command, os.fsencode(environment.folder), env, environment.umask, is_stream, temporary)
        ours, theirs = socket.socketpair()
        standby = Standby(ours)
        try:
            ours.setblocking(False)
            try:
                await in_thread(lambda: _launch(folder, environment, theirs))
            except OSError as error:
                raise SupervisorFailed(
                    f"its supervisor could not start: {error.filename or folder.path}: {in_words(error)}"
                ) from error
            if not await standby.exchange(marshal.dumps(tuple(order)), READY):
                raise SupervisorFailed(f"its supervisor could not start; check that {folder.path} can be written")
        except BaseException:
            standby.close()
            raise
        return standby

    def status(self, folder: JobFolder) -> Status:
        return folder.status()


def _launch(folder: JobFolder, environment: Environment, connection: socket.socket) -> None:
    with connection:
        for path in (os.path.dirname(folder.path), folder.path):
            with suppress(FileExistsError):
                os.mkdir(path, 0o700)
        # The watch's own environment file is removed when it ends, and its job may go on printing.
        folder.write(SECRETS, list(environment.hidden.values()))
        install = os.path.dirname(os.path.dirname(watchtui.__file__))
        subprocess.run(
            [sys.executable, "-I", "-S", "-X", "utf8", "-c", _PROGRAM, install, folder.path],
            cwd="/",
            env={"PATH": os.defpath, **os.environ},
            stdin=connection.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            check=False,
        )


def argv_of(run: str | tuple[str, ...]) -> tuple[str, ...]:
    return ("/bin/sh", "-c", run) if isinstance(run, str) else run
