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
from watchtui._system.supervisor.folder import (
    ENDED,
    IS_STREAM,
    LOCK,
    RELEASED,
    REMOTE,
    STARTED,
    UNWATCHED,
    Exit,
    JobFolder,
)
from watchtui._system.supervisor.output_writer import OutputWriter

READY, DONE = b"ready\n", b"done\n"

_LAUNCHER = 0
_PIPE_BYTES = 64 * 1024
_LOCK_SECONDS = 5
# How long the pipe may stay open after the command has exited: enough for a `tee` to finish, while a daemon never will.
_DRAIN_SECONDS = 0.2
_STREAM_CHECK_SECONDS = 0.1
_STREAM_GRACE_SECONDS = 0.5
_TIED_GRACE_SECONDS = 2
_STOP_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)


class Order(NamedTuple):
    """What to run. Bytes, since the launcher's locale may not be the supervisor's."""

    job_folder: bytes
    argv: list[bytes]
    folder: bytes
    env: dict[bytes, bytes]
    umask: int | None
    is_stream: bool
    # The stream stops, and its files are removed, as soon as the launcher has gone.
    temporary: bool
    # Its stdin is a pipe that stays open, since some servers exit at the end of theirs.
    is_server: bool
    # The descriptor of a pipe. When that becomes readable, all of the job is ended and its files are removed.
    lifeline: int | None
    # The command that starts a shell on another host, if `argv` is to run there.
    ssh: list[bytes] | None


def main() -> None:
    if os.fork():  # so that the launcher has no child to reap, and none that is killed with it
        os._exit(0)
    os.setsid()
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    order = Order(*marshal.load(sys.stdin.buffer))
    folder = JobFolder(os.fsdecode(order.job_folder))
    with open(folder.open(LOCK), "wb") as lock:
        _take(lock.fileno())
        supervisor = Supervisor(folder, order)
        supervisor.run()
        if order.temporary and _launcher_has_gone():
            folder.remove_all()
    if folder.has(UNWATCHED):
        # If the install has been removed this fails, and the next runner does the masking.
        from watchtui._system.supervisor.masking import mask_if_due

        mask_if_due(folder)
    supervisor.leave()
    os._exit(0)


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
        self._group: ProcessGroup | None = None
        # None unless the job is still tied.
        self._lifeline = order.lifeline
        if order.lifeline is not None:
            # Its number in the launcher may be too high for `select`. The copy is not inherited.
            self._lifeline = os.dup(order.lifeline)
            os.close(order.lifeline)
        self._to_reader: int | None = None
        self._output = -1
        self._signals, signalled = os.pipe()
        os.set_blocking(signalled, False)
        signal.set_wakeup_fd(signalled, warn_on_full_buffer=False)
        for number in (signal.SIGCHLD, *_STOP_SIGNALS):
            signal.signal(number, self._note_signal)

    def run(self) -> None:
        folder = self._folder
        if self._order.is_stream:
            folder.mark(IS_STREAM)
            folder.remove(ENDED)
            folder.remove(STARTED)
        elif folder.has(STARTED) and not (self._order.ssh and folder.has(REMOTE) and not folder.has(ENDED)):
            return
        folder.reserve(ENDED)
        writer = OutputWriter(folder)
        os.write(_LAUNCHER, READY)
        latest = sys.stdin.buffer.readline()
        # A launcher that has died since no longer holds off a cancel.
        if not latest.endswith(b"\n") or time.time() > float(latest) or _launcher_has_gone():
            return
        end = self._run_there(self._order.ssh, writer) if self._order.ssh else self._run_here(writer)
        writer.finish()
        if end:
            end = end._replace(at=time.time(), lost_output=end.lost_output or writer.lost_output)
            with suppress(FileNotFoundError):  # the watch was deleted
                folder.write(ENDED, end, durable=True)
        folder.remove(REMOTE)

    def _run_here(self, writer: OutputWriter) -> Exit:
        output, pid, error = self._start()
        _say_done()
        return Exit(None if error else self._follow(output, pid, writer), 0, error)

    def _run_there(self, ssh: list[bytes], writer: OutputWriter) -> Exit | None:
        """If an earlier supervisor has started the job, this one only follows it."""
        self._folder.write(STARTED, ProcessGroup.own(), durable=True)
        _say_done()
        from watchtui._system.supervisor.remote import RemoteJob

        job = RemoteJob(self._folder, writer, self._order.folder, self._order.env, ssh, self._is_cut)
        return job.follow() if self._folder.has(REMOTE) else job.start(list(map(os.fsdecode, self._order.argv)))

    def leave(self) -> None:
        """What a tied job has left running is ended with the lifeline too, so the supervisor stays for that."""
        if self._lifeline is not None and self._group and self._group.is_alive():
            sources = [self._lifeline, self._output]
            while self._lifeline not in select.select(sources, [], [])[0]:
                if not os.read(self._output, _PIPE_BYTES):  # it is discarded, or a full pipe would block them
                    sources.remove(self._output)
        if self._is_cut():
            self._end_group()
            self._folder.remove_all()
            with suppress(OSError):  # the last one to go succeeds
                os.rmdir(os.path.dirname(self._folder.path))
        self._tell_reader("")

    def _is_cut(self) -> bool:
        return self._lifeline is not None and _is_readable(self._lifeline) and not self._folder.has(RELEASED)

    def _end_group(self) -> None:
        if self._group:
            self._group.end(_TIED_GRACE_SECONDS)

    def _tell_reader(self, group: object) -> None:
        """Say which process group the shell of `_leave_a_reader_behind` is to kill if this process is killed."""
        if self._to_reader is not None and self._order.lifeline is not None:
            with suppress(OSError):
                os.write(self._to_reader, f"{group}\n".encode())

    def _note_signal(self, number: int, _: object) -> None:
        """A job's supervisor stays, so that `pkill watchtui` or a shutdown doesn't lose the exit status."""
        self._told_to_stop |= number in _STOP_SIGNALS

    def _start(self) -> tuple[int, int, str | None]:
        """The read end of the command's output, its pid, and why it could not be started."""
        (output, to_output), (errors, to_errors) = os.pipe(), os.pipe()
        stdin, to_stdin = os.pipe() if self._order.is_server else (os.open(os.devnull, os.O_RDONLY), None)
        if not self._order.is_stream:
            self._to_reader = _leave_a_reader_behind(output, to_stdin, self._folder)
        if not (pid := os.fork()):
            self._become_command(stdin, to_output, to_errors)
        self._tell_reader(pid)
        for descriptor in (stdin, to_output, to_errors):
            os.close(descriptor)
        with open(errors, "rb") as file:
            error = file.read().decode(errors="replace") or None
        self._group, self._output = ProcessGroup.led_by(pid), output
        return output, pid, error

    def _become_command(self, stdin: int, output: int, errors: int) -> NoReturn:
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
            for descriptor, source in enumerate((stdin, output, output)):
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
            sources += [] if self._lifeline is None else [self._lifeline]
            ready = select.select(sources, [], [], _STREAM_CHECK_SECONDS if is_stream else None)[0]
            if self._lifeline in ready and self._is_cut():
                self._end_group()
            elif self._lifeline in ready:
                self._lifeline = None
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


