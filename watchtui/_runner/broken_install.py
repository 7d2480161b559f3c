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

_CHECK_SECONDS = 1
# A removal goes file by file, so an import can fail a moment before the install is seen to have changed.
_REMOVAL_SECONDS = 3
_LIBRARIES, _STARTED_AT = sysconfig.get_path("purelib"), time()


async def install_is_to_blame(error: Exception | None) -> bool:
    """Whether the install has changed, so that a watch's failure says nothing about its target.

    `error` is the unexpected exception behind the failure, if there was one.
    """
    if _is_failed_import(error):
        with suppress(OSError):
            if getmtime(_LIBRARIES) > _STARTED_AT:  # a library was upgraded, though watchtui was not
                THIS_INSTALL.stamps[_LIBRARIES] = "changed"
        if not THIS_INSTALL.changed():
            await asyncio.sleep(_REMOVAL_SECONDS)
    return THIS_INSTALL.changed()


def _is_failed_import(error: BaseException | None) -> bool:
    """A library may catch an ImportError and raise its own exception from it."""
    return error is not None and (isinstance(error, ImportError) or _is_failed_import(error.__cause__))


async def await_replacement(home: Home) -> None:
    """Return once a working install is at the path of this one."""
    while True:
        before = Install.now()
        await asyncio.sleep(_CHECK_SECONDS)
        if not await in_thread(lambda: _passes_self_test(home)):
            await asyncio.sleep(5 * _CHECK_SECONDS)
        elif not before.changed():
            return


def _passes_self_test(home: Home) -> bool:
    command = [sys.executable, "-P", "-m", "watchtui", "run", "--self-test"]
    with suppress(OSError, subprocess.TimeoutExpired):
        done = subprocess.run(
            command, cwd="/", env=runner_environment(home), input=b"", capture_output=True, timeout=30, check=False
        )
        return done.stdout.strip() == b"ok"
    return False
