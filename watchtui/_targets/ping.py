"""A host, which is readable when it answers an ICMP echo request."""

import secrets
import socket
from typing import Any

import icmplib  # type: ignore[import-untyped]

from watchtui._core.kinds.ping import PingSpec
from watchtui._core.reading import Cause, Failure, Reading
from watchtui._system.sockets import look_up
from watchtui._targets.failures import Unreadable, of_connection, unreadable
from watchtui._targets.target import Context

# How long each try waits. One lost packet must not make `not reachable` true.
_WAIT_SECONDS = (1, 1, 2)
_NOT_ALLOWED = (
    "this user may not send pings; allow it with `sudo sysctl -w net.ipv4.ping_group_range='0 2147483647'`, "
    "or use `command: ping -c 1 HOST`"
)


class PingTarget:
    """Sends echo requests until one is answered."""

    def __init__(self, spec: PingSpec, context: Context) -> None:
        self._host = spec.host

    async def read(self) -> Reading:
        try:
            found = await look_up(self._host, 0)
        except OSError as error:
            return unreadable(of_connection(error, self._host))
        # The first address of each family, since many networks carry only one of the two.
        addresses = {family: address[0] for family, address in reversed(found)}
        failures: list[Failure] = []
        for seconds in _WAIT_SECONDS:
            for family, address in addresses.items():
                try:
                    ms = await _echo(family, address, seconds)
                except Unreadable as error:
                    failures.append(error.failure)
                else:
                    return Reading(text="", facts={"ms": ms}, summary="it answers pings")
        failure = next((failure for failure in failures if failure.cause is Cause.DOWN), failures[0])
        return Reading(failure=failure)

    async def close(self) -> None:
        """Nothing is held between polls."""


async def _echo(family: socket.AddressFamily, address: str, seconds: float) -> float:
    """The round trip in milliseconds. Raises Unreadable. `icmplib.async_ping` would count our errors as silence."""
    # A raw socket sees every reply to this machine, and only these numbers tell ours from another program's.
    request = icmplib.ICMPRequest(address, id=secrets.randbits(16), sequence=secrets.randbits(16))
    try:
        with icmplib.AsyncSocket(_open_socket(family)) as sock:
            sock.send(request)
            reply = await sock.receive(request, seconds)
        reply.raise_for_status()
    except icmplib.SocketPermissionError:
        raise Unreadable(Cause.UNPREPARED, _NOT_ALLOWED) from None
    except icmplib.TimeoutExceeded:
        raise Unreadable(Cause.DOWN, "no answer to pings") from None
    except icmplib.ICMPError as error:  # a router's answer
        raise Unreadable(Cause.DOWN, str(error).lower()) from None
    except icmplib.ICMPSocketError as error:
        cause = error.__context__
        failure = of_connection(cause, address) if isinstance(cause, OSError) else Failure(Cause.LOCAL, str(error))
        raise Unreadable(*failure) from None
    return round(float(reply.time - request.time) * 1000, 2)


def _open_socket(family: socket.AddressFamily) -> Any:
    """Linux gives the unprivileged kind only to the groups in `ping_group_range`, which often leaves out root."""
    icmp_socket = icmplib.ICMPv6Socket if family == socket.AF_INET6 else icmplib.ICMPv4Socket
    try:
        return icmp_socket(privileged=False)
    except icmplib.SocketPermissionError:
        return icmp_socket(privileged=True)
