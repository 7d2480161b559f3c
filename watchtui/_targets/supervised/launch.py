"""Launching a supervisor, and telling it to start its command. `_system/supervisor/main.py` has the other side."""

import asyncio
import marshal
import os
import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress

import watchtui
from watchtui._core.errors import WatchtuiError
from watchtui._core.kinds.exec import ExecSpec
from watchtui._core.kinds.serve import ServeSpec
from watchtui._core.text.shell_syntax import ShellSyntaxError
from watchtui._core.text.strict_shell import strict_job
from watchtui._home.environment import Environment
from watchtui._system.supervisor.folder import SECRETS, JobFolder, RunStatus
from watchtui._system.supervisor.main import DONE, READY, Order
from watchtui._system.threads import in_thread
from watchtui._targets.failures import in_words
from watchtui._targets.supervised import job_control
from watchtui._targets.supervised.lifeline import Lifeline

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

    def __init__(self, lifeline: Lifeline | None = None) -> None:
        """With a `lifeline`, which also gives the folders, no job or stream outlives this process."""
        self._lifeline = lifeline
        self._spare: asyncio.Future[socket.socket] | None = None
        self._launching: set[asyncio.Future[socket.socket]] = set()

    async def prepare_job(self, folder: JobFolder, spec: ExecSpec | ServeSpec, environment: Environment) -> Standby:
        """Raises SupervisorFailed."""
        argv, ssh = _job_argv(spec.run), None
        if isinstance(spec, ExecSpec) and spec.ssh:
            from watchtui._targets.command.ssh import unshared_ssh

            ssh = await unshared_ssh(spec.ssh, "exec sh", environment.folder, environment.env)
        return await self.prepare(folder, argv, environment, is_server=isinstance(spec, ServeSpec), ssh=ssh)

    async def prepare(
        self,
        folder: JobFolder,
        argv: Sequence[str],
        environment: Environment,
        *,
        is_stream: bool = False,
        temporary: bool = False,
        is_server: bool = False,
        ssh: Sequence[str] | None = None,
    ) -> Standby:
        """Raises SupervisorFailed."""
        order = Order(
            job_folder=os.fsencode(folder.path),
            argv=list(map(os.fsencode, argv)),
            folder=os.fsencode(environment.folder),
            env={os.fsencode(name): os.fsencode(value) for name, value in environment.env.items()},
            umask=environment.umask,
            is_stream=is_stream,
            temporary=temporary,
            is_server=is_server,
            lifeline=self._lifeline.descriptor if self._lifeline else None,
            ssh=list(map(os.fsencode, ssh)) if ssh else None,
        )
        try:
            await in_thread(lambda: _make_folder(folder, environment))
            while True:
                spare, self._spare = self._spare, None
                with ExitStack() as unless_ready:
                    standby = unless_ready.enter_context(closing(Standby(await _taken(spare or self._launch()))))
                    if await standby.exchange(marshal.dumps(tuple(order)), READY):
                        unless_ready.pop_all()
                        return standby
                if not spare:  # one that has stood by may have been killed since
                    raise SupervisorFailed(f"its supervisor could not start; check that {folder.path} can be written")
        except OSError as error:
            problem = f"{error.filename or folder.path}: {in_words(error)}"
            raise SupervisorFailed(f"its supervisor could not start: {problem}") from error

    def keep_spare(self) -> None:
        """Launch a supervisor before its command is known, so that the next `prepare` need not wait for Python."""
        self._spare = self._spare or self._launch()

    def drop_spare(self) -> None:
        """Call it when no job is left to start."""
        if self._spare:
            self._spare.add_done_callback(_hang_up)
        self._spare = None

    async def close(self) -> None:
        """A supervisor that is being launched is a child of this process until it has detached itself."""
        self.drop_spare()
        if self._launching:
            await asyncio.wait(self._launching, timeout=_GO_SECONDS)

    def status(self, folder: JobFolder) -> RunStatus:
        return folder.status()

    async def ended(self, folder: JobFolder) -> RunStatus:
        return await job_control.ended(folder)

    async def end(self, folder: JobFolder) -> bool:
        return await job_control.end_job(folder)

    def _launch(self) -> "asyncio.Future[socket.socket]":
        inherited = (self._lifeline.descriptor,) if self._lifeline else ()
        self._launching.add(launched := in_thread(lambda: _launch(inherited)))
        launched.add_done_callback(self._launching.discard)
        return launched


async def _taken(launched: "asyncio.Future[socket.socket]") -> socket.socket:
    try:
        return await asyncio.shield(launched)
    except asyncio.CancelledError:
        launched.add_done_callback(_hang_up)
        raise


def _hang_up(launched: "asyncio.Future[socket.socket]") -> None:
    if not launched.exception():
        launched.result().close()


def _make_folder(folder: JobFolder, environment: Environment) -> None:
    for path in (os.path.dirname(folder.path), folder.path):
        with suppress(FileExistsError):
            os.mkdir(path, 0o700)
    # The watch's own environment file is removed when it ends, and its job may go on printing.
    folder.write(SECRETS, environment.secrets)


def _launch(inherited: Sequence[int]) -> socket.socket:
    """The connection to a supervisor that waits for its order."""
    ours, theirs = socket.socketpair()
    with theirs, ExitStack() as on_error:
        on_error.enter_context(ours).setblocking(False)
        install = os.path.dirname(os.path.dirname(watchtui.__file__))
        subprocess.run(
            [sys.executable, "-I", "-S", "-X", "utf8", "-c", _PROGRAM, install],
            cwd="/",
            env={"PATH": os.defpath, **os.environ},
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=inherited,
            start_new_session=True,
            check=False,
        )
        on_error.pop_all()
    return ours


def _job_argv(run: str | tuple[str, ...]) -> tuple[str, ...]:
    try:
        return ("/bin/sh", "-ec", strict_job(run)) if isinstance(run, str) else run
    except ShellSyntaxError as error:  # it was admitted with other values in its variables
        raise SupervisorFailed(f"its shell text can't be understood: {error}") from None


def argv_of(run: str | tuple[str, ...]) -> tuple[str, ...]:
    return ("/bin/sh", "-c", run) if isinstance(run, str) else run
