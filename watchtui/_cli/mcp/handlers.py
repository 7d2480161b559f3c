"""What each of the assistant's tools does."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from contextlib import aclosing, suppress
from dataclasses import replace

from watchtui._cli.commands.tools import describe
from watchtui._cli.mcp.records import assistant_record, listed_record
from watchtui._cli.mcp.schemas import DEFAULT_LISTED, DEFAULT_WAIT, LONGEST_WAIT, MOST_LISTED, TOOLS
from watchtui._cli.printing.output import masked_error
from watchtui._connectors.catalog import load_catalog
from watchtui._connectors.manifest.model import Tool
from watchtui._connectors.translate.start_watch import NO_DONE_CONDITION
from watchtui._control import client, waiting
from watchtui._control.admission import Batch, Request, admit
from watchtui._core.definitions.options import SUCCESS_KEYS
from watchtui._core.errors import Refusal, WatchtuiError, unknown
from watchtui._core.kinds.tool import tool_name
from watchtui._core.parsing.fields import Fields, duration, text, whole, word
from watchtui._core.text.durations import spell_duration
from watchtui._core.watch import STORED_STATES, State, Watch
from watchtui._home.config import Config, load_config
from watchtui._home.environment import Environment
from watchtui._store import queries
from watchtui._store.database import Database
from watchtui._system.threads import in_thread

Answer = dict[str, object]
NewTask = Callable[[int], Awaitable[Answer]]


class ToolHandlers:
    """Answers MCP tool calls, with one method for each of TOOLS."""

    def __init__(self, database: Database, environment: Environment) -> None:
        self._database = database
        self._environment = environment

    async def answer(self, name: str, arguments: Mapping[str, object], new_task: NewTask | None = None) -> Answer:
        """With `new_task`, a wait is answered with a task."""
        try:
            if name not in TOOLS:
                raise Refusal(unknown("tool", name, TOOLS))
            self._database.check_in_place()
            fields = Fields(arguments, TOOLS[name]["inputSchema"]["properties"])
            if new_task and name == "wait_watch":
                return await new_task(fields.need("watch_id", whole))
            answer: Answer = await getattr(self, name)(fields)
        except WatchtuiError as error:
            return {"ok": False, "error": masked_error(str(error))}
        except Exception as error:  # its text could hold a secret
            return {"ok": False, "error": getattr(error, "strerror", None) or f"internal error: {type(error).__name__}"}
        return answer

    async def start_watch(self, fields: Fields) -> Answer:
        polling = fields.need("poll", tool_name)
        [watch] = await client.add(self._database, await in_thread(lambda: self._admit(polling, fields.given())))
        note = (
            f"Watching in the background, every {spell_duration(watch.every)}; the user will be told the verdict. "
            "Stop polling: say that the watch is running, and end your turn. "
            "Call wait_watch only if your next step needs the outcome."
        )
        return {"ok": True, "watch_id": watch.id, "polling": polling, "note": note}

    def _admit(self, polling: str, keys: Mapping[str, object]) -> Batch:
        home = self._database.home
        config = load_config(home)
        tool = load_catalog(home).find(polling)
        if problem := _why_not_pollable(tool, config):
            raise Refusal(f"{polling} {problem}")
        if not (keys.get("done_match") or keys.get("done_path") or tool.preset.keys() & set(SUCCESS_KEYS)):
            raise Refusal(f"{polling} has no conditions of its own, so {NO_DONE_CONDITION}")
        return admit([Request(keys)], home, config, self._environment, origin="mcp", assistant=True)

    async def list_tools(self, fields: Fields) -> Answer:
        home = self._database.home
        config, tools = await in_thread(lambda: (load_config(home), load_catalog(home).tools.values()))
        allowed = [tool for tool in tools if not _why_not_pollable(tool, config)]
        connectors = dict.fromkeys(tool.connector.id for tool in allowed)
        if (wanted := fields.get("connector", text)) and wanted not in connectors:
            raise Refusal(unknown("connector", wanted, connectors))
        chosen = (tool for tool in allowed if not wanted or tool.connector.id == wanted)
        described = (describe(_as_offered(tool), config) for tool in chosen)
        needed = ("name", "description", "parameters", "watch")
        return {"ok": True, "tools": [{key: tool[key] for key in needed} for tool in described]}

    async def list_watches(self, fields: Fields) -> Answer:
        newest: deque[Watch] = deque(maxlen=min(fields.get("limit", whole, DEFAULT_LISTED), MOST_LISTED))
        total = 0
        state, origin = fields.get("state", _state), fields.get("origin", text) or None
        async for watch in queries.watches(self._database, state, origin):
            newest.append(watch)
            total += 1
        return {"ok": True, "watches": list(map(listed_record, reversed(newest))), "total": total}

    async def get_watch(self, fields: Fields) -> Answer:
        return assistant_record(await queries.watch(self._database, fields.need("watch_id", whole)))

    async def wait_watch(self, fields: Fields) -> Answer:
        watch_id = fields.need("watch_id", whole)
        seconds = min(fields.get("timeout_sec", _seconds, DEFAULT_WAIT), LONGEST_WAIT)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds), aclosing(waiting.verdicts(self._database, [watch_id])) as verdicts:
                return assistant_record(await anext(verdicts))
        return await self.get_watch(fields)

    async def cancel_watch(self, fields: Fields) -> Answer:
        [watch] = (await client.cancel(self._database, [fields.need("watch_id", whole)])).watches
        return assistant_record(watch)


def _as_offered(tool: Tool) -> Tool:
    """The tool without the parameters that an assistant may not give."""
    return replace(tool, parameters={name: each for name, each in tool.parameters.items() if each.for_assistants})


def _why_not_pollable(tool: Tool, config: Config) -> str | None:
    """Why an assistant may not poll the tool."""
    if tool.unsupported:
        return f"is unsupported: {tool.unsupported}"
    if tool.destructive:
        return "is destructive, so it is never polled; list_tools gives the tools that can be"
    remedy = "so assistants may poll it only if the user lists it under pollable in config.yaml"
    if not tool.is_safe(config):
        return f"may change something, {remedy}"
    if tool.name not in config.pollable and tool.takes_server_from_arguments:
        return f"sends credentials, if it has any, to whichever server its arguments name, {remedy}"
    return None


def _state(node: object) -> State:
    if (name := word(node).lower()) not in STORED_STATES:
        raise Refusal(unknown("state", name, STORED_STATES))
    return State(name)


def _seconds(node: object) -> float:
    return 0 if word(node) in ("0", "0.0") else duration(node)
