"""A connection to PostgreSQL, through asyncpg."""

import asyncio
import ssl
from contextlib import suppress
from typing import Any, cast

import asyncpg

from watchtui._core.kinds.connection_string import Settings
from watchtui._core.kinds.postgres import PostgresSpec
from watchtui._core.kinds.sql import placeholders_in, replace_placeholders
from watchtui._core.reading import Cause, Reading
from watchtui._system.threads import in_thread
from watchtui._targets.databases.postgres_settings import ResolvedLogin, Server, resolve
from watchtui._targets.databases.postgres_transport import Meter, NoTls, SocketLoop
from watchtui._targets.databases.postgres_values import converted, set_codecs, with_text_casts
from watchtui._targets.databases.rows import ROWS_PER_FETCH, Rows, TooLarge
from watchtui._targets.databases.session import (
    GOODBYE_SECONDS,
    Disconnected,
    connect_timeout,
    of_network,
    tls_context,
)
from watchtui._targets.failures import Unreadable
from watchtui._targets.target import Context

# By SQLSTATE, or by its class. Any other error may pass: a server that is starting, a lock, a division by zero.
_CAUSES = {
    **dict.fromkeys(("3D000", "3F000", "42P01"), Cause.MISSING),  # no such database, schema or table
    **dict.fromkeys(("28", "42", "0A", "25001", "25006"), Cause.DENIED),  # the login, the query's text, a write
    **dict.fromkeys(("22P02", "22007", "22008", "22023"), Cause.DENIED),  # a value that is not of its type
    "53300": Cause.THROTTLED,  # too many connections
}
# The connection failed, or the server ended it: at a shutdown, or because it was idle.
_DISCONNECTIONS = ("08", "57P01", "57P02", "57P05")
_STARTING_OR_STOPPING = "57P03"
_DRIVER_ERRORS = (asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError, OSError)
# Whether each try uses TLS.
_TRIES = {"disable": (False,), "allow": (False, True), "prefer": (True, False)}


