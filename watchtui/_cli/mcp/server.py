"""The protocol: the SDK's low-level server, which leaves the checking of arguments, and so its wording, to us."""

import asyncio
import json
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from watchtui import __version__
from watchtui._cli.mcp.answers import Answers
from watchtui._cli.mcp.offer import INSTRUCTIONS, TOOLS
from watchtui._cli.output import complain
from watchtui._control.following import keep_runner
from watchtui._core.errors import WatchtuiError
from watchtui._core.masking import Mask
from watchtui._core.values import dump_json
from watchtui._home.paths import Home
from watchtui._home.surroundings import Surroundings
from watchtui._store.database import Database, open_database

# Longer numbers are beyond many clients' JSON.
_MAX_DIGITS = 18


async def serve(home: Home) -> None:
    """Returns when the client has gone."""
    async with open_database(home) as database:
        server = _server(Answers(database, Surroundings.here()))
        keeper = asyncio.create_task(_keep_runner(database))
        try:
            async with stdio_server() as (reader, writer):
                await server.run(reader, writer, server.create_initialization_options())
        except* BrokenPipeError:
            pass
        finally:
            keeper.cancel()


def _server(answers: Answers) -> Server[Any]:
    async def list_tools(_: object, __: object) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate({"tools": [{"name": name, **TOOLS[name]} for name in TOOLS]})

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        answer = await answers.answer(call.name, call.arguments or {})
        text = dump_json(answer)
        return types.CallToolResult(
            content=[types.TextContent(type="text", text=text)],
            # A target's JSON may spell a lone surrogate, which the SDK can't write; the mask replaces those.
            structured_content=Mask().value(json.loads(text, parse_int=_integer)),
            is_error=answer.get("ok") is False,
        )

    return Server(
        "watchtui", version=__version__, instructions=INSTRUCTIONS, on_list_tools=list_tools, on_call_tool=call_tool
    )


def _integer(digits: str) -> int | str:
    return int(digits) if len(digits) <= _MAX_DIGITS else digits


async def _keep_runner(database: Database) -> None:
    try:
        await keep_runner(database)
    except WatchtuiError as error:  # the client hears of it in the next answer
        complain(str(error))
