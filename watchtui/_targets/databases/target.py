"""A database, which is readable when it lets us log in and answers."""

import asyncio
from dataclasses import replace
from pkgutil import resolve_name
from typing import ClassVar

from watchtui._core.errors import Refusal
from watchtui._core.kinds import mysql, postgres, redis
from watchtui._core.kinds.connection_string import Settings, Syntax, is_reference
from watchtui._core.kinds.sql import why_not_read_only
from watchtui._core.reading import Cause, Failure, Reading
from watchtui._system.threads import in_thread
from watchtui._targets.databases.session import DatabaseSession, Disconnected
from watchtui._targets.failures import Unreadable
from watchtui._targets.target import Context


class _DatabaseTarget:
    """Keeps one session between polls, and replaces it after any error."""

    syntax: ClassVar[Syntax]
    # "module:Class" of its Session. A driver takes up to 100 ms to import, so that is done off the event loop.
    session_class: ClassVar[str]

    def __init__(self, spec: postgres.PostgresSpec | mysql.MysqlSpec | redis.RedisSpec, context: Context) -> None:
        self._spec = spec
        self._context = context
        self._session: DatabaseSession | None = None
        self._closing: set[asyncio.Task[None]] = set()
        self._importing = False
        self._querying = False
        # An open session blocks DROP DATABASE and a smart shutdown, or outlives the database and goes on answering.
        self._keeps_session = not context.reconnect and context.names.isdisjoint(("gone", "reachable"))

    async def read(self) -> Reading:
        self._querying = False
        if isinstance(self._spec.query, str) and (problem := why_not_read_only(self._spec.query)):
            return Reading.failed(Cause.UNPREPARED, problem)
        try:
            reading = await self._ask()
        except Unreadable as error:
            self._discard_session()
            return Reading(failure=error.failure)
        except BaseException:
            self._discard_session()
            raise
        if reading.cursor:  # the next session goes on from it
            self._context = replace(self._context, cursor=reading.cursor)
        if not self._keeps_session:
            self._discard_session()
        return reading

    def timed_out(self, text: str) -> Reading:
        if self._importing:
            return Reading.failed(Cause.LOCAL, f"{text}: the database's driver was still being loaded")
        if not self._querying:
            return Reading.failed(Cause.DOWN, text)
        advice = "the query was cancelled, so raise `poll_timeout` if it needs longer"
        return Reading(failure=Failure(Cause.DOWN, f"{text}; {advice}", answered=not self._keeps_session))

    async def close(self) -> None:
        self._discard_session()
        if self._closing:
            await asyncio.wait(self._closing)

    async def _ask(self) -> Reading:
        if self._session:
            self._querying = bool(self._spec.query)
            try:
                return await self._session.ask()
            except Disconnected:  # servers and proxies drop idle connections, which says nothing of the database
                self._querying = False
                self._discard_session()
        if self._closing:
            await asyncio.wait(self._closing)
        settings = await self._settings()
        self._importing = True
        session_class = await in_thread(lambda: resolve_name(self.session_class))
        self._importing = False
        session: DatabaseSession = session_class(self._spec, self._context)
        self._session = session
        try:
            await session.open(settings)
        except Refusal as refusal:
            raise Unreadable(Cause.UNPREPARED, str(refusal)) from None
        self._querying = bool(self._spec.query)
        return await session.ask()

    async def _settings(self) -> Settings:
        """References are filled in after the URL is taken apart, so a secret's characters need no escapes."""
        url, secrets = self._spec.url, self._context.secrets
        try:
            if is_reference(url):
                settings = self.syntax.parse(self.syntax.with_scheme((await secrets.fill(url)).strip()))
            else:
                settings = {key: await secrets.fill(value) for key, value in self.syntax.parse(url).items()}
                self.syntax.check(settings)
        except Refusal as refusal:
            raise Unreadable(Cause.UNPREPARED, f"the URL can't be used: {refusal}") from None
        if problem := self.syntax.unenforceable(settings):
            raise Unreadable(Cause.UNPREPARED, problem)
        for key in ("password", "sslpassword"):
            secrets.hide(settings.get(key, ""))
        return {key: value for key, value in settings.items() if value}

    def _discard_session(self) -> None:
        """It closes in a task of its own, because a cancelled read must return at once."""
        if self._session:
            closing = asyncio.create_task(self._session.close())
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)
            self._session = None


class PostgresTarget(_DatabaseTarget):
    """Reads PostgreSQL."""

    syntax = postgres.SYNTAX
    session_class = "watchtui._targets.databases.postgres:PostgresSession"


class MysqlTarget(_DatabaseTarget):
    """Reads MySQL and MariaDB."""

    syntax = mysql.SYNTAX
    session_class = "watchtui._targets.databases.mysql:MysqlSession"


class RedisTarget(_DatabaseTarget):
    """Reads Redis and Valkey."""

    syntax = redis.SYNTAX
    session_class = "watchtui._targets.databases.redis:RedisSession"
