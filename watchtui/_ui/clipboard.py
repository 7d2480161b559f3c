"""Copying text so that it reaches the machine the user sits at, through tmux and SSH."""

import asyncio
import os
from collections.abc import Callable

from textual.notifications import SeverityLevel

from watchtui._system.child import run

_TMUX_SECONDS = 3
# tmux drops a program's OSC 52 unless told otherwise, but with -w it sends one itself. Before 3.2 there is no -w.
_TMUX_WAYS = (
    (("load-buffer", "-w", "-"), "is in tmux's buffer, and was sent to the terminal's clipboard"),
    (("load-buffer", "-"), "is in tmux's buffer; this tmux is too old to reach the clipboard"),
)


async def copy(text: str, send_osc52: Callable[[str], None]) -> tuple[str, SeverityLevel]:
    """Returns how it went, in words that follow the text's name, and how serious that is."""
    data = text.encode(errors="replace")
    in_tmux = bool(os.environ.get("TMUX"))
    for arguments, outcome in _TMUX_WAYS if in_tmux else ():
        if await _tmux(arguments, data):
            return outcome, "information"
    send_osc52(data.decode())
    # A terminal never says whether it took the text.
    if in_tmux:
        return "may not have been copied: tmux didn't take it, so it was sent as OSC 52", "warning"
    return "was sent to the terminal's clipboard (it must allow OSC 52)", "information"


async def _tmux(arguments: tuple[str, ...], data: bytes) -> bool:
    try:
        async with asyncio.timeout(_TMUX_SECONDS):
            return (await run(["tmux", *arguments], folder="/", env=os.environ, stdin=data)).exit_code == 0
    except OSError:  # TimeoutError is an OSError too
        return False
