"""Waiting for a condition, so that tests hold on a slow machine and lose no time on a fast one."""

import asyncio
import inspect
import itertools
import os
import socket
import time
from contextlib import suppress

import psutil

PAUSE = 0.05

# Below the range that the kernel hands out, so that a port stays free; each process starts in a stretch of its own.
_ports = itertools.count(12_000 + os.getpid() % 97 * 200)


def eventually(probe, seconds=20):
    """Return the first true value of `probe()`. A failed assertion in the probe means "not yet"."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if value := probe():
                return value
            raise _still_false(probe, value, seconds)
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        time.sleep(PAUSE)


async def soon(probe, seconds=20):
    """Like `eventually`, but lets the event loop run meanwhile. The probe may be async."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            value = probe()
            if inspect.isawaitable(value):
                value = await value
            if value:
                return value
            raise _still_false(probe, value, seconds)
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        await asyncio.sleep(PAUSE)


def _still_false(probe, value, seconds):
    return AssertionError(f"{getattr(probe, '__qualname__', probe)} still gave {value!r} after {seconds} s")


def free_port():
    """A loopback port on which nothing listens."""
    while True:
        port = next(_ports)
        with socket.socket() as sock, suppress(OSError):
            sock.bind(("127.0.0.1", port))
            return port


def alive(pid):
    """Whether the process runs. A zombie doesn't: in a container nobody may ever reap it."""
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
