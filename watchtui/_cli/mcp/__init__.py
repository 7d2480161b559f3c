"""`watchtui mcp`"""

import os
import signal
import sys
from typing import NoReturn

import click

from watchtui._cli.loop import run_async
from watchtui._cli.printing.output import note
from watchtui._home.paths import Home
from watchtui._system.libraries import require


@click.command("mcp")
def command() -> None:
    """Serve assistants over MCP, on stdin and stdout.

    An assistant can start, list, wait for and cancel watches. It can poll only safe tools: no commands, files or URLs
    of its own choosing. The assistant's program starts this command itself.

    \b
    Example, in the program's settings:
      {"mcpServers": {"watchtui": {"command": "watchtui", "args": ["mcp"]}}}
    """
    require("mcp", "`watchtui mcp`")
    from watchtui._cli.mcp.server import serve

    if sys.stdin.isatty():
        note("waiting for an MCP client on stdin; Ctrl+C ends this, and `watchtui mcp --help` shows how to register it")
    run_async(serve(Home.find()), on_signal=_exit_now)


def _exit_now(number: signal.Signals) -> NoReturn:
    """The SDK's read of stdin can't be cancelled. Nothing is lost: each change was committed before it was answered."""
    os._exit(128 + number)
