"""`watchtui run`"""

import os
import signal

import click

from watchtui._cli.loop import run_async
from watchtui._cli.printing.output import complain, note, say
from watchtui._core.errors import WatchtuiError
from watchtui._core.secrets.masking import Mask
from watchtui._home.lock import lock_holder
from watchtui._home.paths import Home


@click.command("run")
@click.option("--until-idle", is_flag=True, help="Leave once no watch is active and nothing is left to deliver.")
@click.option("--lock-descriptor", type=int, hidden=True)
# An earlier release's runner asks this before it hands over to the install that replaced it, so it must stay.
@click.option("--self-test", is_flag=True, hidden=True)
def command(until_idle: bool, lock_descriptor: int | None, self_test: bool) -> int:
    """Run the watches without a screen.

    One is started for you when it is needed; this is for a service manager, or to see its errors.

    \b
    Example:
      watchtui run --until-idle
    """
    from watchtui._runner.runner import Runner

    if self_test:
        say("ok")
        return 0
    home = Home.find()
    runner = Runner(home, on_trouble=lambda text: complain(text) if text else None)
    if lock_descriptor is not None:
        runner.adopt_lock(lock_descriptor)
    received: list[signal.Signals] = []

    def on_signal(number: signal.Signals) -> bool:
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
