"""Name lookups and TCP connections that can hang without holding up any other."""

import asyncio
import errno
import ipaddress
import os
import socket
from collections.abc import Sequence
from typing import Any

from watchtui._system.threads import in_thread

_Address = tuple[socket.AddressFamily, tuple[Any, ...]]

# How long one address of a name may stay silent before the next is tried beside it (RFC 8305).
_HEAD_START_SECONDS = 0.25
# The most informative first. The last two mean that this machine can't use the address, as with ::1 where IPv6 is off.
_ERROR_PRIORITY = (
    errno.ECONNREFUSED,
    errno.ETIMEDOUT,
    errno.EHOSTUNREACH,
    errno.ENETUNREACH,
    errno.EADDRNOTAVAIL,
    errno.EAFNOSUPPORT,
)

_lookups: dict[tuple[asyncio.AbstractEventLoop, str, int], asyncio.Future[list[_Address]]] = {}


async def connect(host: str, port: int) -> socket.socket:
    """A non-blocking socket to whichever address of `host` accepts first. A failed lookup raises socket.gaierror."""
    addresses = await look_up(host, port)
    if len(addresses) == 1:
        return await _attempt(addresses[0])
    return await _race(addresses)


async def look_up(host: str, port: int) -> list[_Address]:
    """The family and socket address of each of the host's addresses. Raises socket.gaierror."""
    for family in (socket.AF_INET, socket.AF_INET6):
        try:
            socket.inet_pton(family, host)
        except (OSError, ValueError):
            continue
        return [(family, (host, port))]
    # Whoever asks while a lookup is under way shares it, so a resolver that hangs costs one thread a name.
    key = (asyncio.get_running_loop(), host, port)
    if key not in _lookups:
        _lookups[key] = in_thread(lambda: _look_up(host, port))
        _lookups[key].add_done_callback(lambda _: _lookups.pop(key).exception())
    return await asyncio.shield(_lookups[key])


def _look_up(host: str, port: int) -> list[_Address]:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except UnicodeError:
        raise socket.gaierror(socket.EAI_NONAME, "not a valid host name") from None
    except socket.gaierror:
        socket.socket().close()  # a resolver that is out of descriptors says "unknown name"; this raises the truth
        raise
    return list(dict.fromkeys((family, address) for family, _, _, _, address in found))


async def _attempt(address: _Address) -> socket.socket:
    family, sockaddr = address
    sock = socket.socket(family, socket.SOCK_STREAM)
    try:
        sock.setblocking(False)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        await asyncio.get_running_loop().sock_connect(sock, sockaddr)
        # Now and then the kernel picks the very port that we are waiting for as our own, and we answer ourselves.
        if sock.getsockname()[:2] == sockaddr[:2]:
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, b"\1\0\0\0\0\0\0\0")  # free that port at once
            raise ConnectionRefusedError(errno.ECONNREFUSED, "connected to itself")
    except BaseException:
        sock.close()
        raise
    return sock


async def _race(addresses: Sequence[_Address]) -> socket.socket:
    waiting = list(addresses)
    running: dict[asyncio.Task[socket.socket], _Address] = {}
    errors: dict[_Address, OSError] = {}
    try:
        while waiting or running:
            if waiting:
                address = waiting.pop(0)
                running[asyncio.create_task(_attempt(address))] = address
            timeout = _HEAD_START_SECONDS if waiting else None
            ended, _ = await asyncio.wait(running, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
            for attempt in ended:
                address = running.pop(attempt)
                try:
                    return attempt.result()
                except OSError as error:
                    errors[address] = error
    finally:
        for attempt in running:
            attempt.cancel()
            attempt.add_done_callback(_discard)
    raise _error_of_name(errors)


def _error_of_name(errors: dict[_Address, OSError]) -> OSError:
    """One error for all of a name's addresses. It is a refusal only if the port can be open at none of them."""
    # A local error is reported first, because the address that it kept us from trying may be open.
    first = min(errors.values(), key=lambda e: _ERROR_PRIORITY.index(e.errno) if e.errno in _ERROR_PRIORITY else -1)
    if first.errno == errno.ECONNREFUSED:
        for (_, (host, *_)), error in errors.items():
            # Nothing can listen on a loopback address that this machine can't use.
            is_unusable = error.errno != errno.ETIMEDOUT and ipaddress.ip_address(host).is_loopback
            if error.errno != errno.ECONNREFUSED and not is_unusable:
                return OSError(f"connection refused at one address; at {host}: {os.strerror(error.errno or 0).lower()}")
    return first


def _discard(attempt: asyncio.Task[socket.socket]) -> None:
    if not attempt.cancelled() and not attempt.exception():
        attempt.result().close()
