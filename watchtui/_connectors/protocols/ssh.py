"""Holding a dialogue with an appliance's command line, over ssh on a pty."""

import asyncio
import importlib
import re
import time
from contextlib import AsyncExitStack
from functools import partial
from typing import TYPE_CHECKING

from watchtui._connectors.manifest.ssh_dialogue import Dialogue, read_dialogue
from watchtui._connectors.protocols.ssh_script import STILL_SECONDS, Script
from watchtui._core.errors import Refusal, WatchtuiError
from watchtui._core.parsing.fields import under, whole
from watchtui._core.reading import MAX_READING_BYTES, Cause, Decoding, Failure, Reading
from watchtui._core.text.durations import spell_duration
from watchtui._core.text.templates import Lookup
from watchtui._core.text.values import dump_json
from watchtui._system.libraries import require
from watchtui._system.threads import in_thread
from watchtui._targets.failures import OVER_THE_LIMIT, Unreadable, of_connection, unreadable
from watchtui._targets.target import Context

if TYPE_CHECKING:
    from asyncssh import SSHClientProcess

    from watchtui._connectors.protocols.ssh_login import Login

__all__ = ["Dialogue", "converse", "read_dialogue"]

# So large that an appliance neither wraps a command nor pages a reply.
_COLUMNS, _ROWS = 500, 10_000
_CHUNK = 256 * 1024
_HOST = re.compile(r"\w[\w.:%-]{0,254}|::[0-9a-fA-F:.]*")
_SECRET_NAME = re.compile(r"pass(word|wd|phrase)?\b|secret|token", re.IGNORECASE)


async def converse(dialogue: Dialogue, lookup: Lookup, context: Context) -> Reading:
    """The reading's text is {"output", "captured"}. `lookup` gives `args.*` and `settings.*`, or None if unset."""
    references = {
        token: await context.secrets.fill(f"{{{token}}}")
        for token in dialogue.tokens
        if token.startswith(("env.", "secret."))
    }
    for token in (*dialogue.tokens, "args.password", "settings.password"):
        if _SECRET_NAME.search(token) and (secret := lookup(token)):
            context.secrets.hide(secret)
    try:
        require("asyncssh", "an ssh tool")
        await in_thread(
            lambda: importlib.import_module("watchtui._connectors.protocols.ssh_login")
        )  # slow, the first time
        dialogue = dialogue.fill(lambda token: references.get(token, lookup(token)))
        script = Script(dialogue)
        await _run_script(script, _login(lookup), context, dialogue.timeout_sec)
        text = await in_thread(lambda: dump_json(script.result()))
        return Reading(text, decoding=Decoding(replaced="\ufffd" in text))
    except Unreadable as error:
        return unreadable(error.failure)
    except WatchtuiError as error:
        return Reading.failed(Cause.UNPREPARED, str(error))


def _login(lookup: Lookup) -> "Login":
    from watchtui._connectors.protocols.ssh_login import Login

    def given(name: str) -> str | None:
        return lookup(f"args.{name}") or lookup(f"settings.{name}") or None

    if not (host := (given("host") or "").strip().removeprefix("[").removesuffix("]")):
        raise Refusal(
            "an ssh tool needs a host; give it as an argument, or as a setting in config.yaml", argument="host"
        )
    if not _HOST.fullmatch(host) or host.count(":") == 1:
        raise Refusal(
            f'"{host[:100]}" is not a host name or address; give any port and username by themselves', argument="host"
        )
    with under("port"):
        port = whole(typed, 1, 65535) if (typed := given("port")) else None
    # Never from an argument: whoever calls the tool must not choose whom it trusts.
    return Login(host, port, given("username"), given("password"), lookup("settings.known_hosts") or None)


async def _run_script(script: Script, login: "Login", context: Context, seconds: float) -> None:
    deadline, limit = time.monotonic() + seconds, spell_duration(seconds)
    async with AsyncExitStack() as stack:
        try:
            async with asyncio.timeout(seconds):
                terminal = await _open_terminal(login, context, stack)
        except TimeoutError:
            raise Unreadable(Cause.DOWN, f"no answer from {login.host} in {limit}") from None
        received = 0
        while not script.finished:
            if time.monotonic() >= deadline:
                return script.out_of_time(limit)
            if (chunk := await _read_output(terminal)) is None:
                return script.closed()
            if (received := received + len(chunk)) > MAX_READING_BYTES:
                raise Unreadable(Cause.DENIED, f"the output is {OVER_THE_LIMIT}")
            line = await in_thread(partial(script.hear, chunk, time.monotonic()))
            if line is not None:
                try:
                    terminal.stdin.write(f"{line}\n")
                except OSError:
                    raise Unreadable(Cause.DOWN, "the connection closed while it was our turn to type") from None
    return None


async def _open_terminal(login: "Login", context: Context, stack: AsyncExitStack) -> "SSHClientProcess[str]":
    import asyncssh

    from watchtui._connectors.protocols.ssh_login import log_in

    try:
        connection = await log_in(login, context, stack)
        return await connection.create_process(
            request_pty="force",
            term_type="vt100",
            term_size=(_COLUMNS, _ROWS),
            stderr=asyncssh.STDOUT,
            encoding=context.encoding or "utf-8",
            errors="replace",
        )
    except TimeoutError:
        failure = Failure(Cause.DOWN, f"no answer from {login.host}")
    except OSError as error:
        failure = of_connection(error, login.host)
    except asyncssh.Error as error:
        permanent = isinstance(error, asyncssh.KeyExchangeFailed) or "authentication failures" in error.reason
        failure = Failure(Cause.DENIED if permanent else Cause.DOWN, f"ssh: {error.reason[:300]}")
    except ValueError as error:
        failure = Failure(Cause.UNPREPARED, f"ssh: {error}")
    raise Unreadable(failure.cause, failure.text)


async def _read_output(terminal: "SSHClientProcess[str]") -> str | None:
    """More output, "" after a pause, or None once the other side has gone."""
    import asyncssh

    try:
        async with asyncio.timeout(STILL_SECONDS) as pause:
            return await terminal.stdout.read(_CHUNK) or None
    except (OSError, asyncssh.Error):
        return "" if pause.expired() else None