class PostgresSession:
    """Runs each poll's query in a read-only transaction of its own, which is always rolled back."""

    def __init__(self, spec: PostgresSpec, context: Context) -> None:
        self._spec = spec
        self._context = context
        self._connection: asyncpg.Connection[asyncpg.Record] | None = None
        self._meter: Meter | None = None

    async def open(self, settings: Settings) -> None:
        login = await in_thread(lambda: resolve(settings, self._context))
        wanted = login.settings.get("target_session_attrs", "any").lower()
        errors = []
        for role in ("standby", "any") if wanted == "prefer-standby" else (wanted,):
            for server in login.servers:
                self._context.secrets.hide(server.password)
                try:
                    async with connect_timeout(login.settings):
                        return await self._log_in(login, server, role)
                except Unreadable as error:
                    if error.failure.cause in (Cause.DENIED, Cause.UNPREPARED):
                        raise
                    errors.append(error)
        raise errors[-1]

    async def ask(self) -> Reading:
        assert self._connection and self._meter
        self._meter.received = 0
        try:
            return await self._ask(self._connection)
        except _DRIVER_ERRORS as error:
            if self._meter.overflowed:
                raise TooLarge from None
            if self._connection.is_closed() or isinstance(error, OSError):
                raise Disconnected("PostgreSQL") from None
            raise _of_answer(error) from None
        except (ValueError, OverflowError) as error:  # such as a date before the year 1
            raise Unreadable(
                Cause.DENIED, f"a value can't be read: {error}; cast it with ::text", answered=True
            ) from None

    async def close(self) -> None:
        if self._connection and self._meter:
            # When a query's task is cancelled, asyncpg tells the server so, and `close` waits until it has.
            with suppress(*_DRIVER_ERRORS):
                async with asyncio.timeout(GOODBYE_SECONDS):
                    await self._connection.close()
            self._connection.terminate()
            self._meter.abort()

    async def _log_in(self, login: ResolvedLogin, server: Server, role: str) -> None:
        mode = "disable" if server.host.startswith("/") else login.settings["sslmode"]
        errors: list[Unreadable] = []
        for with_tls in _TRIES.get(mode, (True,)):
            try:
                return await self._connect(login, server, role, await self._tls(login.settings) if with_tls else None)
            except asyncpg.PostgresError as error:
                errors.append(_of_answer(error, login.note if error.sqlstate.startswith("28") else ""))
                if error.sqlstate != "28000":  # pg_hba.conf may have a line for the other way
                    break
            except asyncpg.TargetServerAttributeNotMatched:
                raise Unreadable(Cause.DOWN, f"the server is not {role}, as target_session_attrs asks") from None
            except NoTls:
                if mode not in _TRIES:
                    text = f"the server has no TLS, but sslmode is {mode}"
                    raise Unreadable(Cause.DENIED, text, answered=True) from None
            except OSError as error:
                errors.append(of_network(error, server.host))
                if not isinstance(error, ssl.SSLError):
                    break
            except (asyncpg.InterfaceError, asyncpg.InternalClientError):
                raise Disconnected("PostgreSQL") from None
        raise errors[-1]

    async def _connect(self, login: ResolvedLogin, server: Server, role: str, tls: ssl.SSLContext | None) -> None:
        settings, connector = login.settings, SocketLoop(server, login.settings, tls)
        passed_on: Settings = {
            key: settings[key] for key in ("application_name", "options", "search_path") if key in settings
        }
        try:
            # Whatever is left out here, asyncpg would take from the polling process's environment.
            self._connection = await asyncpg.connect(
                host=server.host,
                port=server.port,
                user=settings["user"],
                password=server.password,
                database=settings["dbname"],
                ssl=False,
                direct_tls=False,
                target_session_attrs=cast(Any, role),
                server_settings={"application_name": "watchtui", **passed_on},
                statement_cache_size=0,
                timeout=cast(float, None),
                loop=cast(asyncio.AbstractEventLoop, connector),
            )
        except BaseException as error:
            if connector.meter:
                connector.meter.abort()
                if connector.meter.refusal and isinstance(error, Exception):
                    raise connector.meter.refusal from None
            raise
        self._meter = connector.meter
        if self._spec.query:
            await set_codecs(self._connection)

    async def _tls(self, settings: Settings) -> ssl.SSLContext:
        mode, ca = settings["sslmode"], settings.get("sslrootcert")
        if mode == "verify-ca" and not ca:
            text = "without sslrootcert=FILE, verify-ca would pass any public certificate; add it, or use verify-full"
            raise Unreadable(Cause.UNPREPARED, text)
        self._context.secrets.hide(settings.get("sslpassword", ""))
        return await tls_context(
            self._context,
            verify=mode.startswith("verify") or (mode == "require" and bool(ca)),
            check_hostname=mode == "verify-full",
            ca=None if ca == "system" else ca,
            cert=None if settings.get("sslcertmode", "").lower() == "disable" else settings.get("sslcert"),
            key=settings.get("sslkey"),
            key_password=settings.get("sslpassword", ""),
            crl=settings.get("sslcrl"),
            crl_folder=settings.get("sslcrldir"),
            versions=(settings.get("ssl_min_protocol_version"), settings.get("ssl_max_protocol_version")),
        )

    async def _ask(self, connection: "asyncpg.Connection[asyncpg.Record]") -> Reading:
        transaction = connection.transaction(readonly=True)
        await transaction.start()
        # As the transaction's first query, this also keeps it from being made writable.
        in_recovery = await connection.fetchval("SELECT pg_catalog.pg_is_in_recovery()")
        if self._spec.query:
            reading = (await self._rows(connection, self._spec.query)).reading(in_recovery=in_recovery)
        else:
            summary = "logged in; the server is in recovery" if in_recovery else "logged in"
            reading = Reading(text="", facts={"in_recovery": in_recovery}, summary=summary)
        await transaction.rollback()
        return reading

    async def _rows(self, connection: "asyncpg.Connection[asyncpg.Record]", query: str) -> Rows:
        # Each use of a value is a parameter of its own, since it may be a number in one place and text in another.
        values = [self._spec.parameters[index] for index in placeholders_in(query)]
        numbers = iter(range(1, len(values) + 1))
        statement = await connection.prepare(replace_placeholders(query, lambda _: f"${next(numbers)}"))
        if values:
            if len(types := statement.get_parameters()) != len(values):
                raise Unreadable(
                    Cause.DENIED, "a variable in a query is a whole value, so it takes no quotes", answered=True
                )
            # asyncpg sends text only as text, so the server converts it to the type that it has just inferred.
            casts = (f"(${number}::text::{_type_name(type_)})" for number, type_ in enumerate(types, 1))
            statement = await connection.prepare(replace_placeholders(query, lambda _: next(casts)))
        attributes = statement.get_attributes()
        rows = Rows((attribute.name for attribute in attributes), searched="text" in self._context.names)
        if cast_query := with_text_casts(statement.get_query(), attributes):
            statement = await connection.prepare(cast_query)
        cursor = await statement.cursor(*values)
        while batch := await cursor.fetch(ROWS_PER_FETCH):
            columns = zip(zip(*batch, strict=True), statement.get_attributes(), strict=True)
            rows.add([converted(column, attribute.type) for column, attribute in columns])
            if len(batch) < ROWS_PER_FETCH:
                break
        return rows


def _of_answer(error: Exception, note: str = "") -> Unreadable:
    if not isinstance(error, asyncpg.PostgresError):
        advice = "; cast it with ::text" if isinstance(error, asyncpg.UnsupportedClientFeatureError) else ""
        return Unreadable(Cause.DENIED, f"the query can't be run: {str(error).splitlines()[0]}{advice}", answered=True)
    state, text = error.sqlstate, str(error.args[0])[:1000]
    if state.startswith(_DISCONNECTIONS) and state != "08P01":  # PgBouncer gives 08P01 for its own refusals
        return Disconnected("PostgreSQL")
    cause = Cause.DENIED if "authentication failed" in text else _CAUSES.get(state) or _CAUSES.get(state[:2])
    return Unreadable(cause or Cause.DOWN, text + note, answered=state != _STARTING_OR_STOPPING)


def _type_name(type_: asyncpg.types.Type) -> str:
    name = type_.name.removesuffix("[]")
    quoted = ".".join('"' + part.replace('"', '""') + '"' for part in (type_.schema, name))
    return quoted + type_.name[len(name) :]
