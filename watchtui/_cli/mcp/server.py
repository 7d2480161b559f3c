"""The MCP server. It is the SDK's low-level one, so that we check the arguments and word the errors ourselves."""

import asyncio
from decimal import Decimal
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from watchtui import __version__
from watchtui._cli.mcp.handlers import Answer, ToolHandlers
from watchtui._cli.mcp.schemas import INSTRUCTIONS, TOOLS
from watchtui._cli.mcp.tasks import Context, Tasks, is_declared
from watchtui._cli.printing.output import complain
from watchtui._control.waiting import keep_runner
from watchtui._core.errors import WatchtuiError
from watchtui._core.secrets.masking import Mask
from watchtui._core.text.values import dump_json, spell
from watchtui._home.environment import Environment
from watchtui._home.paths import Home
from watchtui._store.database import Database, open_database

_MAX_DEPTH, _MAX_NUMBER = 32, 2**53


async def serve(home: Home) -> None:
    """Returns when the client has gone."""
    async with open_database(home) as database:
        server = _server(ToolHandlers(database, Environment.here()), Tasks(database, _as_result))
        keeper = asyncio.create_task(_keep_runner(database))
        try:
            async with stdio_server() as (reader, writer):
                await server.run(reader, writer, server.create_initialization_options())
        except* BrokenPipeError:
            pass
        finally:
            keeper.cancel()


def _server(handlers: ToolHandlers, tasks: Tasks) -> Server[Any]:
    async def list_tools(_: object, __: object) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate({"tools": [{"name": name, **TOOLS[name]} for name in TOOLS]})

    async def call_tool(context: Context, call: types.CallToolRequestParams) -> Any:
        answer = await handlers.answer(call.name, call.arguments or {}, tasks.create if is_declared(context) else None)
        return answer if answer.get("resultType") == "task" else _as_result(answer)

    server: Server[Any] = Server(
        "watchtui", version=__version__, instructions=INSTRUCTIONS, on_list_tools=list_tools, on_call_tool=call_tool
    )
    tasks.serve_on(server)
    return server


def _as_result(answer: Answer) -> types.CallToolResult:
    return types.CallToolResult(
        content=[types.TextContent(type="text", text=dump_json(answer))],
        structured_content=_portable(answer),
        is_error=answer.get("ok") is False,
    )


def _portable(value: object, depth: int = 0) -> object:
    """A target's JSON can be more than a client parses, which would lose the whole answer. Such parts go as text."""
    if isinstance(value, dict) and depth < _MAX_DEPTH:
        return {Mask().text(key): _portable(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list) and depth < _MAX_DEPTH:
        return [_portable(item, depth + 1) for item in value]
    if isinstance(value, int | float | Decimal) and -_MAX_NUMBER < float(Decimal(value)) < _MAX_NUMBER:
        return float(value) if isinstance(value, Decimal) else value
    return None if value is None else Mask().text(spell(value))  # the mask also replaces lone surrogates


async def _keep_runner(database: Database) -> None:
    try:
        await keep_runner(database)
    except WatchtuiError as error:  # the client hears of it in the next answer
        complain(str(error))
