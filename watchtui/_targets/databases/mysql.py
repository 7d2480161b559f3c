"""A connection to MySQL or MariaDB, through PyMySQL. It blocks, so each call runs in a thread."""

import asyncio
import re
import secrets
import socket
import ssl
import struct
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any, TypeVar

import pymysql
from pymysql.constants import FIELD_TYPE
from pymysql.converters import encoders
from pymysql.cursors import SSCursor

from watchtui._core.kinds.connection_string import Settings
from watchtui._core.kinds.mysql import MysqlSpec, ssl_mode
from watchtui._core.kinds.sql import placeholders_in, replace_placeholders
from watchtui._core.reading import Cause, Reading
from watchtui._system.paths import locate
from watchtui._system.threads import in_thread
from watchtui._targets.databases.rows import ROWS_PER_FETCH, JsonColumn, Rows, TooLarge
from watchtui._targets.databases.session import (
    GOODBYE_SECONDS,
    MAX_RECEIVED_BYTES,
    Disconnected,
    connect,
    connect_timeout,
    login_name,
    of_network,
    tls_context,
)
from watchtui._targets.failures import Unreadable
from watchtui._targets.target import Context

T = TypeVar("T")

# By error number. Those that are left out are judged by their SQLSTATE.
_CAUSES = {
    **dict.fromkeys((1049, 1146), Cause.MISSING),  # no such database or table
    **dict.fromkeys((1040, 1203, 1226), Cause.THROTTLED),  # too many connections
    1129: Cause.DENIED,  # this host is blocked until somebody flushes the host cache
    **dict.fromkeys((1044, 1045, 1130, 1251, 1698, 1820, 1862, 2026, 2059, 3118, 3159, 4151), Cause.DENIED),  # login
    **dict.fromkeys((1046, 1052, 1054, 1064, 1111, 1142, 1143, 1193, 1210, 1227, 1267, 1305, 1792), Cause.DENIED),
}
_LASTING_STATES = ("28", "42", "0A")
# The connection failed, or the server ended it: at a shutdown, on a KILL, or because it was idle.
_DISCONNECTIONS = (0, 1053, 1927, 2003, 2006, 2013, 4031)
# The last four are what PyMySQL raises when it reads another protocol's bytes.
_DRIVER_ERRORS = (pymysql.Error, OSError, struct.error, ValueError, IndexError, AttributeError)

# The text before a placeholder where the server takes only an integer.
_BEFORE_COUNT = re.compile(r"\b(?:limit|offset)\s+(?:\S+\s*,\s*)?\Z", re.IGNORECASE)
_ASKS_FOR_PUBLIC_KEY = (b"\1", b"\2")
# A value that was cut or made 0 to fit its place, for which the server only warns.
_TRUNCATED = 1292

_INTEGERS = (FIELD_TYPE.TINY, FIELD_TYPE.SHORT, FIELD_TYPE.INT24, FIELD_TYPE.LONG, FIELD_TYPE.LONGLONG, FIELD_TYPE.YEAR)
# Any other type keeps the server's spelling.
_DECODERS: dict[Any, Any] = {
    **dict.fromkeys(_INTEGERS, int),
    **dict.fromkeys((FIELD_TYPE.DECIMAL, FIELD_TYPE.NEWDECIMAL, FIELD_TYPE.FLOAT, FIELD_TYPE.DOUBLE), Decimal),
    **dict.fromkeys((FIELD_TYPE.DATETIME, FIELD_TYPE.TIMESTAMP), lambda text: text.replace(" ", "T")),
    FIELD_TYPE.BIT: int.from_bytes,
    FIELD_TYPE.JSON: JsonColumn,
}


