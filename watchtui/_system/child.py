"""Run a command so that it can neither wait for a person, nor flood us, nor outlive a cancel."""

import asyncio
import contextlib
import errno
import os
import re
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from watchtui._core.reading import MAX_READING_BYTES
from watchtui._system.signals import reset_inherited_signals
from watchtui._system.tether import tethered
from watchtui._system.threads import in_thread

STDERR_BYTES = 64 * 1024
_PIPE_BYTES = 64 * 1024
# How long a pipe may stay open after the command has exited: enough for a `tee` to finish, while a daemon never will.
_DRAIN_SECONDS = 0.2
_REAP_SECONDS = 1.0


@dataclass(frozen=True, slots=True)
class Finished:
    """The exit code and output of a command that has ended."""

    # As a shell gives it: 128 + N after signal N.
    exit_code: int
    stdout: bytes
    # Its last STDERR_BYTES at most.
    stderr: bytes
    # There was more on stdout than the limit, and `stdout` is only the last of it.
    overflowed: bool


async def run(
    argv: Sequence[str],
    *,
    folder: str,
    env: Mapping[str, str],
    umask: int | None = None,
    limit: int = MAX_READING_BYTES,
    stdin: bytes | None = None,
    keep_tail: bool = False,
    tied: bool = False,
    sweep: bool = False,
    on_cancel: Callable[[bytes, bytes], None] | None = None,
) -> Finished:
    """Run `argv` to its end, in a session of its own.

    Its process group is killed on a cancel and, unless `keep_tail` is set, once stdout passes `limit`. Raises OSError
    if it can't start; the error's `filename` is `folder` when that is what is wrong. `on_cancel` is given the stdout
    and stderr so far. Without a `umask`, it has this process's.

    With `tied`, the group is also killed if this process dies. With `sweep`, so is what the command has left in it.
    """
    reset_inherited_signals()
    child = _Child(argv, folder, env, umask, stdin, tied=tied)
    with contextlib.ExitStack() as pipes:
        stdout = pipes.enter_context(contextlib.closing(_Output(limit, None if keep_tail else child.kill)))
        stderr = pipes.enter_context(contextlib.closing(_Output(STDERR_BYTES, None)))
        if sweep:
            pipes.callback(child.kill_group)
        ended = in_thread(lambda: child.run_to_exit(stdout, stderr))
        try:
            exit_code = await asyncio.shield(ended)
        except asyncio.CancelledError:
            child.kill()
            ended.add_done_callback(lambda done: done.exception())
            await asyncio.wait([ended], timeout=_REAP_SECONDS)
            if on_cancel:
                on_cancel(stdout.tail(), stderr.whole_words())
            raise
        if not (stdout.ended.done() and stderr.ended.done()):
            await asyncio.wait([stdout.ended, stderr.ended], timeout=_DRAIN_SECONDS)
        output = stdout.whole_words() if keep_tail else stdout.tail()
        return Finished(exit_code, output, stderr.whole_words(), stdout.overflowed)


class _Output:
    """A pipe, of which the last `limit` bytes are kept."""

    def __init__(self, limit: int, on_overflow: Callable[[], None] | None) -> None:
        self._limit = limit
        self._on_overflow = on_overflow
        self._kept = bytearray()
        self._loop = asyncio.get_running_loop()
        self.overflowed = False
        self.ended: asyncio.Future[None] = self._loop.create_future()
        self._read_end, write_end = os.pipe()
        self.write_end = open(write_end, "wb", buffering=0)  # noqa: SIM115 - a file, because closing one twice is harmless
        os.set_blocking(self._read_end, False)
        self._loop.add_reader(self._read_end, self._collect)

    def _collect(self) -> None:
        try:
            data = os.read(self._read_end, _PIPE_BYTES)
        except BlockingIOError:
            return
        if not data:
            self._loop.remove_reader(self._read_end)
            self.ended.set_result(None)
        self._kept += data
        if len(self._kept) > self._limit:
            del self._kept[: len(self._kept) - self._limit]
            self.overflowed = True
            if self._on_overflow:
                self._on_overflow()

    def tail(self) -> bytes:
        if not self.ended.done():
            self._collect()
        return bytes(self._kept)

    def whole_words(self) -> bytes:
        """The tail, less any word that its cut has split: half a secret could no longer be masked."""
        tail = self.tail()
        return re.sub(rb"^\S+", b"", tail) if self.overflowed else tail

    def close(self) -> None:
        self._loop.remove_reader(self._read_end)
        os.close(self._read_end)
        self.write_end.close()


class _Child:
    """A child process. It is started in a thread, because starting can hang on a dead mount."""

    def __init__(
        self,
        argv: Sequence[str],
        folder: str,
        env: Mapping[str, str],
        umask: int | None,
        stdin: bytes | None,
        *,
        tied: bool,
    ) -> None:
        self._tied = tied
        self._argv, self._folder, self._env, self._umask, self._stdin = argv, folder, env, umask, stdin
        self._process: subprocess.Popen[bytes] | None = None
        self._killed = False

    def run_to_exit(self, stdout: _Output, stderr: _Output) -> int:
        signal.pthread_sigmask(signal.SIG_SETMASK, ())  # the command inherits what this thread blocks
        with stdout.write_end, stderr.write_end:
            try:
                self._process = subprocess.Popen(
                    self._argv,
                    cwd=self._folder,
                    env=self._env,
                    umask=-1 if self._umask is None else self._umask,
                    stdin=subprocess.DEVNULL if self._stdin is None else subprocess.PIPE,
                    stdout=stdout.write_end,
                    stderr=stderr.write_end,
                    start_new_session=True,
                )
            except ValueError:
                raise OSError(errno.EINVAL, "an argument holds a character that no command can be given") from None
        if self._killed:
            self.kill()
        with tethered(self._process.pid) if self._tied else contextlib.nullcontext():
            self._process.communicate(self._stdin)
        code = self._process.returncode
        return code if code >= 0 else 128 - code

    def kill(self) -> None:
        self._killed = True
        if self._process and self._process.returncode is None:
            self.kill_group()

    def kill_group(self) -> None:
        if self._process:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
