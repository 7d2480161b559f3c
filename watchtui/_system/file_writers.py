"""Whether any process has a file open for writing.

Linux refuses a read lease on such a file. That costs the same however many processes there are, and unlike a search of
/proc it also finds other users' processes, other containers' and those that write through a mapping.
"""

import errno
import fcntl
import os
import signal
import sys
import time
from functools import lru_cache

# Another machine may write to these, and this one's kernel would not know.
_SHARED_FILE_SYSTEMS = (
    *("nfs", "cifs", "smb", "9p", "virtiofs", "vboxsf", "prl_fs", "fakeowner", "fuse."),
    *("ceph", "afs", "lustre", "gpfs", "beegfs", "panfs", "wekafs", "gfs2", "ocfs2"),
)
_MOUNTS_KEPT_SECONDS = 10


def has_writer(path: str, status: os.stat_result) -> bool | None:
    """None if that can't be seen: in another user's file, on a network file system, or on another system than Linux.

    `status` must be that of a plain file.
    """
    if sys.platform != "linux" or status.st_dev in _shared_devices(time.monotonic() // _MOUNTS_KEPT_SECONDS):
        return None
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY), "rb", buffering=0) as file:
            # If a writer comes in the instant of the lease, we get a signal. SIGIO would kill us; SIGURG is ignored.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)  # closing won't do if another thread has just forked
    except BlockingIOError:
        return True
    except OSError as error:
        if error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOMEM):  # these pass, and then it can be seen
            raise
        return None
    return False


@lru_cache(maxsize=1)
def _shared_devices(_period: float) -> frozenset[int]:
    try:
        with open("/proc/self/mountinfo", errors="replace") as mounts:
            return shared_devices(mounts.read())
    except FileNotFoundError:
        return frozenset()


def shared_devices(mountinfo: str) -> frozenset[int]:
    mounts = ((line.split()[2], line.partition(" - ")[2]) for line in mountinfo.split("\n") if line)
    return frozenset(
        os.makedev(*map(int, device.split(":"))) for device, kind in mounts if kind.startswith(_SHARED_FILE_SYSTEMS)
    )
