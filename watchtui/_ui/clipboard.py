"""Copying text so that it reaches the machine the user sits at, through tmux and SSH."""

import asyncio
import os
from typing import TYPE_CHECKING

from watchtui._system.child import run

if TYPE_CHECKING:
    from watchtui._ui.app import Dashboard

_TMUX_SECONDS = 3
# tmux drops a program's OSC 52 unless told otherwise, but with -w it sends one itself. Before 3.2 there is no -w.
_TMUX_WAYS = (
    (("load-buffer", "-w", "-"), "is in tmux's buffer, and was sent to the terminal's clipboard"),
    (("load-buffer", "-"), "is in tmux's buffer; this tmux is too old to reach the clipboard"),
)


def copy(app: "Dashboard", text: str, what: str) -> None:
    """Returns at once; a toast says how it went. `what` names the text, as in "the receipt"."""
    app.run_worker(_copy(app, text, what[:1].upper() + what[1:]), group="clipboard")


async def _copy(app: "Dashboard", text: str, what: str) -> None:
    data = text.encode(errors="replace")
    in_tmux = bool(os.environ.get("TMUX"))
    for arguments, outcome in _TMUX_WAYS if in_tmux else ():
        if await _tmux(arguments, data):
            app.toast(f"{what} {outcome}", "information")
            return
    app.copy_to_clipboard(data.decode())
    # A terminal never says whether it took the text.
    if in_tmux:
        app.toast(f"{what} may not have been copied: tmux didn't take it, so it was sent as OSC 52", "warning")
    else:
        app.toast(f"{what} was sent to the terminal's clipboard (it must allow OSC 52)", "information")


async def _tmux(arguments: tuple[str, ...], data: bytes) -> bool:
    try:
        async with asyncio.timeout(_TMUX_SECONDS):
            return (await run(["tmux", *arguments], folder="/", env=os.environ, stdin=data)).exit_code == 0
    except OSError:  # which a time-out is too
        return False
