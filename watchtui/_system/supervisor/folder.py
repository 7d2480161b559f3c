"""The private folder of one job or stream: its output, how it stands, and what it is told."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from watchtui._system.process_groups import ProcessGroup

# The supervisor holds a lock on this from before the command starts until its end is recorded.
LOCK = "lock"
# The `ProcessGroup`. The command's own process writes it before it becomes the command, so nothing runs without it.
STARTED = "started"
# The `Exit`.
ENDED = "ended"
# The values to mask. It is there for as long as the output is not masked yet.
SECRETS = "secrets"
# It is there if the command is a stream, which must not outlive its watch.
IS_STREAM = "is-stream"
# The number of the segment that a stream's reader has reached.
READ_UP_TO = "read-up-to"
# The watch has ended: a stream is to stop, and the output is to be masked.
UNWATCHED = "unwatched"
# Somebody has asked for the job to be ended, so its end is on purpose.
KILLED = "killed"
# The job is to go on when its lifeline is cut.
RELEASED = "released"
# The path of the job's files on another host. It is there for as long as the job may be running there.
REMOTE = "remote"
# How many bytes of that job's output have been copied, and why its host can't be reached just now.
REMOTE_OFFSET, OFFLINE = "remote-offset", "offline"

_SEGMENT = "output-"
# A glob for the files of the output.
SEGMENTS = f"{_SEGMENT}*"


class Exit(NamedTuple):
    """How a command ended."""

    # As a shell gives it: 128 + N after signal N. None if it could not be started.
    code: int | None
    at: float
    # Why it could not be started.
    error: str | None = None
    # Some of its output could not be written, as on a full disk.
    lost_output: bool = False


class RunStatus(NamedTuple):
    """How a job, or a stream's latest run, stands."""

    # A supervisor is there, and has recorded no end yet.
    supervised: bool
    # None if the command was never started.
    group: ProcessGroup | None
    exit: Exit | None
    # The command runs, with or without its supervisor.
    running: bool
    # It was asked to end, by `end_job`.
    killed: bool = False

    @property
    def pid(self) -> int | None:
        return self.group.pid if self.group and not self.is_remote else None

    @property
    def is_remote(self) -> bool:
        """It runs on another host, so all that is here is its supervisor."""
        return self.group is not None and self.group.pid == self.group.session

    @property
    def is_over(self) -> bool:
        """Nothing runs or is about to: it has exited, is lost, or was never started."""
        return not (self.running or self.supervised)

    @property
    def is_lost(self) -> bool:
        """It has gone, and nobody recorded how."""
        return self.is_over and self.group is not None and self.exit is None

    @property
    def may_have_run(self) -> bool:
        """False only if it is certain that the program has not been started."""
        return self.exit.code is not None if self.exit else self.group is not None


class Segment(NamedTuple):
    """One file of the output. It ends with a whole line. A missing number means that output was dropped."""

    number: int
    # Which start of a stream's command printed it.
    run: int


class JobFolder:
    """Reads and writes the files named above."""

    def __init__(self, path: str) -> None:
        self.path = path

    def file(self, name: str) -> str:
        return os.path.join(self.path, name)

    def has(self, name: str) -> bool:
        return os.path.exists(self.file(name))

    def shows_no_start(self, status: RunStatus) -> bool:
        """Without the folder, nothing is known."""
        return not status.may_have_run and self.has("")

    def open(self, name: str, flags: int = os.O_WRONLY) -> int:
        """It is created if need be, for its owner alone."""
        return os.open(self.file(name), flags | os.O_CREAT, 0o600)

    def mark(self, name: str) -> None:
        os.close(self.open(name))

    def read(self, name: str) -> Any:
        """None if the file is not there, or was cut short by a power failure."""
        with suppress(FileNotFoundError, ValueError), open(self.file(name), "rb") as file:
            return json.load(file)
        return None

    def reserve(self, name: str) -> None:
        """Take the space for a later `write`, which then succeeds even if the job has filled the disk."""
        with open(self.open(f"{name}.new", os.O_WRONLY | os.O_TRUNC), "wb") as file:
            file.write(b" " * 2048)

    def write(self, name: str, value: object, *, durable: bool = False) -> None:
        """A reader sees all of it or none."""
        with open(self.open(f"{name}.new"), "wb") as file:
            file.write(json.dumps(value).encode())
            file.truncate()
            if durable:
                os.fsync(file)
        os.replace(self.file(f"{name}.new"), self.file(name))
        if durable:
            descriptor = os.open(self.path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self.file(name))

    def remove_all(self) -> None:
        import shutil

        shutil.rmtree(self.path, ignore_errors=True)

    @contextmanager
    def locked(self, name: str) -> Iterator[None]:
        with open(self.open(name), "wb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def is_locked(self, name: str) -> bool:
        try:
            with open(self.file(name), "rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except (BlockingIOError, FileNotFoundError) as error:
            return isinstance(error, BlockingIOError)
        return False

    def status(self) -> RunStatus:
        # The lock comes first: once it is seen to be free, whatever its holder wrote is there.
        locked, started, ended = self.is_locked(LOCK), self.read(STARTED), self.read(ENDED)
        group = started and ProcessGroup(*started)
        if ended:
            return RunStatus(False, group, Exit(*ended), False, self.has(KILLED))
        return RunStatus(locked, group, None, bool(group) and (locked or group.is_alive()), self.has(KILLED))

    def segments(self) -> list[Segment]:
        """Oldest first."""
        try:
            names = [name.removeprefix(_SEGMENT) for name in os.listdir(self.path) if name.startswith(_SEGMENT)]
        except FileNotFoundError:
            return []
        return sorted(Segment(*map(int, name.split("-"))) for name in names if name.replace("-", "", 1).isdecimal())


def segment_name(segment: Segment) -> str:
    return f"{_SEGMENT}{segment.number:06}-{segment.run}"