class _MeteredConnection(pymysql.Connection):
    """Refuses to receive more than one poll may, and to give a password away as MySQL's own client would not."""

    received = 0
    may_fetch_public_key = True
    # It has TLS, or is a Unix socket.
    _secure: bool

    def _process_auth(self, plugin_name: bytes, *others: object) -> object:
        if plugin_name == b"mysql_clear_password" and not self._secure:
            raise _login_refused("the server asks for the password in clear, and the connection has no TLS")
        try:
            return super()._process_auth(plugin_name, *others)  # type: ignore[misc]
        except RuntimeError:
            if plugin_name != b"client_ed25519":
                raise
            raise _login_refused("this account logs in with ed25519; install pynacl beside watchtui") from None

    def write_packet(self, payload: bytes) -> None:
        if payload in _ASKS_FOR_PUBLIC_KEY and not (self.may_fetch_public_key or self._secure):
            raise _login_refused("without TLS the login needs the server's key, but allowPublicKeyRetrieval is false")
        super().write_packet(payload)

    def _read_bytes(self, num_bytes: int) -> bytes:
        self.received += num_bytes
        if self.received > MAX_RECEIVED_BYTES:
            raise TooLarge
        return super()._read_bytes(num_bytes)  # type: ignore[misc, no-any-return]


class _Cursor(SSCursor):
    """Leaves unread rows unread, where PyMySQL's own would fetch them all when it is collected."""

    def __del__(self) -> None:
        if result := getattr(self.connection, "_result", None):
            result.unbuffered_active = False


