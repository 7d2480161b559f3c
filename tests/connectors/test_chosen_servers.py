"""A tool whose server is an argument: people may watch it, and assistants only with the user's leave."""

import json

from mcp import Client, StdioServerParameters

from tests.support.program import COMMAND

MANIFEST = """
id: rack
tools:
  ping: {request: {url: "http://127.0.0.1:{args.port}/ping"}}
"""


async def test_an_assistant_may_choose_a_tool_s_server_only_when_it_is_listed_as_pollable(program, web):
    program.connector("rack", MANIFEST)
    web.script("/ping", {"up": True})
    watch = {"poll": "rack.ping", "poll_args": {"port": web.port}, "done_path": "up"}
    async with Client(StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "mcp"], env=program.env)) as client:

        async def ask(name, **arguments):
            return json.loads((await client.call_tool(name, arguments)).content[0].text)

        async def is_listed():
            return "rack.ping" in [tool["name"] for tool in (await ask("list_tools"))["tools"]]

        assert "lists it under pollable" in (await ask("start_watch", **watch))["error"]
        assert not await is_listed()
        assert not web.requests()
        program.config(pollable=["rack.ping"])
        assert await is_listed()
        started = await ask("start_watch", **watch)
        assert (await ask("wait_watch", watch_id=started["watch_id"]))["state"] == "done"


def test_a_person_may_choose_it_even_under_read_only(program, web):
    program.connector("rack", MANIFEST)
    program.config(read_only=True)
    web.script("/ping", {"up": True})
    assert program.wait(tool="rack.ping", args={"port": web.port}, until="up", timeout=60).record["state"] == "done"
