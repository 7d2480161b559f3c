"""Readers whose libraries take so long to import that the other watches would notice."""

from functools import partial
from pkgutil import resolve_name

from watchtui._core.kinds import Spec
from watchtui._core.reading import Cause, Reading
from watchtui._system.threads import in_thread
from watchtui._targets.target import Context, ExplainsTimeouts, Target


class DeferredTarget:
    """Stands for a reader, which it imports off the event loop at the first read."""

    def __init__(self, reader: str, spec: Spec, context: Context) -> None:
        self._reader, self._spec, self._context = reader, spec, context
        self._target: Target | None = None

    async def read(self) -> Reading:
        if self._target is None:
            reader = await in_thread(lambda: resolve_name(self._reader))
            self._target = reader(self._spec, self._context)
        return await self._target.read()

    def timed_out(self, text: str) -> Reading:
        """Time that we spent importing must not make the target unreachable."""
        if self._target is None:
            return Reading.failed(Cause.LOCAL, "`poll_timeout` ended the poll while watchtui was loading a library")
        if isinstance(self._target, ExplainsTimeouts):
            return self._target.timed_out(text)
        return Reading.failed(Cause.DOWN, text)

    async def close(self) -> None:
        if self._target:
            await self._target.close()


dns = partial(DeferredTarget, "watchtui._targets.dns:DnsTarget")
grpc = partial(DeferredTarget, "watchtui._targets.grpc:GrpcTarget")
ping = partial(DeferredTarget, "watchtui._targets.ping:PingTarget")
tls = partial(DeferredTarget, "watchtui._targets.certificate:CertificateTarget")
websocket = partial(DeferredTarget, "watchtui._targets.websocket:WebSocketTarget")
