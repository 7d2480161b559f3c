"""A port, which is readable when it accepts a connection."""

from watchtui._core.reading import Reading
from watchtui._core.specs import TcpSpec
from watchtui._system.sockets import connect
from watchtui._targets.failures import of_connection, unreadable


class TcpTarget:
    def __init__(self, spec: TcpSpec) -> None:
        self._spec = spec

    async def read(self) -> Reading:
        try:
            (await connect(self._spec.host, self._spec.port)).close()
        except OSError as error:
            return unreadable(of_connection(error, self._spec.host))
        return Reading(text="")

    async def close(self) -> None:
        """Nothing is held between polls."""
