"""The dashboard's hold on its embedded runner, which is loaded only after the first frame."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from watchtui._home.paths import Home

if TYPE_CHECKING:
    from watchtui._runner.embedded import EmbeddedRunner


class RunnerLink:
    def __init__(self, home: Home, *, hand_over: bool) -> None:
        self.trouble: str | None = None
        # Called from the runner's thread at each verdict and trouble. It must not block.
        self.on_news: Callable[[], None] = lambda: None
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
        """From any thread, and as often as you like."""
        with self._starting:
            if self._runner is None:
                from watchtui._runner.embedded import EmbeddedRunner

                self._runner = EmbeddedRunner(self._home, on_trouble=self._troubled, on_verdict=lambda: self.on_news())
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
        """True once it has ended. One that never started is started for this, since it has work to hand over."""
        return self.start().join(timeout)

    def _troubled(self, text: str | None) -> None:
        self.trouble = text
        self.on_news()
