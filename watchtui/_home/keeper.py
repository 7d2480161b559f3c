"""Bringing the runner back after it has been killed.

Each process that may hold the runner's lock has a keeper: a shell that sleeps on a pipe from it. The pipe closes when
the process dies, however it dies, and the keeper then turns into a runner. A shell is far too small for the OOM killer.
"""

import os
import shlex
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from watchtui._core.errors import WatchtuiError
from watchtui._home.deaths import record_death
from watchtui._home.detach import RUNNER_COMMAND, runner_environment
from watchtui._home.lock import has_active_runner, was_stopped
from watchtui._home.paths import Home

_CHECK_SECONDS = 0.5


class Keeper:
    """Starts a runner if this process ends without having called `dismiss`."""

    def __init__(self, home: Home) -> None:
        self._shell: subprocess.Popen[bytes] | None = None
        # The second's sleep gives an open dashboard the first claim, and lets whoever is killing several finish.
        command = shlex.join([*RUNNER_COMMAND, f"--after-death-of={os.getpid()}"])
        script = f"{{ sleep 1; [ -e {shlex.quote(home.lock)} ] && exec {command}; }}"
        with suppress(OSError):  # a runner without a keeper is better than none
            self._shell = subprocess.Popen(
                ["/bin/sh", "-s", "watchtui-keeper"],
                bufsize=0,
                cwd="/",
                env=runner_environment(home),
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            assert self._shell.stdin
            # The line has no newline, so the shell waits for the rest of it, and runs it only when the pipe closes.
            # The pipe is a bare descriptor, as the collector would close a file object before this process has ended.
            self._pipe = os.dup(self._shell.stdin.fileno())
            self._shell.stdin.close()
            os.write(self._pipe, os.fsencode(script))

    def dismiss(self) -> None:
        if shell := self._shell:
            self._shell = None
            shell.kill()
            shell.wait()
            os.close(self._pipe)


@contextmanager
def kept_running(home: Home) -> Iterator[Keeper]:
    """The runner comes back if this process dies in the block, or leaves it by an exception that is a bug."""
    keeper = Keeper(home)
    try:
        yield keeper
    except (WatchtuiError, KeyboardInterrupt, SystemExit):
        keeper.dismiss()
        raise
    keeper.dismiss()


def await_comeback(home: Home, has_work: Callable[[], bool]) -> bool:
    """Wait out the pause that follows a runner's death. False as soon as no new runner is wanted."""

    def is_wanted() -> bool:
        return os.path.exists(home.lock) and not was_stopped(home) and not has_active_runner(home) and has_work()

    if not is_wanted():
        return False
    until = time.monotonic() + record_death(home, time.time()).pause
    while (left := until - time.monotonic()) > 0:
        time.sleep(min(left, _CHECK_SECONDS))
        if not is_wanted():
            return False
    return True
