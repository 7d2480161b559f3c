"""Supervising a job on another host. To all others it looks like any job, since lost connections are mended here."""

import os
import re
import select
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress

from watchtui._system.supervisor import remote_scripts
from watchtui._system.supervisor.folder import KILLED, LOCK, OFFLINE, REMOTE, REMOTE_OFFSET, Exit, JobFolder
from watchtui._system.supervisor.output_writer import OutputWriter

_PIPE_BYTES = 64 * 1024
_CHECK_SECONDS = 0.2
# The other side says something twice a second, so this much silence is a login or a connection that hangs.
_SILENT_SECONDS = 45
_REMOVE_SECONDS = 5
# For how long a first login is tried again, when a busy sshd turns it away.
_BUSY_SECONDS = 30
_BUSY = re.compile(r"_exchange_identification|Connection (closed|reset) by \S+ port|Session open refused")
# The longest pause between two logins. Those that are denied are rare, or they could get the account locked.
_PAUSE_SECONDS, _DENIED_PAUSE_SECONDS = 10, 120
# For how long a host that can't be reached is tried: while the job's folder is there, and once it has been removed.
_OFFLINE_SECONDS, _ABANDONED_SECONDS = 24 * 3600, 120


class _Disconnected(Exception):
    """The connection has ended, or was never made. The text is what ssh said."""


class _KillWanted(Exception):
    """The job is to be ended, and the present connection wasn't told so."""


class RemoteJob:
    """Starts a job at most once, copies its output, and comes back for the rest whenever the connection is lost."""

    def __init__(
        self,
        folder: JobFolder,
        writer: OutputWriter,
        cwd: bytes,
        env: dict[bytes, bytes],
        ssh: list[bytes],
        is_cut: Callable[[], bool],
    ) -> None:
        """`ssh` starts a shell there that reads its stdin. `is_cut` says whether the job's lifeline has been cut."""
        self._folder, self._writer, self._is_cut = folder, writer, is_cut
        self._cwd, self._env, self._ssh = cwd, env, ssh
        self._path: str | None = folder.read(REMOTE)
        self._offset: int = folder.read(REMOTE_OFFSET) or 0
        self._killing = False
        self._heard_at = time.monotonic()

    def start(self, argv: list[str]) -> Exit | None:
        """Run it to its end. None if its outcome is unknown."""
        give_up = time.monotonic() + _BUSY_SECONDS
        while self._path is None:
            try:
                with self._connected() as shell:
                    shell.send(remote_scripts.prepare(f"watchtui-job-{os.urandom(12).hex()}", argv))
                    answer, rest = shell.answer()
                    if answer != "prepared":
                        return Exit(None, time.time(), rest)
                    self._check()
                    self._folder.write(REMOTE, rest, durable=True)
                    self._path = rest
                    shell.send(remote_scripts.start())
                    return self._copy(shell)
            except (_Disconnected, _KillWanted, OSError) as error:
                if self._path is None and not (_BUSY.search(str(error)) and time.monotonic() < give_up):
                    return Exit(None, time.time(), _in_words(error))
                time.sleep(os.urandom(1)[0] / 256)  # so that a fleet's logins don't come together again
        return self.follow()

    def follow(self) -> Exit | None:
        """Follow a job that has been started to its end. None if its outcome is unknown."""
        assert self._path
        while True:
            try:
                with self._connected() as shell:
                    shell.send(remote_scripts.follow(self._path, self._offset, kill=self._killing))
                    return self._copy(shell)
            except _KillWanted:
                continue
            except (_Disconnected, OSError) as error:
                words = _in_words(error)
            offline = time.monotonic() - self._heard_at
            if offline > (_OFFLINE_SECONDS if self._folder.has(LOCK) else _ABANDONED_SECONDS):
                return None
            with suppress(OSError):
                self._folder.write(OFFLINE, words)
            longest = _DENIED_PAUSE_SECONDS if "Permission denied" in words else _PAUSE_SECONDS
            with suppress(_KillWanted):
                for _ in range(1 + int(min(offline / 2, longest) / _CHECK_SECONDS)):
                    time.sleep(_CHECK_SECONDS)
                    self._check()

    def _connected(self) -> "closing[_Shell]":
        cwd, pipe = self._cwd if os.path.isdir(self._cwd) else b"/", subprocess.PIPE
        process = subprocess.Popen(
            self._ssh, cwd=cwd, env=self._env, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        )
        return closing(_Shell(process, self._check))

    def _copy(self, shell: "_Shell") -> Exit | None:
        answer, rest = shell.answer()
        self._folder.remove(OFFLINE)
        while answer != "end":
            self._heard_at = time.monotonic()
            if answer == "data":
                for data in shell.data(int(rest)):
                    self._writer.write(data)
                    self._offset, self._heard_at = self._offset + len(data), time.monotonic()
                with suppress(OSError):
                    self._folder.write(REMOTE_OFFSET, self._offset)
            answer, rest = shell.answer()
        shell.finish(remote_scripts.REMOVE)
        result, _, incomplete = rest.partition(" ")
        if result == "never":
            return Exit(None, time.time(), "ssh: the connection was lost just before the job could start")
        return Exit(int(result), time.time(), None, bool(incomplete)) if result.isdecimal() else None

    def _check(self) -> None:
        if not self._killing and (self._folder.has(KILLED) or self._is_cut()):
            self._killing = True
            raise _KillWanted("it was ended before it had started")


