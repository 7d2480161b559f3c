"""What a running process costs, as Linux counts it."""

import ctypes
import re
import time
from pathlib import Path


def cpu_seconds(pid: int) -> float:
    """Of all its threads, past and present. The figures in /proc come in steps of 10 ms, too coarse for an idle one."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise ProcessLookupError(f"process {pid} ended while it was being measured")
    return time.clock_gettime(clock.value)


def peak_megabytes(pid: int) -> float:
    """The most that it has had resident."""
    found = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    if not found:
        raise ProcessLookupError(f"process {pid} ended while it was being measured")
    return int(found[1]) * 1024 / 1e6
