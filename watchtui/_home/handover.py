"""Taking the runner's lock from a runner whose install is gone, or is older than this one.

Every release's runner winds down when the lock's file is no longer the one that it locked: it stores the verdicts that
it has seen, settles the messages on their way, and lets go. So putting a new, locked file in that place asks it to hand
over. That needs no signal, which would close a dashboard, and the lock is never free meanwhile.
"""

import fcntl
import json
import os
import time
from contextlib import suppress

from watchtui._core.errors import WatchtuiError
from watchtui._home.install import OUTDATED, THIS_INSTALL, Install
from watchtui._home.lock import Holder, RunnerLock, is_locked, lock_holder
from watchtui._home.paths import Home, private
from watchtui._system import real_time

# Longer than a message may take to send.
_WIND_DOWN_SECONDS = 40


class HandoverFailed(WatchtuiError):
    """The outdated runner keeps the lock."""


def must_give_way(holder: Holder) -> bool:
    """Whether the holder is outdated. Installs are strictly ranked, so two never take the lock back and forth."""
    if holder.pid == os.getpid() or THIS_INSTALL.changed():
        return False
    if holder.trouble == OUTDATED:
        return True
    try:
        theirs = Install(*json.loads(holder.install)[: len(Install._fields)])
    except (ValueError, TypeError):  # it is being written
        return False
    return theirs.rank < THIS_INSTALL.rank or (theirs.root == THIS_INSTALL.root and theirs.changed())


def take_over(home: Home, lock: RunnerLock, *, from_any: bool = False) -> bool:
    """True if `lock` is now held in place of an outdated runner, or with `from_any` in place of any other process.

    When it returns, no outdated runner is at work. Raises HandoverFailed or OSError.
    """
    if not os.path.exists(home.lock):
        return False
    # Whoever comes during a handover waits for its end, since the old runner would still pick up what they add.
    with open(home.handover_lock, "ab", opener=private) as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        try:
            holder = lock_holder(home)
            if not holder or not (must_give_way(holder) or (from_any and holder.pid != os.getpid())):
                return False
            _displace(home, lock, holder)
            return True
        finally:
            fcntl.flock(turn, fcntl.LOCK_UN)


def _displace(home: Home, lock: RunnerLock, holder: Holder) -> None:
    if suspended := suspension(holder):
        raise HandoverFailed(f"an outdated runner must hand over first, but {suspended}")
    old = home.lock + ".old"
    with suppress(FileNotFoundError):
        os.unlink(old)
    os.link(home.lock, old)
    with open(old, "rb") as theirs:
        try:
            lock.acquire_in_new_file()
            give_up = real_time.monotonic() + _WIND_DOWN_SECONDS
            while is_locked(theirs.fileno()):
                if real_time.monotonic() > give_up:
                    raise HandoverFailed(
                        f"an outdated runner (pid {holder.pid}) has not handed over yet; {home.log} may say why"
                    )
                time.sleep(0.02)
        except BaseException:
            os.replace(old, home.lock)
            lock.release()
            raise
    os.unlink(old)


def suspension(holder: Holder) -> str | None:
    """A message with advice if the holder is suspended, and otherwise None."""
    import psutil

    with suppress(psutil.Error):
        if psutil.Process(holder.pid).status() == psutil.STATUS_STOPPED:
            return f"the runner (pid {holder.pid}) is suspended; resume it with `fg` or `kill -CONT {holder.pid}`"
    return None


def uses_database(pid: int, home: Home) -> bool:
    """Whether an earlier runner is still there. Its pid alone may be another program's by now."""
    import psutil

    with suppress(psutil.Error):
        return os.path.realpath(home.database) in (file.path for file in psutil.Process(pid).open_files())
    return False
