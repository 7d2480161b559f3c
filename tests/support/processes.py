"""Ending the processes that a test started."""

from contextlib import suppress

import psutil

from tests.support.waiting import alive, eventually


def family(pid):
    """The process and its descendants. Each handle knows its start time, so a reused pid is never signalled."""
    try:
        root = psutil.Process(pid)
        return [root, *root.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    eventually(lambda: not any(process.is_running() and alive(process.pid) for process in processes))
