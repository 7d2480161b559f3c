"""Starting a runner that outlives the terminal."""

import os
import sys
import time

from watchtui._home.lock import RunnerLock, has_active_runner, runner_pid
from watchtui._home.paths import Home
from watchtui._system import real_time

RUNNER_COMMAND = (sys.executable, "-P", "-m", "watchtui", "run", "--until-idle")
_START_SECONDS = 3


def ensure_runner(home: Home) -> None:
    """Start a detached runner unless one is there to stay. Call it after the work has been committed.

    It returns when the runner is there, so that the next command neither reports none nor starts another.
    """
    if has_active_runner(home):
        return
    taken_at, give_up = _last_taken(home), real_time.monotonic() + _START_SECONDS
    start_runner(home)
    while _last_taken(home) == taken_at and runner_pid(home) is None and real_time.monotonic() < give_up:
        time.sleep(0.02)


def pass_to_runner(home: Home, lock: RunnerLock) -> None:
    """Start a detached runner that holds this lock from its first moment, so that no outdated one gets in between."""
    descriptor = lock.pass_on()
    try:
        start_runner(home, descriptor)
    finally:
        os.close(descriptor)
    give_up = real_time.monotonic() + _START_SECONDS
    while runner_pid(home) == os.getpid() and real_time.monotonic() < give_up:
        time.sleep(0.02)


def _last_taken(home: Home) -> float | None:
    return os.path.getmtime(home.lock) if os.path.exists(home.lock) else None


def start_runner(home: Home, locked_descriptor: int | None = None) -> None:
    """Raises OSError."""
    import subprocess

    # The shell's `&` leaves the runner to init: it is no child of ours, to be waited for or killed with us.
    command = ["/bin/sh", "-c", '"$@" &', "sh", *RUNNER_COMMAND]
    passed = [] if locked_descriptor is None else [locked_descriptor]
    subprocess.run(
        command + [f"--lock-descriptor={descriptor}" for descriptor in passed],
        pass_fds=passed,
        cwd="/",
        env=runner_environment(home),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        check=False,
    )


def runner_environment(home: Home) -> dict[str, str]:
    env = dict(os.environ)
    if home.config == home.state:
        env["WATCHTUI_HOME"] = home.state
    if "PYTHONPATH" in env:  # the runner starts in another folder
        env["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, env["PYTHONPATH"].split(os.pathsep)))
    return env
