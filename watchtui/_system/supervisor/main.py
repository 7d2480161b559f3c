"""The supervisor: it starts one command when told to, keeps what it prints, and records how it ends.

Its stdin is a socket to whoever launched it. It reads an `Order` there, so that no secret is on its command line, and
answers READY. It then starts the command only if it is sent the latest time at which that may happen, and answers DONE
once the command has started or never will.
"""

import fcntl
import marshal
import os
import select
import signal
import sys
import time
from contextlib import suppress
from typing import NamedTuple, NoReturn

from watchtui._system.process_groups import ProcessGroup
from watchtui._system.supervisor.folder import ENDED, IS_STREAM, LOCK, STARTED, UNWATCHED, Exit, JobFolder
from watchtui._system.supervisor.output_writer import OutputWriter

READY, DONE = b"ready\n", b"done\n"

_LAUNCHER = 0
_PIPE_BYTES = 64 * 1024
_LOCK_SECONDS = 5
# How long the pipe may stay open after the command has exited: enough for a `tee` to finish, while a daemon never will.
_DRAIN_SECONDS = 0.2
_STREAM_CHECK_SECONDS = 0.1
_STREAM_GRACE_SECONDS = 0.5
_STOP_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)


class Order(NamedTuple):
    """What to run. Bytes, since the launcher's locale may not be the supervisor's."""

    argv: list[bytes]
    folder: bytes
    env: dict[bytes, bytes]
    umask: int | None
    is_stream: bool
    # The stream stops, and its files are removed, as soon as the launcher has gone.
    temporary: bool


def main() -> None:
    if os.fork():  # so that the launcher has no child to reap, and none that is killed with it
        os._exit(0)
    os.setsid()
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    folder, order = JobFolder(sys.argv[-1]), Order(*marshal.load(sys.stdin.buffer))
    with open(folder.open(LOCK), "wb") as lock:
        _take(lock.fileno())
        Supervisor(folder, order).run()
        if order.temporary and _launcher_has_gone():
            folder.remove_all()
    if folder.has(UNWATCHED):
        # If the install has been removed this fails, and the next runner does the masking.
        from watchtui._system.supervisor.masking import mask_if_due

        mask_if_due(folder)


def _take(lock: int) -> None:
    """Readers test the lock by taking it for an instant, and an earlier supervisor may be on its way out."""
    give_up = time.monotonic() + _LOCK_SECONDS
    while True:
        try:
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() > give_up:
                raise
            time.sleep(0.01)