class MysqlSession:
    """Runs each poll's query in a read-only transaction of its own, which is always rolled back."""

    def __init__(self, spec: MysqlSpec, context: Context) -> None:
        self._spec = spec
        self._context = context
        self._settings: Settings = {}
        self._host = ""
        self._connection: _MeteredConnection | None = None
        # A duplicate of the connection's socket. Shutting it down frees a thread that waits for a hung server.
        self._socket: socket.socket | None = None
        self._call: asyncio.Future[Any] | None = None
        self._querying = False
        # Behind a balancer a connection's id may be another client's too, so the query is known by this comment.
        self._tag = f"/* watchtui {secrets.token_hex(8)} */ "

    async def open(self, settings: Settings) -> None:
        context, self._settings = self._context, settings
        path = settings.get("socket")
        self._host = locate(path, context.folder, context.env) if path else settings.get("host", "localhost")
        password = settings.get("password") or context.env.get("MYSQL_PWD", "")
        context.secrets.hide(password)
        if (mode := ssl_mode(settings)) == "preferred" and path:
            mode = "disabled"
        tls = None if mode in ("disabled", "preferred") else await self._tls(mode)
        async with connect_timeout(settings):
            try:
                self._socket = await connect(self._host, int(settings.get("port", 3306)))
            except OSError as error:
                raise of_network(error, self._host) from None
            sock = self._socket.dup()

            def log_in() -> None:
                with sock:
                    self._connection = _MeteredConnection(
                        host="localhost" if path else self._host,
                        user=settings.get("user") or login_name(context),
                        password=password.encode(),
                        database=settings.get("dbname"),
                        ssl=tls,
                        ssl_disabled=mode == "disabled",
                        conv={**encoders, **_DECODERS},
                        autocommit=True,
                        program_name="watchtui",
                        defer_connect=True,
                    )
                    # PyMySQL can't tell this of a socket that it is given, and the server expects it to know.
                    self._connection._secure = bool(path)
                    self._connection.may_fetch_public_key = settings.get("allowPublicKeyRetrieval") != "false"
                    self._connection.connect(sock.dup())

            await self._run(log_in)

    async def ask(self) -> Reading:
        return await self._run(self._ask)

    async def close(self) -> None:
        if self._call and not self._call.done() and self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
            await asyncio.wait([self._call])
        if self._connection:
            with suppress(*_DRIVER_ERRORS):
                self._connection.close()
        if self._socket:
            self._socket.close()
        if self._querying:
            await self._kill_query()

    async def _tls(self, mode: str) -> ssl.SSLContext:
        return await tls_context(
            self._context,
            verify=mode.startswith("verify"),
            check_hostname=mode == "verify_identity",
            ca=self._settings.get("ssl-ca"),
            cert=self._settings.get("ssl-cert"),
            key=self._settings.get("ssl-key"),
        )

    async def _run(self, work: Callable[[], T]) -> T:
        self._call = call = in_thread(work)
        call.add_done_callback(lambda _: call.exception())  # or asyncio would log that of a call that was given up on
        try:
            return await asyncio.shield(call)
        except _DRIVER_ERRORS as error:
            raise self._of_error(error) from None

    def _of_error(self, error: Exception) -> Unreadable:
        if isinstance(network := getattr(error, "original_exception", None), ssl.SSLError):
            return of_network(network, self._host)
        number = error.args[0] if isinstance(error, pymysql.Error) and len(error.args) > 1 else 0
        if number in _DISCONNECTIONS:
            return Disconnected("MySQL")
        self._querying = False  # the server has answered
        lasting = (getattr(error, "sqlstate", None) or "").startswith(_LASTING_STATES)
        cause = _CAUSES.get(number, Cause.DENIED if lasting else Cause.DOWN)
        return Unreadable(cause, str(error.args[1])[:1000], answered=True)

    def _ask(self) -> Reading:
        assert self._connection
        self._connection.received = 0
        cursor = self._connection.cursor(_Cursor)
        if not (query := self._spec.query):
            cursor.execute("SELECT 1")
            cursor.fetchall()
            return Reading(text="", summary="logged in")
        cursor.execute("START TRANSACTION READ ONLY")
        if used := placeholders_in(query):
            # PyMySQL would paste the values into the text. A prepared statement has the server bind them.
            cursor.execute("PREPARE watchtui FROM %s", [self._tag + replace_placeholders(query, lambda _: "?")])
            variables = [f"@watchtui_{number}" for number in range(len(used))]
            cursor.execute("SET " + ", ".join(f"{name} = %s" for name in variables), _values(self._spec))
            query = "EXECUTE watchtui USING " + ", ".join(variables)
        self._querying = True
        cursor.execute(self._tag + query)
        rows = Rows((column[0] for column in cursor.description or ()), searched="text" in self._context.names)
        while batch := cursor.fetchmany(ROWS_PER_FETCH):
            rows.add(list(zip(*batch, strict=True)))
        self._querying = False
        if used and cursor.warning_count:
            self._check_no_value_was_cut()
        cursor.execute("ROLLBACK")
        return rows.reading()

    def _check_no_value_was_cut(self) -> None:
        """In `done = {flag}`, the text "true" would count as 0, and match the rows that are not done."""
        assert self._connection
        for _, number, text in self._connection.show_warnings():  # type: ignore[no-untyped-call]
            if number == _TRUNCATED and any(f"'{value}'" in text for value in self._spec.parameters):
                raise Unreadable(Cause.DENIED, f"a parameter is not of its column's type: {text}", answered=True)

    async def _kill_query(self) -> None:
        """A server goes on with a query whose client has left, until it has rows to send."""
        killer = MysqlSession(MysqlSpec(self._spec.url), self._context)

        def kill() -> None:
            assert killer._connection
            cursor = killer._connection.cursor()
            cursor.execute("SELECT ID FROM information_schema.PROCESSLIST WHERE LOCATE(%s, INFO) = 1", [self._tag])
            for (connection_id,) in cursor.fetchall():
                cursor.execute("KILL %s", [connection_id])

        try:
            with suppress(Unreadable, OSError):
                async with asyncio.timeout(GOODBYE_SECONDS):
                    await killer.open(self._settings)
                    await killer._run(kill)
        finally:
            await killer.close()


def _values(spec: MysqlSpec) -> list[str | int]:
    """For each placeholder in turn. Any other stays text, since as a number 007 would also match the text 7."""
    before = replace_placeholders(spec.query or "", lambda _: "?\0").split("\0")
    values: list[str | int] = []
    for number, index in enumerate(placeholders_in(spec.query or "")):
        value, is_count = spec.parameters[index], _BEFORE_COUNT.search("".join(before[: number + 1])[-200:-1])
        values.append(int(value) if is_count and re.fullmatch("[0-9]{1,19}", value) else value)
    return values


def _login_refused(why: str) -> Unreadable:
    return Unreadable(Cause.DENIED, why, answered=True)
