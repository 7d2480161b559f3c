"""Running a tool once, for `watchtui call` or as an action, and registering the watch of its `async` block."""

from collections.abc import Collection, Mapping
from contextlib import AsyncExitStack
from dataclasses import asdict, dataclass, replace
from typing import Any

from watchtui._connectors.inputs import gather_inputs
from watchtui._connectors.manifest.settings import settings_for
from watchtui._connectors.permissions import check_arguments, usable_tool
from watchtui._connectors.protocols.dispatch import ToolRunner
from watchtui._connectors.translate.async_block import ToolCall, from_block
from watchtui._connectors.translate.secret_references import fill_arguments
from watchtui._control import client
from watchtui._control.admission import Batch, Request, admit
from watchtui._core.definitions.add_context import AddContext
from watchtui._core.errors import Refusal, WatchtuiError
from watchtui._core.parsing.fields import under
from watchtui._core.reading import Reading
from watchtui._core.secrets.masking import TypedSecrets
from watchtui._core.text.durations import spell_duration
from watchtui._core.text.templates import lookup_in, references
from watchtui._core.text.values import poll_of
from watchtui._core.verdicts.outbox import Status
from watchtui._home.config import Config
from watchtui._home.environment import Environment
from watchtui._home.paths import Home
from watchtui._home.secrets import Secrets
from watchtui._store import adding
from watchtui._store.database import Database, open_database
from watchtui._store.format import StoreError
from watchtui._system.concurrency_limits import time_limit
from watchtui._targets.target import Context

_LONGEST_CHAIN = 3
# An ssh dialogue keeps its own time, and can tell what it was waiting for.
_USUAL_SECONDS = {"http": 60, "shell": 600}


@dataclass(frozen=True, slots=True)
class Called:
    """The outcome of one call of a tool."""

    ok: bool
    # Masked.
    result: object = None
    error: str | None = None
    watch_id: int | None = None
    # The tool ran, but its watch could not be registered.
    watch_error: str | None = None
    # It was given up at its time limit, so it may have done its work all the same.
    cut_off: bool = False


async def call_tool(
    name: str, args: Mapping[str, object], home: Home, config: Config, environment: Environment, *, origin: str
) -> Called:
    """Raises WatchtuiError for whatever can be known before the tool runs."""
    caller = _Caller(home, config, Secrets(environment, lambda: config), origin, link=1)
    call = caller.prepare(name, args)
    async with AsyncExitStack() as stack:
        database = await stack.enter_async_context(open_database(home)) if call.tool.starts_watch else None
        called = await caller.make(call, database)
        if database and called.watch_id is not None:
            await client.wake_runner(database)
        return called


async def act_with_tool(
    action: Mapping[str, Any],
    payload: Mapping[str, Any],
    secrets: Secrets,
    home: Home,
    config: Config,
    database: Database | None,
) -> tuple[Status, str]:
    """Without a database, as under `wait`, the tool's own watch is not registered."""
    caller = _Caller(home, config, secrets, payload["origin"] or "action", link=payload["link"] + 1)
    call = caller.prepare(action["tool"], *fill_arguments(action["args"], lookup_in({}), payload["values"].get))
    has_room = payload["link"] < _LONGEST_CHAIN
    try:
        called = await caller.make(call, database if call.tool.starts_watch and has_room else None)
    except StoreError as error:  # met while checking that there is room for the tool's own watch
        return Status.PENDING, f"not started: {error}"
    if not called.ok:
        return Status.UNKNOWN if called.cut_off else Status.FAILED, f"{call.tool.name}: {called.error}"
    if called.watch_error:
        return Status.FAILED, f"{call.tool.name} ran, but its watch could not be started: {called.watch_error}"
    if called.watch_id is not None:
        return Status.DONE, f"{call.tool.name} ran, and started watch {called.watch_id}"
    why = f"a chain ends at {_LONGEST_CHAIN} watches" if database else "`wait` stores nothing"
    unwatched = f"; it is not watched, as {why}" if call.tool.starts_watch else ""
    return Status.DONE, f"{call.tool.name} ran{unwatched}"


@dataclass(frozen=True, slots=True)
class _Caller:
    """Checks and runs a tool call, and registers its watch."""

    home: Home
    config: Config
    secrets: Secrets
    origin: str
    # The position, in its chain of watches, of the watch that this call would register.
    link: int

    def prepare(self, name: str, given: Mapping[str, object], outside: Collection[str] = ()) -> ToolCall:
        tool = usable_tool(name, self.home, self.config)
        args = check_arguments(
            tool, given, self.config, lambda key, value: key not in outside and any(references(value))
        )
        return ToolCall(tool, args, settings_for(tool, args, self.config), outside)

    async def make(self, call: ToolCall, database: Database | None) -> Called:
        """Without a database, no watch is registered."""
        mask = self.secrets.mask
        if database:
            self._admit(call)
            await adding.check_room(database, self.config.max_active)
        limit = call.tool.timeout or _USUAL_SECONDS.get(call.tool.protocol)
        try:
            reading = await self._run(call, limit)
        except TimeoutError:
            error = f"no answer in {spell_duration(limit or 0)}; it may have taken effect all the same"
            return Called(False, error=error, cut_off=True)
        if reading.failure:
            return Called(False, error=mask.text(reading.failure.text))
        call = replace(call, result=poll_of((reading.text or "").strip()))
        result = mask.value(call.result)
        if not database:
            return Called(True, result)
        try:
            [watch] = await client.add(database, self._admit(call), start=False)
        except (WatchtuiError, OSError) as error:
            return Called(True, result, watch_error=mask.text(str(error)))
        return Called(True, result, watch_id=watch.id)

    async def _run(self, call: ToolCall, limit: float | None) -> Reading:
        environment = self.secrets.environment
        runs = ToolRunner(Context(environment.folder, environment.env, self.secrets, umask=environment.umask))
        try:
            inputs = await gather_inputs(call.tool, call.args, call.outside, self.config, self.secrets)
            async with time_limit(limit):
                return await runs.run(call.tool, inputs)
        except WatchtuiError as error:
            raise Refusal(self.secrets.mask.text(str(error))) from None
        finally:
            await runs.close()

    def _admit(self, call: ToolCall) -> Batch:
        with under(f"{call.tool.name}: async"):
            keys, add_context, secrets = from_block(call, self.secrets.mask)
            hidden = TypedSecrets(self.secrets.environment.hidden, self.secrets.environment.env)
            concealed: Any = hidden.conceal([keys, asdict(replace(add_context, link=self.link))], secrets)
            environment = replace(self.secrets.environment, hidden=hidden.values)
            request = Request(concealed[0], AddContext(**concealed[1]))
            return admit([request], self.home, self.config, environment, origin=self.origin)