def _say_done() -> None:
    with suppress(OSError):
        os.write(_LAUNCHER, DONE)


def _launcher_has_gone() -> bool:
    """It sends nothing more, so its socket can only be readable by being closed."""
    return _is_readable(_LAUNCHER)


def _is_readable(descriptor: int) -> bool:
    return bool(select.select([descriptor], [], [], 0)[0])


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


def _leave_a_reader_behind(output: int, to_stdin: int | None, folder: JobFolder) -> int:
    """Start a shell that discards the output once this process has gone. Returns the pipe by which it can tell.

    With no reader, SIGPIPE would kill a job whose supervisor was killed, and any daemon that a job has started. It also
    holds a server's stdin open, and kills the process group that was last named on the pipe, unless that is released.
    """
    until_gone, held_open = os.pipe()
    streams = [(os.POSIX_SPAWN_DUP2, until_gone, 0), (os.POSIX_SPAWN_DUP2, output, 2)]
    streams += [] if to_stdin is None else [(os.POSIX_SPAWN_DUP2, to_stdin, 3)]
    script = (
        'while read -r line; do group=$line; done; [ -z "$group" ] || [ -e "$released" ] || kill -s KILL -- "-$group"; '
        "exec cat <&2 2>/dev/null"
    )
    env = {"PATH": os.environ["PATH"], "released": folder.file(RELEASED)}
    os.posix_spawn("/bin/sh", ["sh", "-c", script], env, file_actions=streams)
    os.close(until_gone)
    return held_open
