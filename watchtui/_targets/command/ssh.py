"""A command on another machine, through the system's ssh and one connection that its polls share."""

import asyncio
import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager

from watchtui._core.kinds.command import CommandSpec, as_shell_text
from watchtui._core.reading import Cause, Reading
from watchtui._core.text.shell_marks import as_typed
from watchtui._system import child
from watchtui._system.concurrency_limits import command_turn, gate
from watchtui._targets.command import scripts
from watchtui._targets.command.local import Launcher, last_line, reading_of, start_failure
from watchtui._targets.failures import Unreadable, unreadable
from watchtui._targets.target import Context
from watchtui._targets.text import as_text

_SSH_FAILED = 255
# These override ~/.ssh/config, where each could change the exit code, the output or ssh's error messages.
_OPTIONS = (
    "-T",
    "-oBatchMode=yes",
    "-oLogLevel=ERROR",
    "-oRemoteCommand=none",
    "-oPermitLocalCommand=no",
    "-oClearAllForwardings=yes",
    # A connection to a machine that has lost power is given up after 15 s.
    "-oServerAliveInterval=5",
    "-oServerAliveCountMax=2",
)
# An older ssh refuses these, so they are given only to one that lists them among its settings.
_NEWER_OPTIONS = {"forkafterauthentication": "no", "sessiontype": "default", "stdinnull": "no"}
# An unused connection ends by itself, which is all that clears it away after a `kill -9`.
_SHARING = ("-oControlMaster=auto", "-oControlPersist=20")
# Not $TMPDIR, which can be too long for the path of a socket.
_SOCKETS = "/tmp"
_CLOSE_SECONDS = 1.0
_CHECK_SECONDS = 3.0
# By default sshd begins to drop connections when 10 have yet to log in, and other people need some of those.
LOGINS_TOGETHER = 4

# ssh has one exit code for all its failures, so they are told apart by its words. The first that is found counts, and
# any other means "down".
_CAUSES = {
    # The user's connection is at MaxSessions. The login that ssh then tries in its place may well be denied.
    "Session open refused by peer": Cause.THROTTLED,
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
    # A jump host or a proxy that can't reach the host says so, and then closes the connection as a busy sshd does.
    "stdio forwarding failed": Cause.DOWN,
    "Connection refused": Cause.DOWN,
    "No route to host": Cause.DOWN,
    "timed out": Cause.DOWN,
    # Dropped before the login, as by MaxStartups: the host is there, and the command was not tried.
    "_exchange_identification": Cause.THROTTLED,
    r"Connection (closed|reset) by \S+ port": Cause.THROTTLED,
}


class SshTarget:
    """A command over ssh."""

    def __init__(self, spec: CommandSpec, host: str, context: Context) -> None:
        self._command = as_shell_text(spec.run)
        self._ok_codes = spec.ok_codes
        self._encoding = context.encoding
        self._connection = SshConnection(host, context)

    async def read(self) -> Reading:
        try:
            finished = await self._connection.run(self._command)
        except Unreadable as error:
            return unreadable(error.failure)
        return reading_of(finished, self._ok_codes, self._encoding)

    def timed_out(self, text: str) -> Reading:
        return self._connection.timed_out(text)

    async def close(self) -> None:
        await self._connection.close()


