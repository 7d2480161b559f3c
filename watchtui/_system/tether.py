"""Having a process group killed if this process dies, even by SIGKILL."""

import fcntl
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def tethered(group: int) -> Iterator[None]:
    """Until the block ends. It holds in any thread, which PR_SET_PDEATHSIG doesn't, and it reaches grandchildren."""
    if sys.platform == "linux":
        # When one end of a pipe is closed, the kernel signals the owner of the other end. This process holds both.
        ends = os.pipe()
        try:
            for end in ends:
                fcntl.fcntl(end, fcntl.F_SETSIG, signal.SIGKILL)
                try:
                    fcntl.fcntl(end, fcntl.F_SETOWN, -group)
                except ProcessLookupError:
                    break
                fcntl.fcntl(end, fcntl.F_SETFL, os.O_ASYNC)
            yield
        finally:
            for end in ends:
                fcntl.fcntl(end, fcntl.F_SETFL, 0)
            for end in ends:
                os.close(end)
    else:
        argv, null = ("/bin/sh", "-c", f"read _; kill -s KILL -- -{group}"), subprocess.DEVNULL
        with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=null, stderr=null, start_new_session=True) as guard:
            try:
                yield
            finally:
                guard.kill()
