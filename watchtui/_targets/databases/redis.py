"""A connection to Redis, through redis-py."""

import asyncio
import re
import ssl
from contextlib import suppress
from dataclasses import replace
from typing import Any

from redis import exceptions
from redis.asyncio import Connection

from watchtui._core.kinds.connection_string import Settings
from watchtui._core.kinds.redis import TLS_SCHEMES, RedisSpec, database_number
from watchtui._core.reading import MAX_READING_BYTES, Cause, Reading
from watchtui._core.text.slips import is_one_edit
from watchtui._system.paths import locate
from watchtui._system.threads import in_thread
from watchtui._targets.databases.rows import TooLarge, as_lines, spell_value
from watchtui._targets.databases.session import Disconnected, connect, connect_timeout, of_network, tls_context
from watchtui._targets.failures import Unreadable
from watchtui._targets.target import Context

# These change nothing, though Redis marks as read-only only what reads a key.
_ALWAYS_ALLOWED = (
    *("PING", "INFO", "ROLE", "LASTSAVE", "TIME", "SLOWLOG LEN", "LATENCY LATEST", "MODULE LIST", "CLIENT LIST"),
    *(f"CLUSTER {name}" for name in ("INFO", "NODES", "SHARDS", "SLOTS", "MYID", "COUNTKEYSINSLOT")),
    *(f"PUBSUB {name}" for name in ("CHANNELS", "NUMSUB", "NUMPAT")),
    *(f"SENTINEL {name}" for name in ("MASTER", "MASTERS", "REPLICAS", "GET-MASTER-ADDR-BY-NAME", "CKQUORUM")),
)
# What commands give for a key that is not there. -2 is TTL's, and "none" is TYPE's.
_EMPTY: tuple[object, ...] = (None, 0, b"", [], -2, b"none")
# How many keys are looked through, once, for one that a missing key may be a misspelling of.
_KEYS_COMPARED = 10_000
# Errors that pass by themselves. Any other says that the command is wrong.
_PASSING = re.compile(r"BUSY|MISCONF|OOM|NOREPLICAS|UNBLOCKED|NOMASTERLINK")
_PASSING_CLASSES = (exceptions.MasterDownError, exceptions.ClusterDownError, exceptions.TryAgainError)
# The last two are what redis-py raises when it reads another protocol's bytes.
_DRIVER_ERRORS = (exceptions.RedisError, OSError, ValueError, RecursionError)
# A reply of more bytes than this is spelled off the event loop.
_LARGE_BYTES = 64 * 1024


class _MeteredReader(asyncio.StreamReader):
    """Refuses to receive more than one poll may."""

    received = 0

    def feed_data(self, data: Any) -> None:
        self.received += len(data)
        if self.received > MAX_READING_BYTES:
            self.set_exception(TooLarge())
        else:
            super().feed_data(data)


class _Connection(Connection):
    """Uses streams that are already open. Its own name lookup could delay other watches, and the exit."""

    streams: tuple[asyncio.StreamReader, asyncio.StreamWriter]

    async def _connect(self) -> None:
        self._reader, self._writer = self.streams


