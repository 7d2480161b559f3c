"""The runner lock: an OS file lock, which dies with its holder."""

import fcntl
import os
import time
from contextlib import suppress
from typing import NamedTuple

from watchtui._home.install import THIS_INSTALL
from watchtui._home.paths import Home, private
from watchtui._system.pids import pid_exists

# The file holds the pid and the role, and then room for a note, allocated early so that a full disk can be reported.
_NAME_BYTES, _NOTE_BYTES = 32, 992
# Either of these may end the name.
_LEAVING, _STOPPED = b" leaving", b" stopped"
# After the note come a line of earlier holders' pids and a line about the install. A mark after the role says so: a
# runner of generation 3 would take the lock from a holder that lacks it.
_EXTRA_MARK, _MAX_BYTES = b"+", 16 * 1024


class Holder(NamedTuple):
    """The process that holds the runner lock, as the lock file describes it."""

    pid: int
    dashboard: bool
    # The problem that is holding it up, if any.
    trouble: str = ""
    # It was asked to stop, and takes on nothing new.
    leaving: bool = False
    # Its `Install` in JSON.
    install: bytes = b""


class RunnerLock:
    """This process's handle on the lock that allows one runner at a time."""

    def __init__(self, home: Home, *, dashboard: bool = False) -> None:
        self._home = home
        self._role = b"dashboard" if dashboard else b"runner"
        self._descriptor: int | None = None
        # Earlier holders that were alive when the lock was taken. They may be letting actions finish.
        self.predecessors: list[int] = []

    def acquire(self) -> bool:
        """Take the lock if it is free. A process that is only checking it can make this fail, so callers retry."""
        self._home.make_state_folder()
        return self.adopt(private(self._home.lock, os.O_RDWR | os.O_CREAT))

    def acquire_in_new_file(self) -> None:
        """Put a locked file in the place of the one that another process holds."""
        new = self._home.lock + ".new"
        with suppress(FileNotFoundError):
            os.unlink(new)
        with open(self._home.lock, "rb") as old, open(new, "xb", opener=private) as copy:
            copy.write(old.read())
        self.adopt(private(new, os.O_RDWR))
        os.replace(new, self._home.lock)

    def adopt(self, descriptor: int, *, passed_on: bool = False) -> bool:
        """Take the lock through this descriptor, which a parent may have locked and `passed_on`."""
        import json

        try:
            os.set_inheritable(descriptor, False)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self.predecessors = _living_holders(os.pread(descriptor, _MAX_BYTES, 0), with_last=not passed_on)
            name = b"%-12d%-20s" % (os.getpid(), self._role + b" " + _EXTRA_MARK)
            more = f"{self._predecessor_line()}\n{json.dumps(THIS_INSTALL)}\n"
            os.pwrite(descriptor, name + b" " * _NOTE_BYTES + more.encode(), 0)
        except OSError as error:
            os.close(descriptor)
            if isinstance(error, BlockingIOError):
                return False
            raise
        self._descriptor = descriptor
        return True

    def forget_predecessors(self) -> None:
        """Once they have no action running, the next holder need not wait for them."""
        self._write(b" " * len(self._predecessor_line()), _NAME_BYTES + _NOTE_BYTES)
        self.predecessors = []

    def _predecessor_line(self) -> str:
        return " ".join(map(str, self.predecessors))

    def pass_on(self) -> int:
        """The descriptor, still locked, for a child to adopt. The caller closes it."""
        assert self._descriptor is not None
        descriptor, self._descriptor = self._descriptor, None
        return descriptor

    def note(self, problem: str) -> None:
        """Publish a problem in the lock file, which works even when the database is not writable."""
        self._write(problem.encode(errors="replace")[:_NOTE_BYTES].ljust(_NOTE_BYTES), _NAME_BYTES)

    def mark_leaving(self) -> None:
        """Publish that this runner is stopping, so that whoever adds work meanwhile starts another."""
        self._write(_LEAVING, _NAME_BYTES - len(_LEAVING))

    def _write(self, data: bytes, offset: int) -> None:
        if self._descriptor is not None:
            with suppress(OSError):
                os.pwrite(self._descriptor, data, offset)

    def release(self) -> None:
        if self._descriptor is not None:
            # A child that has forked but not yet started its program shares the descriptor, so closing isn't enough.
            fcntl.flock(self._descriptor, fcntl.LOCK_UN)
            os.close(self._descriptor)
            self._descriptor = None

    @property
    def held(self) -> bool:
        """False too once the lock's file has been deleted or moved: another runner could then lock a new one."""
        if self._descriptor is None:
            return False
        try:
            return os.path.samestat(os.fstat(self._descriptor), os.stat(self._home.lock))
        except OSError as error:
            return not isinstance(error, FileNotFoundError)


def _living_holders(written: bytes, *, with_last: bool) -> list[int]:
    last = written[:_NAME_BYTES].split()[:1] if with_last else []
    words = last + written[_NAME_BYTES + _NOTE_BYTES :].partition(b"\n")[0].split()
    return [pid for pid in {int(word) for word in words if word.isdigit()} - {os.getpid()} if pid_exists(pid)]


def runner_pid(home: Home) -> int | None:
    return holder.pid if (holder := lock_holder(home)) else None


def has_active_runner(home: Home) -> bool:
    """Whether a runner holds the lock and is not stopping."""
    return bool((holder := lock_holder(home)) and not holder.leaving)


def mark_stopped(home: Home) -> None:
    """Keep a runner that has died from coming back. Does nothing if the lock is held; its next holder undoes it."""
    with suppress(FileNotFoundError, NotADirectoryError, BlockingIOError), open(home.lock, "r+b") as file:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        os.pwrite(file.fileno(), _STOPPED, _NAME_BYTES - len(_STOPPED))


def was_stopped(home: Home) -> bool:
    with suppress(OSError), open(home.lock, "rb") as file:
        return file.read(_NAME_BYTES).endswith(_STOPPED)
    return False


def lock_holder(home: Home) -> Holder | None:
    try:
        descriptor = os.open(home.lock, os.O_RDONLY)
    except (FileNotFoundError, NotADirectoryError):
        return None
    try:
        holder = None
        for _ in range(10):
            if not is_locked(descriptor):
                return None
            written = os.pread(descriptor, _MAX_BYTES, 0)
            name, more = written[:_NAME_BYTES].split(), written[_NAME_BYTES + _NOTE_BYTES :]
            note = written[_NAME_BYTES : _NAME_BYTES + _NOTE_BYTES].decode(errors="replace").strip()
            if name and name[0].isdigit():
                install = more.partition(b"\n")[2].partition(b"\n")[0]
                holder = Holder(int(name[0]), b"dashboard" in name, note, _LEAVING.strip() in name, install)
                if pid_exists(holder.pid):
                    break
            time.sleep(0.01)  # a new holder has yet to write its pid
        return holder
    finally:
        os.close(descriptor)


def is_locked(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    fcntl.flock(descriptor, fcntl.LOCK_UN)
    return False
