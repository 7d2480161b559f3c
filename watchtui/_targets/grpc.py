"""A gRPC server's standard health check (grpc.health.v1), through grpclib."""

import asyncio
import json
import ssl
import time
from functools import partial
from typing import Any

import h2.exceptions
from google.protobuf.message import DecodeError
from grpclib.client import Channel, Handler
from grpclib.const import Status
from grpclib.exceptions import GRPCError, ProtocolError, StreamTerminatedError
from grpclib.health.v1.health_grpc import HealthStub
from grpclib.health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpclib.protocol import H2Protocol

from watchtui._core.kinds.grpc import GrpcSpec
from watchtui._core.reading import MAX_READING_BYTES, Cause, Failure, Reading
from watchtui._system.serial_thread import SerialThread
from watchtui._system.sockets import connect
from watchtui._targets.failures import OVER_THE_LIMIT, Unreadable, of_connection, unreadable
from watchtui._targets.http import tls
from watchtui._targets.http.connection import MAX_AGE_SECONDS
from watchtui._targets.target import Context

_CAUSES = {
    Status.UNAUTHENTICATED: Cause.DENIED,
    Status.PERMISSION_DENIED: Cause.DENIED,
    Status.RESOURCE_EXHAUSTED: Cause.THROTTLED,
}
_NO_HEALTH_REPLY = "the reply is not a health check's"
_STATUS_NAMES = {number: name for name, number in HealthCheckResponse.ServingStatus.items()}
_LOST = (StreamTerminatedError, h2.exceptions.ProtocolError, ConnectionResetError, BrokenPipeError)
# grpclib asserts that a reply has a message, and raises NotImplementedError for a compressed one.
_GARBLED = (ProtocolError, DecodeError, AssertionError, NotImplementedError)
# The statuses that a proxy gives when there is no server behind it.
_NOBODY_THERE = (Status.UNAVAILABLE, Status.DEADLINE_EXCEEDED)
# HTTP/2's framing (RFC 9113). A peer may send no longer frame than this unless it was invited to.
_FRAME_HEAD, _LONGEST_FRAME, _GOAWAY = 9, 9 + 2**14, 7
_LAST_REPLY_SECONDS = 0.1


class _LimitedProtocol(H2Protocol):
    """Ends the connection at the limit on a reading, since grpclib would buffer a message of any size.

    It also keeps a graceful GOAWAY from h2, which would drop the very call that the server promises to answer.
    """

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.received = 0
        # The server takes no further calls on this connection.
        self.going_away = False
        self._unread = bytearray()

    def data_received(self, data: bytes) -> None:
        self.received += len(data)
        self._unread += data
        while self.received <= MAX_READING_BYTES and len(self._unread) >= _FRAME_HEAD:
            size = _FRAME_HEAD + int.from_bytes(self._unread[:3])
            if size > _LONGEST_FRAME:  # this is not HTTP/2
                self.processor.close()
                return
            if len(self._unread) < size:
                return
            frame = bytes(self._unread[:size])
            del self._unread[:size]
            if self._spares_our_call(frame):
                self.going_away = True
            else:
                super().data_received(frame)
        if self.received > MAX_READING_BYTES:
            self.processor.close()

    def connection_lost(self, exc: BaseException | None) -> None:
        """The call gets a moment to take up a reply that came just before."""
        if self.going_away:
            asyncio.get_running_loop().call_later(_LAST_REPLY_SECONDS, super().connection_lost, exc)
        else:
            super().connection_lost(exc)

    def _spares_our_call(self, frame: bytes) -> bool:
        last_stream, error_code = frame[_FRAME_HEAD:][:4], frame[_FRAME_HEAD:][4:8]
        is_graceful = frame[3] == _GOAWAY and error_code == bytes(4)
        return is_graceful and int.from_bytes(last_stream) >= max(self.processor.streams, default=0)


class _Channel(Channel):
    """Connects through `sockets.connect`. With asyncio's own lookup, a hung resolver would delay the exit."""

    transport: asyncio.Transport | None = None
    protocol: _LimitedProtocol | None = None

    @property
    def is_going_away(self) -> bool:
        return self.protocol is not None and self.protocol.going_away

    async def _create_connection(self) -> H2Protocol:
        assert self._host and self._port
        self.transport, self.protocol = await asyncio.get_running_loop().create_connection(
            lambda: _LimitedProtocol(Handler(), self._config, self._h2_config),
            sock=await connect(self._host, self._port),
            ssl=self._ssl,
            server_hostname=self._host.rstrip(".") if self._ssl else None,
        )
        return self.protocol