class RedisSession:
    """Sends a command only after the server has said that it is read-only."""

    def __init__(self, spec: RedisSpec, context: Context) -> None:
        self._query = spec.query
        self._context = context
        self._reader = _MeteredReader()
        self._connection: _Connection | None = None
        self._allowed = False
        self._key: str | None = None
        self._key_seen = bool(context.cursor)
        self._other_keys: list[str] | None = None

    async def open(self, settings: Settings) -> None:
        context, loop = self._context, asyncio.get_running_loop()
        path = settings.get("socket")
        host = locate(path, context.folder, context.env) if path else settings.get("host", "localhost")
        user, password = settings.get("user"), settings.get("password") or context.env.get("REDISCLI_AUTH")
        if user and not password:
            raise Unreadable(Cause.UNPREPARED, "the URL has a user but no password; write redis://:PASSWORD@host")
        context.secrets.hide(password or "")
        database = database_number(settings.get("dbname", "0"))
        tls = await self._tls(settings) if settings["scheme"] in TLS_SCHEMES else None
        async with connect_timeout(settings):
            try:
                transport, protocol = await loop.create_connection(
                    lambda: asyncio.StreamReaderProtocol(self._reader),
                    sock=await connect(host, int(settings.get("port", 6379))),
                    ssl=tls,
                    server_hostname=host if tls else None,
                )
            except OSError as error:
                raise of_network(error, host) from None
            self._connection = _Connection(
                db=database, username=user, password=password, protocol=2, socket_timeout=None
            )
            self._connection.streams = self._reader, asyncio.StreamWriter(transport, protocol, self._reader, loop)
            try:
                await self._connection.connect()  # type: ignore[no-untyped-call]
            except _DRIVER_ERRORS as error:
                raise _of_error(error) from None

    async def ask(self) -> Reading:
        try:
            return await self._ask()
        except _DRIVER_ERRORS as error:
            raise _of_error(error) from None

    async def close(self) -> None:
        if self._connection:
            self._connection.streams[1].transport.abort()
            await self._connection.disconnect(nowait=True)

    async def _tls(self, settings: Settings) -> ssl.SSLContext:
        return await tls_context(
            self._context,
            verify=not settings.get("ssl_cert_reqs", "").lower().endswith("none"),
            check_hostname=settings.get("ssl_check_hostname", "").lower() != "false",
            ca=settings.get("ssl_ca_certs"),
            cert=settings.get("ssl_certfile"),
            key=settings.get("ssl_keyfile"),
        )

    async def _send(self, *words: str) -> Any:
        assert self._connection
        self._reader.received = 0
        # As bytes, or redis-py would split a first word that has a space, after it was checked whole.
        await self._connection.send_packed_command(self._connection.pack_command(*(word.encode() for word in words)))
        return await self._connection.read_response()

    async def _ask(self) -> Reading:
        # INFO answers while the data is loading, so PING is asked first. Its other errors need not stop a query: a
        # replica may have lost its master, or an account be allowed nothing else.
        with suppress(*([exceptions.ResponseError] if self._query else [])):
            pong = await self._send("PING")
            if pong != b"PONG":
                raise Disconnected("Redis")
        if not self._query:
            return Reading(text='{"value": "PONG"}', searched="PONG", summary="PONG")
        if not self._allowed:
            await self._check_read_only()
            self._allowed = True
        reply = await self._send(*self._query)

        def spell() -> Reading:
            value = _shaped(self._query, reply)
            if len(text := f'{{"value": {spell_value(value)}}}') > MAX_READING_BYTES:
                raise TooLarge
            # INFO is text of the server's own, in which `role:master` can be found.
            searched = as_lines(reply if isinstance(reply, bytes) else value) if "text" in self._context.names else None
            searched = searched and searched.replace("\r\n", "\n")
            return Reading(text=text, searched=searched, summary=f"{self._query[0].upper()} answered")

        reading = await in_thread(spell) if self._reader.received > _LARGE_BYTES else spell()
        with suppress(exceptions.NoPermissionError):
            return await self._with_key(reading, reply, self._key) if self._key is not None else reading
        return reading

    async def _check_read_only(self) -> None:
        name = self._query[0].upper()
        if " " not in name and (name in _ALWAYS_ALLOWED or " ".join(self._query[:2]).upper() in _ALWAYS_ALLOWED):
            return
        if not re.fullmatch(r"[\w.-]+", name):
            raise Unreadable(Cause.DENIED, "in a list, the command and each argument are items of their own")
        try:
            # Since Redis 7, the flags of XINFO GROUPS are those of "xinfo|groups".
            subcommand, command = await self._send("COMMAND", "INFO", "|".join(self._query[:2]), name)
        except exceptions.NoPermissionError:
            text = f"can't check that {name} is read-only: allow this account +command|info"
            raise Unreadable(Cause.DENIED, text) from None
        if not command:
            raise Unreadable(Cause.DENIED, f'the server has no command "{name}"')
        _, _, flags, first_key, *_ = subcommand or command
        if b"readonly" not in flags:
            raise Unreadable(Cause.DENIED, f"a query is read-only, and Redis does not mark {name} so")
        if 0 < first_key < len(self._query) and name != "EXISTS":
            self._key = self._query[first_key]

    async def _with_key(self, reading: Reading, reply: object, key: str) -> Reading:
        """Redis answers for a misspelt key as for a list that was drained, so a key must be seen to be believed.

        As with `gone()`, `wait` and a step after a job only ask whether it is empty now.
        """
        context, doubt = self._context, None
        named = "redis.key_exists" in context.names
        if self._key_seen and not named:
            return reading
        exists = (not named and reply not in _EMPTY) or bool(await self._send("EXISTS", key))
        self._key_seen |= exists
        if not (exists or named):
            accept = "add `or not redis.key_exists` to the condition"
            if twin := await self._similar_key(key):
                doubt = f'there is no key "{key}", but there is "{twin}"; correct the name, or {accept}'
            elif context.stored and not context.after_job:
                doubt = (
                    f'the key "{key}" was never there, so it is already empty or misspelt; if empty will do, {accept}'
                )
        return replace(
            reading, facts={"key_exists": exists}, doubt=doubt, cursor={"key_seen": True} if exists else None
        )

    async def _similar_key(self, key: str) -> str | None:
        """Keys that differ only in their digits are numbered, and not misspelt."""
        if self._other_keys is None:
            self._other_keys = []
            _, keys = await self._send("SCAN", "0", "COUNT", str(_KEYS_COMPARED))
            texts = (each.decode(errors="replace") for each in keys)
            self._other_keys = [each for each in texts if is_one_edit(key, each) and _letters(each) != _letters(key)]
        return next(iter(self._other_keys), None)


