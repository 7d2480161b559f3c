"""Opening the dashboard, and leaving it so that no watch is stranded, however it ends."""

import asyncio
import os
import signal
import sys
from contextlib import nullcontext, suppress

from watchtui._core.errors import Refusal
from watchtui._core.text.plurals import counted
from watchtui._home.config import load_config
from watchtui._home.detach import start_runner
from watchtui._home.keeper import kept_running
from watchtui._home.paths import Home
from watchtui._store.database import open_database
from watchtui._store.format import StoreError
from watchtui._store.sync_reads import read_counts
from watchtui._ui.runner_link import RunnerLink
from watchtui._ui.terminal.signals import ShutdownSignals


def run_dashboard(home: Home, *, hand_over: bool = True) -> int:
    """Returns the exit code. Without `hand_over`, no detached runner takes on the watches.

    Raises WatchtuiError, or whatever crashed the screen, once the terminal is restored and the watches are handed over.
    """
    # Textual reads the keys from stdin and draws on stderr.
    if not (os.isatty(0) and os.isatty(2)):
        raise Refusal(
            "the dashboard needs a terminal; over ssh use `ssh -t`, and in a script use `watchtui list` or `wait`"
        )
    runner = RunnerLink(home, hand_over=hand_over)
    with kept_running(home) if hand_over else nullcontext(), ShutdownSignals(runner) as signals:
        crash = asyncio.run(_show(home, runner, signals))
        signals.screen_closed()
        if signals.signal:
            runner.join()
            return 128 + signals.signal
        _wait_for(runner, home if hand_over else None)
    if hand_over:
        _say_what_goes_on(home)
    if crash:
        raise getattr(crash, "error", crash)  # a worker's failure wraps its cause
    return 0


async def _show(home: Home, runner: RunnerLink, signals: ShutdownSignals) -> Exception | None:
    from watchtui._ui.app import Dashboard

    config = load_config(home)
    async with open_database(home) as database:
        try:
            app = Dashboard(database, config, runner=runner)
        except Refusal as refusal:
            refusal.source = home.config_file
            raise
        signals.close_with(app.exit)
        try:
            await app.run_async()
        except Exception as error:
            return error
        finally:
            runner.stop()
        return app.crash


def _wait_for(runner: RunnerLink, successors_home: Home | None) -> None:
    if runner.join(1):
        return
    if runner.running_actions:
        _say(f"Waiting for {counted(runner.running_actions, 'running action')} to finish. Ctrl+C leaves at once.")
    else:
        _say("Waiting for the last results to be sent and stored." + (f" {runner.trouble}" if runner.trouble else ""))

    def leave_at_once(*_: object) -> None:
        if successors_home and runner.running:  # it has not handed the watches over yet
            with suppress(OSError):
                start_runner(successors_home)
        os._exit(128 + signal.SIGINT)

    signal.signal(signal.SIGINT, leave_at_once)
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
