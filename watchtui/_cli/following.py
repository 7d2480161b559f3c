"""The command that follows `wait ... --`: finding it, and running it as if watchtui had never been in between."""

import errno
import os
import resource
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from watchtui._cli import init_process
from watchtui._cli.printing.output import complain
from watchtui._cli.printing.streams import FILLED_DESCRIPTORS, flush_streams

_NOT_EXECUTABLE, _NOT_FOUND = 126, 127
_SETTABLE_SIGNALS = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}


class FollowingCommand:
    """Make it before anything else is done: it notes the signals, limits and descriptors that watchtui was given."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self.arguments = list(arguments)
        ignored = {number for number in _SETTABLE_SIGNALS if signal.getsignal(number) == signal.SIG_IGN}
        # Python ignores these two as it starts, and forgets what they were. A shell leaves them at their default.
        self._ignored = ignored - {signal.SIGPIPE, signal.SIGXFSZ}
        self._blocked = signal.pthread_sigmask(signal.SIG_BLOCK, ())
        self._file_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
        self._descriptors = _inheritable_descriptors() - FILLED_DESCRIPTORS
        self._environment = _given_environment()

    def look_up(self) -> None:
        """Exit with 126 or 127 unless PATH has it. A path is not looked at yet: it may be what is waited for."""
        try:
            self._path()
        except OSError as error:
            sys.exit(self._report(error))

    def replace_process(self) -> NoReturn:
        """Become the command, or exit with 126 or 127."""
        flush_streams()
        init_process.hand_over(self.arguments)
        sys.exit(self.execute())

    async def run_as_child(self) -> int:
        """Its exit code, or 128 plus the signal that ended it. Meanwhile our signals are its to act on."""
        from watchtui._cli.child_command import run_child

        flush_streams()
        return await run_child(self.execute, self._ignored)

    def execute(self) -> int:
        """Returns only if the command can't be run, with the exit code for that."""
        for number in _SETTABLE_SIGNALS:
            with suppress(OSError):  # a debugger may keep one for itself
                signal.signal(number, signal.SIG_IGN if number in self._ignored else signal.SIG_DFL)
        for descriptor in _inheritable_descriptors() - self._descriptors:
            os.set_inheritable(descriptor, False)
        resource.setrlimit(resource.RLIMIT_NOFILE, self._file_limit)
        signal.pthread_sigmask(signal.SIG_SETMASK, self._blocked)
        try:
            path = self._path()
            try:
                os.execve(path, self.arguments, self._environment)
            except OSError as error:
                if error.errno != errno.ENOEXEC:
                    raise
                # A script without a #! line is a shell script, as it is for `env` and for shells.
                os.execve("/bin/sh", ["sh", path, *self.arguments[1:]], self._environment)
        except OSError as error:
            return self._report(error)

    def _path(self) -> str:
        if "/" in (name := self.arguments[0]):
            return name
        files = [path for folder in os.get_exec_path() if os.path.isfile(path := os.path.join(folder or ".", name))]
        for path in files:
            if os.access(path, os.X_OK):
                return path
        raise OSError(errno.EACCES, f"{files[0]} is not executable") if files else OSError(errno.ENOENT, "not on PATH")

    def _report(self, error: OSError) -> int:
        name, is_missing = self.arguments[0], error.errno == errno.ENOENT
        if len(name.split()) > 1 and not os.path.exists(name):  # it is not shown, as it may hold a password
            complain("can't run the command after --: leave out the quotes around it, or put `sh -c` before them")
        elif is_missing and "/" in name and os.path.exists(name):
            complain(f"can't run {name}: the interpreter that it names is missing, or its lines end in CR LF")
        else:
            complain(f'can\'t run "{name}": {error.strerror}')
        return _NOT_FOUND if is_missing else _NOT_EXECUTABLE


def _inheritable_descriptors() -> set[int]:
    numbers, found = list(range(256)), set()
    with suppress(OSError):
        numbers = [int(name) for name in os.listdir("/dev/fd")]
    for number in numbers:
        with suppress(OSError):  # it is not open
            if os.get_inheritable(number):
                found.add(number)
    return found


def _given_environment() -> dict[bytes, bytes]:
    """In the C locale Python adds LC_CTYPE to its own, so the kernel's copy is the better one."""
    try:
        with open("/proc/self/environ", "rb") as file:
            entries = [entry.partition(b"=") for entry in file.read().split(b"\0")]
    except OSError:
        return dict(os.environb)
    return {name: value for name, equals, value in entries if name and equals}
