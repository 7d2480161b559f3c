"""Opening the dashboard, and leaving it so that no watch is stranded, however it ends."""

import asyncio
import os
import signal
import sys
import traceback
from contextlib import suppress

from watchtui._core.errors import Refusal, WatchtuiError
from watchtui._home.config import load_config
from watchtui._home.paths import Home
from watchtui._store.database import open_database
from watchtui._store.format import StoreError
from watchtui._store.glance import read_counts
from watchtui._ui.app import Dashboard
from watchtui._ui.phrases import counted
from watchtui._ui.runner_link import RunnerLink
from watchtui._ui.terminal.dismissal import Dismissal


def run_dashboard(home: Home, *, hand_over: bool = True) -> int:
    """Returns the exit code. Without `hand_over`, no detached runner takes on the watches. Raises WatchtuiError."""
    # Textual reads the keys from stdin and draws on stderr.
    if not (os.isatty(0) and os.isatty(2)):
        raise Refusal(
            "the dashboard needs a terminal; over ssh use `ssh -t`, and in a script use `watchtui list` or `wait`"
        )
    runner = RunnerLink(home, hand_over=hand_over)
    with Dismissal(runner) as dismissal:
        crash = asyncio.run(_show(home, runner, dismissal))
        dismissal.screen_closed()
        if dismissal.signal:
            runner.join()
            return 128 + dismissal.signal
        _wait_for(runner)
    if hand_over:
        _say_what_goes_on(home)
    if crash:
        raise _explained(crash, home)
    return 0


async def _show(home: Home, runner: RunnerLink, dismissal: Dismissal) -> Exception | None:
    config = load_config(home)
    async with open_database(home) as database:
        try:
            app = Dashboard(database, config, runner=runner)
        except Refusal as refusal:
            refusal.source = home.config_file
            raise
        dismissal.close_with(app.exit)
        try:
            await app.run_async()
        except Exception as error:
            return error
        finally:
            runner.stop()
        return app.crash


def _wait_for(runner: RunnerLink) -> None:
    if runner.join(1):
        return
    if runner.running_actions:
        _say(f"Waiting for {counted(runner.running_actions, 'running action')} to finish. Ctrl+C leaves at once.")
    else:
        _say("Waiting for the last results to be sent and stored." + (f" {runner.trouble}" if runner.trouble else ""))
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    runner.join()


def _say_what_goes_on(home: Home) -> None:
    with suppress(StoreError):
        counts = read_counts(home)
        if counts.active:
            going_on = f"{counted(counts.active, 'watch')} {'goes' if counts.active == 1 else 'go'} on"
            _say(f"{going_on} in the background. `watchtui` brings you back.")
        elif counts.undelivered:
            _say("Messages and actions that are still due are delivered in the background.")


def _say(text: str) -> None:
    with suppress(OSError):  # the terminal has gone
        print(text, file=sys.stderr, flush=True)


def _explained(crash: Exception, home: Home) -> WatchtuiError:
    from watchtui._runner.trouble import Trouble

    cause = getattr(crash, "error", crash)  # what failed inside a worker
    if isinstance(cause, WatchtuiError):
        return cause
    # An exception's own text may quote a secret, so only its kind and place are kept.
    kind = type(cause).__name__
    Trouble(home, lambda _: None).log(f"dashboard: {kind}\n{''.join(traceback.format_tb(cause.__traceback__))}")
    return WatchtuiError(f"the dashboard closed on an internal error ({kind}); {home.log} says where")