class Supervisor:
    """One run of one command."""

    def __init__(self, folder: JobFolder, order: Order) -> None:
        self._folder, self._order = folder, order
        self._told_to_stop = False
        self._signals, signalled = os.pipe()
        os.set_blocking(signalled, False)
        signal.set_wakeup_fd(signalled, warn_on_full_buffer=False)
        for number in (signal.SIGCHLD, *_STOP_SIGNALS):
            signal.signal(number, self._note_signal)

    def run(self) -> None:
        folder = self._folder
        if self._order.is_stream:
            os.close(folder.open(IS_STREAM))
            folder.remove(ENDED)
            folder.remove(STARTED)
        elif folder.has(STARTED):
            return
        folder.reserve(ENDED)
        writer = OutputWriter(folder)
        os.write(_LAUNCHER, READY)
        latest = sys.stdin.buffer.readline()
        # A launcher that has died since no longer holds off a cancel.
        if not latest.endswith(b"\n") or time.time() > float(latest) or _launcher_has_gone():
            return
        output, pid, error = self._start()
        with suppress(OSError):
            os.write(_LAUNCHER, DONE)
        code = None if error else self._follow(output, pid, writer)
        writer.finish()
        with suppress(FileNotFoundError):  # the watch was deleted
            folder.write(ENDED, Exit(code, time.time(), error, writer.lost_output), durable=True)

    def _note_signal(self, number: int, _: object) -> None:
        """A job's supervisor stays, so that `pkill watchtui` or a shutdown doesn't lose the exit status."""
        self._told_to_stop |= number in _STOP_SIGNALS

    def _start(self) -> tuple[int, int, str | None]:
        """The read end of the command's output, its pid, and why it could not be started."""
        (output, to_output), (errors, to_errors) = os.pipe(), os.pipe()
        if not self._order.is_stream:
            _leave_a_reader_behind(output)
        if not (pid := os.fork()):
            self._become_command(to_output, to_errors)
        os.close(to_output)
        os.close(to_errors)
        with open(errors, "rb") as file:
            return output, pid, file.read().decode(errors="replace") or None

    def _become_command(self, output: int, errors: int) -> NoReturn:
        order, program = self._order, os.fsdecode(self._order.argv[0])
        problem = "can't record the start"
        try:
            os.setpgid(0, 0)
            self._folder.write(STARTED, ProcessGroup.own(), durable=not order.is_stream)
            problem = f"can't enter the watch's folder {os.fsdecode(order.folder)}"
            os.chdir(order.folder)
            problem = f"can't run {program}"
            if order.umask is not None:
                os.umask(order.umask)
            for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
                signal.signal(number, signal.SIG_DFL)
            for descriptor, source in enumerate((os.open(os.devnull, os.O_RDONLY), output, output)):
                os.dup2(source, descriptor)
            try:
                os.execvpe(order.argv[0], order.argv, order.env)
            except FileNotFoundError:
                os.write(errors, os.fsencode(f"command not found: {program}"))
        except (OSError, ValueError) as error:
            os.write(errors, os.fsencode(f"{problem}: {str(getattr(error, 'strerror', error)).lower()}"))
        finally:
            os._exit(127)

    def _follow(self, output: int, pid: int, writer: OutputWriter) -> int:
        """Copy the output until the command exits. Returns its exit code."""
        is_stream, is_open = self._order.is_stream, True
        kill_at: float | None = None
        while not (exited := os.waitpid(pid, os.WNOHANG))[0]:
            if is_stream and kill_at is None and self._must_stop():
                kill_at = time.monotonic() + _STREAM_GRACE_SECONDS
                _signal_group(pid, signal.SIGTERM)
            elif kill_at and time.monotonic() > kill_at:
                _signal_group(pid, signal.SIGKILL)
            sources = [self._signals, *([output] if is_open and not (is_stream and writer.is_far_ahead()) else [])]
            sources += [_LAUNCHER] if self._order.temporary and kill_at is None else []
            ready = select.select(sources, [], [], _STREAM_CHECK_SECONDS if is_stream else None)[0]
            if self._signals in ready:
                os.read(self._signals, _PIPE_BYTES)
            if output in ready:
                writer.write(data := os.read(output, _PIPE_BYTES))
                is_open = bool(data)
        if is_stream and kill_at:
            _signal_group(pid, signal.SIGKILL)
        _drain(output, writer)
        if is_stream and not kill_at:  # or each start would leave its children behind
            _signal_group(pid, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(exited[1])
        return code if code >= 0 else 128 - code

    def _must_stop(self) -> bool:
        gone = self._folder.has(UNWATCHED) or not self._folder.has(LOCK)
        return self._told_to_stop or gone or (self._order.temporary and _launcher_has_gone())


def _launcher_has_gone() -> bool:
    """It sends nothing more, so its socket can only be readable by being closed."""
    return bool(select.select([_LAUNCHER], [], [], 0)[0])


def _signal_group(pid: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, number)


def _drain(output: int, writer: OutputWriter) -> None:
    """The last read takes a full pipe at once, so all that the command itself printed is kept."""
    give_up = time.monotonic() + _DRAIN_SECONDS
    while select.select([output], [], [], left := max(give_up - time.monotonic(), 0))[0]:
        data = os.read(output, 16 * _PIPE_BYTES)
        for start in range(0, len(data), _PIPE_BYTES):
            writer.write(data[start : start + _PIPE_BYTES])
        if not data or not left:
            return


def _leave_a_reader_behind(output: int) -> None:
    """Start a shell that discards the output once this process has gone.

    With no reader, SIGPIPE would kill a job whose supervisor was killed, and any daemon that a job has started.
    """
    until_gone, _held_open = os.pipe()
    streams = [(os.POSIX_SPAWN_DUP2, until_gone, 0), (os.POSIX_SPAWN_DUP2, output, 2)]
    argv = ["sh", "-c", "read -r _; exec cat <&2 2>/dev/null"]
    os.posix_spawn("/bin/sh", argv, {"PATH": os.environ["PATH"]}, file_actions=streams)
    os.close(until_gone)
