"""The dashboard's handle on its embedded runner, which is imported only after the first frame."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from watchtui._home.paths import Home

if TYPE_CHECKING:
    from watchtui._runner.embedded import EmbeddedRunner


class RunnerLink:
    """Starts, stops and reports on the runner in this process."""

    def __init__(self, home: Home, *, hand_over: bool) -> None:
        self.trouble: str | None = None
        # Called from the runner's thread at each verdict and trouble. It must not block.
        self.on_event: Callable[[], None] = lambda: None
        self._home = home
        self._hand_over = hand_over
        self._runner: EmbeddedRunner | None = None
        self._starting = threading.Lock()
        self._stopped = False

    @property
    def running(self) -> bool:
        return bool(self._runner and self._runner.running)

    @property
    def running_actions(self) -> int:
        return self._runner.running_actions if self._runner else 0

    def start(self) -> "EmbeddedRunner":
        """Thread-safe and idempotent."""
        with self._starting:
            if self._runner is None:
                from watchtui._runner.embedded import EmbeddedRunner

                self._runner = EmbeddedRunner(self._home, on_trouble=self._troubled, on_verdict=lambda: self.on_event())
                if self._stopped:
                    self.stop()
                self._runner.start()
            return self._runner

    def stop(self) -> None:
        """Returns at once, and is safe in a signal handler."""
        self._stopped = True
        if self._runner:
            self._runner.stop(hand_over=self._hand_over)

    def join(self, timeout: float | None = None) -> bool:
        """True once the runner has ended. If it never started, it is started now, so that it can hand over."""
        return self.start().join(timeout)

    def _troubled(self, text: str | None) -> None:
        self.trouble = text
        self.on_event()
