"""`watchtui run`"""

import os
import signal
import sys
from importlib import import_module

import click

from watchtui._cli.loop import run_async
from watchtui._cli.printing.output import note, say
from watchtui._core.errors import WatchtuiError
from watchtui._core.secrets.masking import Mask
from watchtui._home.keeper import Keeper, await_comeback, kept_running
from watchtui._home.lock import lock_holder, was_stopped
from watchtui._home.paths import Home
from watchtui._store.sync_reads import read_counts


@click.command("run")
@click.option("--until-idle", is_flag=True, help="Leave once no watch is active and nothing is left to deliver.")
@click.option("--lock-descriptor", type=int, hidden=True)
@click.option("--after-death-of", "dead_pid", type=int, hidden=True)
# A runner asks this of the install that has replaced its own, before it hands over.
@click.option("--self-test", is_flag=True, hidden=True)
def command(until_idle: bool, lock_descriptor: int | None, dead_pid: int | None, self_test: bool) -> int:
    """Run the watches without a screen.

    One is started for you when it is needed; this is for a service manager, or to see its errors.

    \b
    Example:
      watchtui run --until-idle
    """
    if self_test:
        import_module("watchtui._runner.runner")
        say("ok")
        return 0
    home = Home.find()
    # Also before the runner listens for it, SIGTERM is a request to stop, and no death to come back from.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with kept_running(home) as keeper:
        if dead_pid is not None and not await_comeback(home, lambda: _has_work(home)):
            return 0
        return _run(home, keeper, until_idle, lock_descriptor, dead_pid)


def _has_work(home: Home) -> bool:
    try:
        return read_counts(home).work
    except WatchtuiError:  # the runner will try again, or log why it can't
        return True


def _run(home: Home, keeper: Keeper, until_idle: bool, lock_descriptor: int | None, dead_pid: int | None) -> int:
    from watchtui._runner.runner import Runner

    # Not `complain`, which imports as it goes: the trouble may be that no file can be opened.
    runner = Runner(home, on_trouble=lambda text: note(f"watchtui: {text}") if text else None)
    if dead_pid is not None:
        if was_stopped(home):  # while the runner's code was loading
            return 0
        runner.problem_log.log(f"the runner (pid {dead_pid}) has died, so this one takes its place")
    if lock_descriptor is not None:
        runner.adopt_lock(lock_descriptor)
    received: list[signal.Signals] = []

    def on_signal(number: signal.Signals) -> bool:
        if number is not signal.SIGHUP:
            keeper.dismiss()
        if received and number is not signal.SIGHUP:  # asked twice: don't wait for actions or a full disk
            os._exit(128 + number)
        received.append(number)
        runner.stop(hand_over=number is signal.SIGHUP)
        if runner.running_actions:
            note("waiting for running actions to finish; a second signal ends it at once")
        elif runner.problem_log.current:
            note("waiting until any verdict has been stored; a second signal ends it at once")
        return True

    try:
        ran = run_async(runner.run(until_idle=until_idle), on_signal)
    except Exception as error:  # a detached runner has no terminal to tell
        if isinstance(error, WatchtuiError):
            runner.problem_log.log(str(error))
        else:
            runner.problem_log.bug(error, Mask())
        raise
    if not ran and (holder := lock_holder(home)):
        say(f"{'a dashboard' if holder.dashboard else 'a runner'} (pid {holder.pid}) already holds the lock")
    return 130 if received[:1] == [signal.SIGINT] else 0