class GrpcTarget:
    """Calls `Health.Check` over one connection that is kept between polls."""

    def __init__(self, spec: GrpcSpec, context: Context) -> None:
        self._spec = spec
        self._context = context
        self._thread = SerialThread()
        self._channel: _Channel | None = None
        self._opened = 0.0

    async def read(self) -> Reading:
        if time.monotonic() - self._opened >= MAX_AGE_SECONDS or (self._channel and self._channel.is_going_away):
            await self.close()
        try:
            status = await self._check()
        except Unreadable as error:
            return unreadable(error.failure)
        finally:
            if self._context.reconnect or (self._channel and self._channel.is_going_away):
                await self.close()
        return Reading(
            text=json.dumps({"status": status}), searched=status, summary=status, absent=status == "SERVICE_UNKNOWN"
        )

    async def close(self) -> None:
        channel, self._channel = self._channel, None
        if channel:
            channel.close()
            if channel.transport:
                channel.transport.abort()  # or TLS would wait for a hung server's goodbye

    async def _check(self) -> str:
        reused = self._channel is not None
        channel = self._channel or await self._open()
        try:
            reply = await HealthStub(channel).Check(HealthCheckRequest(service=self._spec.service))
        except BaseException as error:
            await self.close()
            # The idle connection may have been closed just as it was reused. Only a new one shows an outage.
            if reused and isinstance(error, _LOST):
                return await self._check()
            if isinstance(error, _LOST) and channel.protocol and channel.protocol.received > MAX_READING_BYTES:
                raise Unreadable(Cause.DOWN, f"the reply is {OVER_THE_LIMIT}", answered=True) from None
            if failure := self._failure_of(error):
                raise Unreadable(*failure) from None
            raise
        return _STATUS_NAMES.get(reply.status, "UNKNOWN")

    async def _open(self) -> _Channel:
        spec, context = self._spec, self._context
        build = partial(tls.context_for, spec.verify, (), context.folder, context.env, protocols=("h2",))
        self._channel = _Channel(*spec.address, ssl=await self._thread.run(build) if spec.tls else None)
        self._opened = time.monotonic()
        return self._channel

    def _failure_of(self, error: BaseException) -> Failure | None:
        if isinstance(error, GRPCError):
            return self._status_failure(error)
        if isinstance(error, _LOST):
            hint = "" if self._spec.tls else "; a server that uses TLS needs grpcs://"
            return Failure(Cause.DOWN, f"connection closed without a gRPC reply{hint}")
        if isinstance(error, ssl.SSLError):
            if tls.is_not_tls(error):
                return Failure(Cause.DENIED, "the server doesn't speak TLS; is it grpc:// rather than grpcs://?")
            if tls.wants_client_certificate(error):
                return Failure(Cause.DENIED, "the server wants a client certificate, which `grpc` can't give")
            return tls.failure_of(error)
        if isinstance(error, OSError):
            return of_connection(error, self._spec.address.host)
        return Failure(Cause.DOWN, _NO_HEALTH_REPLY, answered=True) if isinstance(error, _GARBLED) else None

    def _status_failure(self, error: GRPCError) -> Failure:
        if error.status is Status.NOT_FOUND:
            return Failure(Cause.MISSING, f'NOT_FOUND: the health check knows no service "{self._spec.service}"')
        if error.status is Status.UNIMPLEMENTED:
            return Failure(Cause.DENIED, "UNIMPLEMENTED: the server has no standard health check; watch it with `tcp`")
        # A web server answers so, and grpclib's own server does for a method that it doesn't have.
        if error.status is Status.UNKNOWN and "content-type" in (error.message or ""):
            return Failure(
                Cause.DOWN, f"{_NO_HEALTH_REPLY}; if the server has none, watch it with `tcp`", answered=True
            )
        text = f"{error.status.name}: {error.message[:200]}" if error.message else error.status.name
        return Failure(_CAUSES.get(error.status, Cause.DOWN), text, answered=error.status not in _NOBODY_THERE)