def _in_words(error: Exception) -> str:
    if isinstance(error, OSError):
        return f"{os.fsdecode(error.filename or 'ssh')}: {str(error.strerror).lower()}"
    if isinstance(error, _KillWanted):
        return str(error)
    return "ssh: " + (str(error).rpartition("\n")[2].removeprefix("ssh: ") or "the connection was lost")


class _Shell:
    """One connection. While it waits it calls `check`, which may raise."""

    def __init__(self, process: "subprocess.Popen[bytes]", check: Callable[[], None]) -> None:
        assert process.stdin and process.stdout and process.stderr
        self._process, self._check = process, check
        self._stdin, self._stdout, self._stderr = (
            each.fileno() for each in (process.stdin, process.stdout, process.stderr)
        )
        os.set_blocking(self._stdin, False)
        self._sources = [self._stdout, self._stderr]
        self._unsent = self._unread = self._said = b""

    def send(self, script: str) -> None:
        self._unsent += os.fsencode(script)

    def answer(self) -> tuple[str, str]:
        """Its first word, and the rest. Other lines are what the login shell's start-up files print."""
        while True:
            while b"\n" not in self._unread:
                self._receive()
            line, _, self._unread = self._unread.partition(b"\n")
            tag, word, rest, *_ = [*os.fsdecode(line).split(" ", 2), "", ""]
            if tag == remote_scripts.TAG:
                return word, rest

    def data(self, size: int) -> Iterator[bytes]:
        while size:
            if not self._unread:
                self._receive()
            data, self._unread = self._unread[:size], self._unread[size:]
            size -= len(data)
            yield data

    def finish(self, script: str) -> None:
        with suppress(OSError, subprocess.TimeoutExpired):
            os.write(self._stdin, os.fsencode(script))
            self._process.wait(_REMOVE_SECONDS)

    def close(self) -> None:
        with self._process:
            self._process.kill()

    def _receive(self) -> None:
        give_up = time.monotonic() + _SILENT_SECONDS
        while self._stdout in self._sources:
            self._check()
            if time.monotonic() > give_up:
                raise _Disconnected(f"no answer in {_SILENT_SECONDS}s")
            readable, writable, _ = select.select(self._sources, [self._stdin] * bool(self._unsent), [], _CHECK_SECONDS)
            if writable:
                try:
                    self._unsent = self._unsent[os.write(self._stdin, self._unsent) :]
                except BrokenPipeError:
                    self._unsent = b""
            if self._stderr in readable:
                self._said = (self._said + self._read(self._stderr))[-_PIPE_BYTES:]
            if self._stdout in readable and (data := self._read(self._stdout)):
                self._unread += data
                return
        if self._stderr in self._sources and select.select([self._stderr], [], [], _CHECK_SECONDS)[0]:
            self._said += self._read(self._stderr)
        raise _Disconnected(self._said.decode(errors="replace").strip())

    def _read(self, descriptor: int) -> bytes:
        if not (data := os.read(descriptor, _PIPE_BYTES)):
            self._sources.remove(descriptor)
        return data