def _of_error(error: Exception) -> Unreadable:
    text = str(error)[:1000]
    if isinstance(error, exceptions.BusyLoadingError):
        return Unreadable(Cause.DOWN, "Redis is loading its data")
    if isinstance(error, exceptions.AuthenticationError | exceptions.AuthenticationWrongNumberOfArgsError):
        return Unreadable(Cause.DENIED, f"the login failed: {text}", answered=True)
    if "max number of clients" in text:
        return Unreadable(Cause.THROTTLED, text, answered=True)
    if not isinstance(error, exceptions.ResponseError):
        return Disconnected("Redis")
    if isinstance(error, _PASSING_CLASSES) or _PASSING.match(text):
        return Unreadable(Cause.DOWN, text, answered=True)
    if isinstance(error, exceptions.AskError):
        return Unreadable(Cause.DENIED, f"another node of the cluster has this key: watch {text.split()[-1]}")
    missing = text.lower().startswith(("no such key", "nogroup"))
    return Unreadable(Cause.MISSING if missing else Cause.DENIED, text, answered=True)


def _shaped(query: tuple[str, ...], reply: Any) -> object:
    """Replies that are names and values become mappings, so that a condition can name a field."""
    command = " ".join(query[:2]).upper()
    if query[0].upper() == "INFO" or command == "CLUSTER INFO":
        lines = (line.partition(":") for line in reply.decode(errors="replace").splitlines())
        return {name: _info_value(value) for name, colon, value in lines if colon and not name.startswith("#")}
    if command.startswith("HGETALL ") or command in ("XINFO STREAM", "SENTINEL MASTER"):
        return _mapping(reply)
    return [_mapping(item) for item in reply] if command in ("XINFO GROUPS", "XINFO CONSUMERS") else reply


def _letters(key: str) -> str:
    return re.sub("[0-9]", "", key)


def _mapping(items: list[Any]) -> dict[object, object]:
    return dict(zip(items[::2], items[1::2], strict=True))


def _info_value(text: str) -> object:
    if re.fullmatch(r"[\w.-]+=[^,]*(,[\w.-]+=[^,]*)*", text):
        return {name: _info_value(value) for name, _, value in (pair.partition("=") for pair in text.split(","))}
    return int(text) if re.fullmatch(r"-?(0|[1-9][0-9]{0,18})", text) else text
