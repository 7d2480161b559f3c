"""What a runner does once its install has been removed or replaced."""

import asyncio
import subprocess
import sys
import sysconfig
from contextlib import suppress
from os.path import getmtime
from time import time

from watchtui._home.detach import runner_environment
from watchtui._home.install import THIS_INSTALL, Install
from watchtui._home.paths import Home
from watchtui._system.threads import in_thread

_LOOK_SECONDS = 1
# A removal goes file by file, so an import can fail a moment before the install is seen to have changed.
_REMOVAL_SECONDS = 3
_LIBRARIES, _STARTED_AT = sysconfig.get_path("purelib"), time()


async def install_is_to_blame(problem: str) -> bool:
    """Whether a failure may be due to this process's install, so that it says nothing of the target."""
    if "ImportError" in problem or "ModuleNotFoundError" in problem:
        with suppress(OSError):
            if getmtime(_LIBRARIES) > _STARTED_AT:  # a library alone was upgraded
                THIS_INSTALL.stamps[_LIBRARIES] = "changed"
        if not THIS_INSTALL.changed():
            await asyncio.sleep(_REMOVAL_SECONDS)
    return THIS_INSTALL.changed()


async def await_replacement(home: Home) -> None:
    """Returns when a working install stands where this one stood."""
    while True:
        before = Install.now()
        await asyncio.sleep(_LOOK_SECONDS)
        if not await in_thread(lambda: _starts(home)):
            await asyncio.sleep(5 * _LOOK_SECONDS)
        elif not before.changed():
            return


def _starts(home: Home) -> bool:
    command = [sys.executable, "-P", "-m", "watchtui", "run", "--self-test"]
    with suppress(OSError, subprocess.TimeoutExpired):
        done = subprocess.run(
            command, cwd="/", env=runner_environment(home), input=b"", capture_output=True, timeout=30, check=False
        )
        return done.stdout.strip() == b"ok"
    return False