class SshConnection:
    """Runs commands on one host. It uses the user's master connection while that is alive, and otherwise its own."""

    def __init__(self, host: str, context: Context) -> None:
        self._host = host
        self._context = context
        self._launcher = Launcher(context)
        # What `ssh -G` says of the host.
        self._settings: dict[str, str] = {}
        self._socket_folder: str | None = None
        self._through_users_master = False
        self._interrupted = False
        # False once the host has run a command as it was typed, and not as a script.
        self._has_shell = True

    async def output_of(self, script: str) -> bytes:
        """What a script of ours prints under `sh`, less whatever the login shell's start-up files print."""
        marked = b"LC_ALL=C; export LC_ALL; echo %b\n%b" % (scripts.MARK.strip(), os.fsencode(script))
        finished = await self.run("sh", marked)
        _, mark, output = finished.stdout.partition(scripts.MARK)
        if finished.overflowed or finished.exit_code or not mark:
            words = last_line(as_text(finished.stderr).strip()) or f"exit code {finished.exit_code}"
            raise Unreadable(Cause.DENIED, f"can't run a shell script on {self._host}: {words}")
        return output

    async def run(self, command: str, stdin: bytes | None = None) -> child.Finished:
        """Raises Unreadable if ssh itself fails."""
        if self._interrupted:
            await self.close()  # the connection may be what hung
        self._interrupted = True
        try:
            finished = await self._run(command, stdin)
        except OSError as error:
            raise Unreadable(*start_failure(error, "ssh", self._context.folder)) from None
        self._interrupted = False
        if finished.exit_code != _SSH_FAILED or finished.overflowed:
            return finished
        self._settings = {}  # the user may be about to mend the config
        raise ssh_failure(as_text(finished.stderr).strip())

    def timed_out(self, text: str) -> Reading:
        if self._through_users_master or self._is_connected():
            return self._launcher.killed(f"{text}, so ssh was killed")
        return Reading.failed(Cause.DOWN, f"ssh: {text}")

    async def close(self) -> None:
        """Only our own connection is closed, never the user's."""
        folder, self._socket_folder = self._socket_folder, None
        if folder is None:
            return
        try:
            await self._tell_master("exit", _CLOSE_SECONDS, _socket_option(folder))
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    async def _run(self, command: str, stdin: bytes | None) -> child.Finished:
        self._through_users_master = False
        self._settings = self._settings or await self._read_settings()
        if self._is_connected():
            return await self._send(command, stdin, self._sharing())
        if self._settings.get("controlpath", "none") != "none":
            async with command_turn():
                self._through_users_master = await self._tell_master("check", _CHECK_SECONDS)
        async with self._login_turn():
            finished = await self._send(
                command, stdin, ("-oControlMaster=no",) if self._through_users_master else self._sharing()
            )
            has_proxy = "proxyjump" in self._settings or "proxycommand" in self._settings
            dropped = finished.exit_code == _SSH_FAILED and _cause(as_text(finished.stderr)) is Cause.THROTTLED
            if dropped and has_proxy and not self._through_users_master:
                # Under ControlPersist ssh discards the proxy's stderr, which alone tells a dead host from a busy one.
                return await self._send(command, stdin, ("-oControlPath=none",))
            return finished

    async def _send(self, command: str, stdin: bytes | None, sharing: Sequence[str]) -> child.Finished:
        ssh = _ssh(self._host, self._settings, sharing)
        if script := self._has_shell and scripts.remote_input(command):
            finished = await self._launcher.run((*ssh, scripts.REMOTE_READER), script)
            if (own := scripts.unmarked(finished)) or finished.exit_code == _SSH_FAILED:
                return own or finished
        finished = await self._launcher.run((*ssh, as_typed(command) or command), stdin)
        self._has_shell &= not (script and finished.exit_code == 0)
        return finished

    async def _read_settings(self) -> dict[str, str]:
        return _settings_in(await self._launcher.run(_list_settings(self._host)))

    def _login_turn(self) -> AbstractAsyncContextManager[None]:
        """Aliases of one host share their turns, and so do the hosts behind one jump host."""
        settings = self._settings
        server = settings.get("proxyjump") or (settings.get("hostname", self._host), settings.get("port"))

        async def logging_in() -> bool:
            return not (self._through_users_master or self._is_connected())

        return gate(("ssh", server), LOGINS_TOGETHER).turn(logging_in)

    def _is_connected(self) -> bool:
        """ssh makes the socket once it has logged in, and removes it when the connection ends."""
        return self._socket_folder is not None and os.path.exists(f"{self._socket_folder}/socket")

    def _sharing(self) -> tuple[str, ...]:
        if not (self._socket_folder and os.path.isdir(self._socket_folder)):
            try:
                self._socket_folder = tempfile.mkdtemp(prefix="watchtui-ssh-", dir=_SOCKETS)
            except OSError:
                return ("-oControlPath=none",)  # slower, but the poll is still made
        return (*_SHARING, _socket_option(self._socket_folder))

    async def _tell_master(self, order: str, seconds: float, *options: str) -> bool:
        """Send a control command to the master connection. Returns whether it answered."""
        argv = ("ssh", *options, "-O", order, "--", self._host)
        with contextlib.suppress(OSError):
            async with asyncio.timeout(seconds):
                return (await child.run(argv, folder=self._context.folder, env=self._context.env)).exit_code == 0
        return False


async def unshared_ssh(host: str, run: str | tuple[str, ...], folder: str, env: Mapping[str, str]) -> tuple[str, ...]:
    """The argv for a command that runs for long. It uses the user's master connection, and opens none."""
    settings = {}
    with contextlib.suppress(OSError):  # starting the command itself then says what is wrong
        settings = _settings_in(await child.run(_list_settings(host), folder=folder, env=env))
    return (*_ssh(host, settings, ["-oControlMaster=no"]), as_shell_text(run))


def _ssh(host: str, settings: Mapping[str, str], options: Sequence[str]) -> tuple[str, ...]:
    newer = (f"-o{name}={value}" for name, value in _NEWER_OPTIONS.items() if name in settings)
    return ("ssh", *_OPTIONS, *newer, *options, "--", host)


def _list_settings(host: str) -> tuple[str, ...]:
    """The command is not run. Without one, ssh lists nothing if the config has ForkAfterAuthentication."""
    return (*_ssh(host, {}, ["-G"]), "true")


def _settings_in(listed: child.Finished) -> dict[str, str]:
    lines = (line.partition(" ") for line in as_text(listed.stdout).splitlines())
    return {name: value for name, _, value in lines}


def _cause(stderr: str) -> Cause:
    return next((cause for words, cause in _CAUSES.items() if re.search(words, stderr)), Cause.DOWN)


def ssh_failure(stderr: str) -> Unreadable:
    cause = _cause(stderr)
    words = last_line(stderr).removeprefix("ssh: ") or "the connection was lost"
    if cause is Cause.THROTTLED:
        words = f"the server turned the connection away, as a busy sshd does (MaxStartups, MaxSessions): {words}"
    return Unreadable(cause, f"ssh: {words}")


def _socket_option(folder: str) -> str:
    return f"-oControlPath={folder}/socket"
