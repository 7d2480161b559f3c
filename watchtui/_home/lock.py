"""The runner lock: an OS file lock, which dies with its holder."""

import fcntl
import os
import time
from typing import NamedTuple

from watchtui._home.paths import Home, private


class Holder(NamedTuple):
    pid: int
    dashboard: bool


class RunnerLock:
    def __init__(self, home: Home, *, dashboard: bool = False) -> None:
        self._home = home
        self._role = b"dashboard" if dashboard else b"runner"
        self._descriptor: int | None = None

    def acquire(self) -> bool:
        """Take the lock if it is free. Someone who only looks can make one try fail, so try for a while."""
        self._home.make_state_folder()
        descriptor = private(self._home.lock, os.O_RDWR | os.O_CREAT)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            os.pwrite(descriptor, b"%-12d%-12s" % (os.getpid(), self._role), 0)
        except OSError as error:
            os.close(descriptor)
            if isinstance(error, BlockingIOError):
                return False
            raise
        self._descriptor = descriptor
        return True

    def release(self) -> None:
        if self._descriptor is not None:
            # A child that has forked but not yet started its program shares the descriptor, so closing isn't enough.
            fcntl.flock(self._descriptor, fcntl.LOCK_UN)
            os.close(self._descriptor)
            self._descriptor = None

    @property
    def held(self) -> bool:
        """False too once the lock's file has been deleted: another runner could then lock a new one."""
        return self._descriptor is not None and os.fstat(self._descriptor).st_nlink > 0


def runner_pid(home: Home) -> int | None:
    return holder.pid if (holder := lock_holder(home)) else None


def lock_holder(home: Home) -> Holder | None:
    try:
        descriptor = os.open(home.lock, os.O_RDONLY)
    except (FileNotFoundError, NotADirectoryError):
        return None
    try:
        holder = None
        for _ in range(10):
            if not _is_locked(descriptor):
                return None
            written = os.pread(descriptor, 24, 0).split()
            if written and written[0].isdigit():
                holder = Holder(int(written[0]), b"dashboard" in written)
                if _exists(holder.pid):
                    break
            time.sleep(0.01)  # a new holder has yet to write its pid
        return holder
    finally:
        os.close(descriptor)


def _is_locked(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    fcntl.flock(descriptor, fcntl.LOCK_UN)
    return False


def _exists(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True
