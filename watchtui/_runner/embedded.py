"""The dashboard's runner. It has a thread and a loop of its own, because a stalled terminal blocks the dashboard's."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress

from watchtui._control.resource_errors import resource_error_behind
from watchtui._core.errors import WatchtuiError
from watchtui._core.secrets.masking import Mask
from watchtui._home.detach import ensure_runner
from watchtui._home.install import THIS_INSTALL
from watchtui._home.paths import Home
from watchtui._runner.runner import Runner

_RESTART_SECONDS = 2


class EmbeddedRunner:
    """A runner in a thread, which takes the lock whenever it is free. Callbacks run there, and must not block."""

    def __init__(self, home: Home, *, on_trouble: Callable[[str | None], None], on_verdict: Callable[[], None]) -> None:
        self._home = home
        self._runner = Runner(home, dashboard=True, on_trouble=on_trouble, on_verdict=on_verdict)
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="runner")

    @property
    def running(self) -> bool:
        """Whether this process holds the lock."""
        return self._runner.running

    @property
    def running_actions(self) -> int:
        return self._runner.running_actions

    @property
    def trouble(self) -> str | None:
        return self._runner.problem_log.current

    def start(self) -> None:
        self._thread.start()

    def stop(self, *, hand_over: bool = True) -> None:
        """Returns at once, and is safe in a signal handler. Work that is left goes to a detached runner."""
        self._runner.stop(hand_over=hand_over)
        self._stopped.set()

    def join(self, timeout: float | None = None) -> bool:
        """Wait for the thread, which finishes running actions and unwritten verdicts first. True if it ended."""
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def _run(self) -> None:
        problem_log = self._runner.problem_log
        while True:
            stopped_before = self._stopped.is_set()
            try:
                asyncio.run(self._runner.run())
            except WatchtuiError as error:
                problem_log.begin(str(error))
            except Exception as error:
                problem_log.begin(resource_error_behind(error) or problem_log.bug(error, Mask()))
            else:
                if self._stopped.is_set():
                    return
            if stopped_before:
                return
            if THIS_INSTALL.changed():
                self._stand_by()
                return
            self._stopped.wait(_RESTART_SECONDS)

    def _stand_by(self) -> None:
        """Stop polling, but start a runner of the new install for watches that are added in this dashboard."""
        self._runner.problem_log.begin(
            "watchtui was removed or replaced, so this dashboard no longer polls; open it again"
        )
        stopped = False
        while not stopped:
            stopped = self._stopped.wait(_RESTART_SECONDS)
            with suppress(OSError):
                if self._runner.has_work():
                    ensure_runner(self._home)
