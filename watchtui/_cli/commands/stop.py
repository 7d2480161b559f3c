"""`watchtui stop`"""

import os
import time
from contextlib import suppress

import click

from watchtui._cli.printing.output import complain, note, say
from watchtui._core.errors import WatchtuiError
from watchtui._home.lock import lock_holder, mark_stopped, runner_pid
from watchtui._home.paths import Home
from watchtui._store.sync_reads import read_counts

_STOP_SECONDS = 40


@click.command("stop")
def command() -> int:
    """Stop the detached runner.

    Running actions finish first. Active watches are kept, and go on when a runner next starts.

    \b
    Example:
      watchtui stop
    """
    home = Home.find()
    mark_stopped(home)
    if not (holder := lock_holder(home)):
        say("no runner is running")
        return 0
    if holder.dashboard:
        say(f"the runner is inside a dashboard (pid {holder.pid}), which was left alone; quit that first")
        return 0
    _ask_to_stop(holder.pid, home)
    give_up, told = time.monotonic() + _STOP_SECONDS, ""
    while (now := lock_holder(home)) and now.pid == holder.pid:
        if time.monotonic() > give_up:
            raise WatchtuiError(f"the runner (pid {holder.pid}) has not stopped yet; {home.log} may say why")
        if now.trouble and now.trouble != told:
            complain(f"the runner will stop once it has stored what it knows: {(told := now.trouble)}")
        time.sleep(0.02)
    mark_stopped(home)  # it may have been killed before it heard of this
    ended = _ends_within(holder.pid, give_up - time.monotonic())
    say(f"stopped the runner (pid {holder.pid})" + ("" if ended else "; it stays until its running actions finish"))
    with suppress(WatchtuiError):
        if (active := read_counts(home).active) and runner_pid(home) is None:
            note(f"{active} active {'watch waits' if active == 1 else 'watches wait'} for the next runner")
    return 0


def _ends_within(pid: int, seconds: float) -> bool:
    import psutil

    give_up = time.monotonic() + seconds
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > give_up:
                return False
            time.sleep(0.02)
    return True


def _ask_to_stop(pid: int, home: Home) -> None:
    """A runner on another host or in a container wrote a pid that, here, is some other program's or nobody's."""
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if os.path.realpath(home.lock) in (file.path for file in process.open_files()):
            process.terminate()
            process.resume()  # a suspended one would never hear of it
            return
    if runner_pid(home) == pid:
        raise WatchtuiError(f"the runner (pid {pid}) is on another host or in a container; stop it there")
