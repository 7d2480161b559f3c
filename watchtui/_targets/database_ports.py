"""Asking the server on PostgreSQL's or Redis's port whether it serves yet, as `pg_isready` and `redis-cli ping` do.

Both open their port long before that. No login is needed, and any answer but "not now" means that it does.
"""

import asyncio
import re
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple

from watchtui._core.kinds.tcp import POSTGRES_PORT, REDIS_PORT, TcpSpec

_ANSWER_SECONDS = 1.5
_ANSWER_BYTES = 4096

# Protocol 3.0, and the user and database that nearly every server has.
_STARTUP = b"\0\3\0\0user\0postgres\0database\0postgres\0application_name\0watchtui\0\0"
_TERMINATE = b"X\0\0\0\4"
_LOGGED_IN = b"R\0\0\0\x08\0\0\0\0"

Connect = Callable[[], Awaitable[socket.socket]]


class _Question(NamedTuple):
    """What to send to one kind of server, and the answer by which it says that it doesn't serve."""

    server: str
    request: bytes
    # Its group is the server's own words.
    refusal: bytes


_QUESTIONS = {
    # 57P03 is "cannot connect now": starting, stopping, or in a recovery that allows no queries.
    POSTGRES_PORT: _Question("PostgreSQL", (len(_STARTUP) + 4).to_bytes(4) + _STARTUP, rb"E.*\0C57P03\0M([^\0]*)"),
    REDIS_PORT: _Question("Redis", b"*1\r\n$4\r\nPING\r\n", rb"-((?:LOADING|MASTERDOWN) [^\r]*)"),
}


async def why_not_serving(spec: TcpSpec, connect: Connect) -> str | None:
    """Raises the OSError of a connection that is not accepted."""
    question = _QUESTIONS[spec.port]
    answer = await _ask(connect, question.request) or await _ask_in_tls(connect, question.request, spec.host)
    if not answer:
        return f"the port is open, but neither {question.server} nor anything else answers on it"
    if refusal := re.match(question.refusal, answer, re.DOTALL):
        return f"{question.server} says: {refusal[1].decode(errors='replace').rstrip('.')}"
    return None


async def _ask(connect: Connect, request: bytes) -> bytes:
    loop, answer = asyncio.get_running_loop(), b""
    with suppress(ConnectionResetError), await connect() as sock, suppress(OSError):  # a time-out is an OSError too
        async with asyncio.timeout(_ANSWER_SECONDS):
            await loop.sock_sendall(sock, request)
            while _is_partial(answer) and (piece := await loop.sock_recv(sock, _ANSWER_BYTES)):
                answer += piece
            if answer.startswith(_LOGGED_IN):  # or the server would log a lost connection
                await loop.sock_sendall(sock, _TERMINATE)
                while await loop.sock_recv(sock, _ANSWER_BYTES):
                    pass
    return answer


def _is_partial(answer: bytes) -> bool:
    """An error may be the one that says "not now", so all of it is waited for."""
    endings = {b"E": b"\0\0", b"-": b"\n"}
    return not answer or (len(answer) < _ANSWER_BYTES and not answer.endswith(endings.get(answer[:1], b"")))


async def _ask_in_tls(connect: Connect, request: bytes, host: str) -> bytes:
    """A server that speaks only TLS, as many a hosted Redis does, drops a plain question without a word.

    Nothing secret is sent, so the certificate is not checked. A handshake's first message has line feeds in it, so
    this also gets an answer from a server that was waiting for the end of a line.
    """
    import ssl

    from watchtui._targets.http.streams import SocketStream, TlsStream

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    with suppress(ConnectionResetError), await connect() as sock, suppress(OSError):
        stream = TlsStream(SocketStream(sock), context, host)
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                await stream.handshake()
                await stream.send(request)
                return await stream.receive()
        except ssl.SSLError as error:
            # An alert, or bytes that are not TLS, is an answer too.
            return b"" if isinstance(error, ssl.SSLEOFError | ssl.SSLSyscallError) else b"?"
    return b""
