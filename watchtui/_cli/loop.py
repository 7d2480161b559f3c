"""Running a command's coroutine, so that a signal ends it tidily and leaves no child behind."""

import asyncio
import gc
import logging
import signal
import sys
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from watchtui._cli.printing.output import complain
from watchtui._home.paths import Home
from watchtui._system.signals import is_ignored, reset_inherited_signals
from watchtui._system.title import set_title

if TYPE_CHECKING:
    from watchtui._store.database import Database

T = TypeVar("T")

_RUNNING_DURING_POLLS = ("wait", "add", "exec", "check", "call")
_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# While a command runs as our child, the last of these gets our signals.
_diversions: list[Callable[[signal.Signals], None]] = []


def run_async(work: Coroutine[None, None, T], on_signal: Callable[[signal.Signals], bool] | None = None) -> T:
    """A signal cancels the work and exits with 128 plus its number, unless `on_signal` says that it has handled it."""
    # Libraries log addresses and headers, which may hold secrets.
    logging.getLogger().addHandler(logging.NullHandler())
    reset_inherited_signals()
    _hide_arguments()
    received: list[signal.Signals] = []
    gc.freeze()  # what has been loaded stays, so no collection need look at it
    gc.enable()

    async def guarded() -> T:
        task = asyncio.current_task()

        def handle(number: signal.Signals) -> None:
            if _diversions:
                _diversions[-1](number)
            elif task and not (on_signal and on_signal(number)):
                received.append(number)
                task.cancel()

        for number in _ENDING_SIGNALS:
            if not is_ignored(number):  # as under nohup
                asyncio.get_running_loop().add_signal_handler(number, handle, number)
        return await work

    try:
        return asyncio.run(guarded())
    except asyncio.CancelledError:
        if not received:
            raise
        sys.exit(128 + received[0])


@contextmanager
def diverted_signals(numbers: Iterable[signal.Signals], handler: Callable[[signal.Signals], None]) -> Iterator[None]:
    """Inside `run_async`, these signals go to `handler` for a while, and no longer cancel the work."""
    loop, others = asyncio.get_running_loop(), set(numbers).difference(_ENDING_SIGNALS)
    for number in others:
        loop.add_signal_handler(number, handler, number)
    _diversions.append(handler)
    try:
        yield
    finally:
        _diversions.pop()
        for number in others:
            loop.remove_signal_handler(number)


def _hide_arguments() -> None:
    """Or `pgrep -f job` would find `watchtui wait --command 'pgrep -f job'`, and also `watchtui wait -f job.yaml`."""
    if sys.argv[1:] and sys.argv[1] in _RUNNING_DURING_POLLS:
        set_title(f"watchtui {sys.argv[1]}")


def with_database(work: Callable[["Database"], Awaitable[T]]) -> T:
    from watchtui._store.database import open_database

    async def opened() -> T:
        async with open_database(Home.find()) as database:
            reporter = asyncio.create_task(_report_runner_problems(database))
            try:
                return await work(database)
            finally:
                reporter.cancel()

    return run_async(opened())


async def _report_runner_problems(database: "Database") -> None:
    """A command that waits must not do so in silence while the runner can't work."""
    from watchtui._control.waiting import troubles

    async for trouble in troubles(database):
        complain(trouble or "the trouble is over")
