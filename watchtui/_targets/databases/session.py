"""What a database's driver must offer, and what the drivers share."""

import asyncio
import functools
import os
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Protocol

from watchtui._core.kinds.connection_string import Settings
from watchtui._core.reading import MAX_READING_BYTES, Cause, Reading
from watchtui._system import sockets
from watchtui._system.paths import locate
from watchtui._system.threads import in_thread
from watchtui._targets.failures import Unreadable, in_words, of_connection, shortage
from watchtui._targets.target import Context

# What one poll may receive. It stops a single huge value, which a driver would otherwise hold whole. It is above the
# limit on a reading, because a value can take more bytes on the wire than as text.
MAX_RECEIVED_BYTES = 2 * MAX_READING_BYTES
# How long a server has to hear that its query is cancelled. A hung one delays the exit by no more than this.
GOODBYE_SECONDS = 1.0


class DatabaseSession(Protocol):
    """One connection. It is made from the spec and the Context, and is not used again after an error."""

    async def open(self, settings: Settings) -> None:
        """Connect and log in. Raises Unreadable."""

    async def ask(self) -> Reading:
        """Raises Unreadable, which is a Disconnected if the connection broke."""

    async def close(self) -> None:
        """Stop the query that the server may still be running, and disconnect."""


class Disconnected(Unreadable):
    """The connection broke, or what answered does not speak the database's protocol."""

    def __init__(self, database: str) -> None:
        super().__init__(Cause.DOWN, f"the server closed the connection, or is not {database}")


def of_network(error: OSError, host: str) -> Unreadable:
    if isinstance(error, ssl.SSLCertVerificationError):
        why = error.verify_message.rstrip(".")
        return Unreadable(
            Cause.DENIED, f"the certificate doesn't verify: {why}; name its CA file in the URL", answered=True
        )
    if isinstance(error, ssl.SSLError):
        reason = (getattr(error, "reason", None) or "failed").replace("_", " ").lower()
        return Unreadable(Cause.DOWN, f"TLS: {reason}", answered="alert" in reason)
    failure = of_connection(error, host)
    return Unreadable(failure.cause, failure.text or "the server closed the connection", failure.refused)


async def connect(host: str, port: int) -> socket.socket:
    """A host that begins with a slash is a Unix socket."""
    if not host.startswith("/"):
        return await sockets.connect(host, port)
    sock = socket.socket(socket.AF_UNIX)
    try:
        sock.setblocking(False)
        await asyncio.get_running_loop().sock_connect(sock, host)
    except BaseException:
        sock.close()
        raise
    return sock


@asynccontextmanager
async def connect_timeout(settings: Settings) -> AsyncIterator[None]:
    seconds = float(settings.get("connect_timeout", 0))
    try:
        async with asyncio.timeout(seconds or None):
            yield
    except TimeoutError:
        raise Unreadable(Cause.DOWN, f"no answer within the connect_timeout of {seconds:g}s") from None


async def tls_context(
    context: Context,
    *,
    verify: bool,
    check_hostname: bool,
    ca: str | None,
    cert: str | None,
    key: str | None,
    key_password: str = "",
    crl: str | None = None,
    crl_folder: str | None = None,
    versions: tuple[str | None, str | None] = (None, None),
) -> ssl.SSLContext:
    """Without `ca`, it trusts the watch's SSL_CERT_FILE, or the system's authorities.

    `versions` are the lowest and the highest, spelled as TLSv1.2 is.
    """
    trust = (ca or context.env.get("SSL_CERT_FILE"), crl, crl_folder) if verify else (None, None, None)
    named = (*trust, cert, key)
    files = tuple(path and locate(path, context.folder, context.env) for path in named)

    def build() -> ssl.SSLContext:
        stamps = tuple(os.stat(path).st_mtime_ns for path in files if path)
        return _build(verify, verify and check_hostname, files, key_password, versions, stamps)

    try:
        return await in_thread(build)
    except OSError as error:
        why = "it must be PEM" if isinstance(error, ssl.SSLError) else in_words(error)
        lack = None if isinstance(error, ssl.SSLError) else shortage(error)
        text = f"can't load {error.filename or ' or '.join(filter(None, files))}: {why}"
        raise Unreadable(*(lack or (Cause.UNPREPARED, text))) from None


@functools.lru_cache(maxsize=32)
def _build(
    verify: bool,
    check_hostname: bool,
    files: tuple[str | None, ...],
    key_password: str,
    versions: tuple[str | None, str | None],
    _stamps: tuple[int, ...],
) -> ssl.SSLContext:
    """Not HTTP's contexts: they announce HTTP by ALPN, which PostgreSQL refuses."""
    ca, crl, crl_folder, cert, key = files
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname = check_hostname
    if verify:
        tls.load_verify_locations(ca or _system_authorities())
    else:
        tls.verify_mode = ssl.CERT_NONE
    for bound, version in zip(("minimum_version", "maximum_version"), versions, strict=True):
        if version:
            setattr(tls, bound, max(ssl.TLSVersion[f"TLSv{version[4:].replace('.', '_')}"], ssl.TLSVersion.TLSv1_2))
    if crl or crl_folder:
        tls.load_verify_locations(crl, crl_folder)
        tls.verify_flags |= ssl.VERIFY_CRL_CHECK_CHAIN
    if cert:
        tls.load_cert_chain(cert, key, password=key_password)
    return tls


def _system_authorities() -> str:
    import certifi

    system = ssl.get_default_verify_paths().openssl_cafile
    return system if os.path.isfile(system) else certifi.where()


def login_name(context: Context) -> str:
    """The user whom a database's own client logs in as, when none is named."""
    import pwd

    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:  # a container may run under an id that has no name
        return context.env.get("USER", "")
