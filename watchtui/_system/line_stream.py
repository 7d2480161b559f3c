"""Reading the lines of a command that runs without end, and that must not outlive this process."""

import asyncio
import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence

from watchtui._system.signals import reset_inherited_signals
from watchtui._system.threads import in_thread

_PIPE_BYTES = 64 * 1024
LONGEST_LINE = 4096
# Between two reads of a pipe, so that a flood of output costs little.
_PAUSE_SECONDS = 0.01
# It is told a process group, and kills it when its stdin closes. The kernel closes that however this process ends.
_GUARD = ("/bin/sh", "-c", 'read group && { read _; kill -s KILL -- "-$group"; }')

OnLines = Callable[[list[str]], None]


async def follow_lines(
    argv: Sequence[str],
    *,
    folder: str,
    env: Mapping[str, str],
    umask: int | None,
    on_stdout: OnLines,
    on_stderr: OnLines,
    longest_line: int = LONGEST_LINE,
) -> None:
    """Run `argv` without a terminal or stdin, until its stdout closes, which it does at once if `argv` can't start.

    Its process group is killed afterwards, also on a cancel, which does not wait for that. Raises OSError or
    RuntimeError if there is no descriptor or thread left.
    """
    reset_inherited_signals()
    finished = threading.Event()

    def run() -> None:
        """In a thread, because starting can hang on a dead mount."""
        signal.pthread_sigmask(signal.SIG_SETMASK, ())  # the command inherits what this thread blocks
        with contextlib.suppress(OSError, ValueError), contextlib.ExitStack() as cleanup:
            with stdout.write_end, stderr.write_end:
                guard = cleanup.enter_context(_start_guard())
                command = subprocess.Popen(
                    argv,
                    cwd=folder,
                    env=env,
                    umask=-1 if umask is None else umask,
                    stdin=subprocess.DEVNULL,
                    stdout=stdout.write_end,
                    stderr=stderr.write_end,
                    start_new_session=True,
                )
            cleanup.callback(_end, command, guard)
            assert guard.stdin
            guard.stdin.write(b"%d\n" % command.pid)
            finished.wait()

    with (
        contextlib.closing(_Lines(on_stdout, longest_line)) as stdout,
        contextlib.closing(_Lines(on_stderr, LONGEST_LINE)) as stderr,
    ):
        in_thread(run)
        try:
            await stdout.ended.wait()
        finally:
            finished.set()


def _start_guard() -> "subprocess.Popen[bytes]":
    null = subprocess.DEVNULL
    return subprocess.Popen(
        _GUARD, bufsize=0, cwd="/", env={}, stdin=subprocess.PIPE, stdout=null, stderr=null, start_new_session=True
    )


def _end(command: "subprocess.Popen[bytes]", guard: "subprocess.Popen[bytes]") -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(command.pid, signal.SIGKILL)
    guard.kill()
    command.wait()  # last, because until it is reaped no other process can be given its number


class _Lines:
    """A pipe whose lines are passed on and not kept. Of a very long line, only the end is passed on."""

    def __init__(self, on_lines: OnLines, longest: int) -> None:
        self._on_lines = on_lines
        self._longest = longest
        self._unfinished = b""
        self._loop = asyncio.get_running_loop()
        self._pause: asyncio.TimerHandle | None = None
        self.ended = asyncio.Event()
        self._read_end, write_end = os.pipe()
        self.write_end = open(write_end, "wb", buffering=0)  # noqa: SIM115 - a file, because closing one twice is harmless
        os.set_blocking(self._read_end, False)
        self._listen()

    def _listen(self) -> None:
        self._loop.add_reader(self._read_end, self._read)

    def _read(self) -> None:
        try:
            data = os.read(self._read_end, _PIPE_BYTES)
        except BlockingIOError:
            return
        self._loop.remove_reader(self._read_end)
        if not data:
            self.ended.set()
            return
        self._pause = self._loop.call_later(_PAUSE_SECONDS, self._listen)
        *lines, unfinished = (self._unfinished + data).split(b"\n")
        self._unfinished = unfinished[-self._longest :]
        if lines:
            self._on_lines([line[-self._longest :].decode(errors="replace") for line in dict.fromkeys(lines)])

    def close(self) -> None:
        if self._pause:
            self._pause.cancel()
        self._loop.remove_reader(self._read_end)
        os.close(self._read_end)
        self.write_end.close()
