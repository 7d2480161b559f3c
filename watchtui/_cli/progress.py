"""What `wait` says while it waits."""

import asyncio
import os
import sys
import time
from contextlib import suppress

from watchtui._cli.output import complain
from watchtui._core.text.durations import spell_duration
from watchtui._core.text.printable import one_line
from watchtui._core.watch import Watch

_REDRAW_SECONDS = 0.25


def warn(name: str, warning: str) -> None:
    complain(one_line(f"{name}: warning: {warning}"))


class Progress:
    """A progress line, redrawn in place on a terminal. Each warning is printed once, terminal or not."""

    def __init__(self) -> None:
        self._watches: dict[object, Watch] = {}
        self._said: set[tuple[object, str]] = set()
        self._drawn = ""
        self._timer: asyncio.TimerHandle | None = None
        if sys.stderr and sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
            self._redraw()

    def update(self, key: object, watch: Watch) -> None:
        self._watches[key] = watch
        if watch.active and watch.memory.errors and not watch.memory.ever_read:
            self._say_once(key, "unread", f"{watch.name}: can't be read yet ({watch.error}); waiting for it")
        for warning in watch.explanation.warnings:
            self._say_once(key, warning, f"{watch.name}: warning: {warning}")

    def finish(self, key: object, watch: Watch) -> None:
        self.update(key, watch)
        del self._watches[key]
        self._draw("")

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._draw("")

    def _say_once(self, key: object, about: str, text: str) -> None:
        if (key, about) not in self._said:
            self._said.add((key, about))
            self._draw("")
            complain(one_line(text))

    def _redraw(self) -> None:
        if self._watches:
            others = len(self._watches) - 1
            self._draw(_line(next(iter(self._watches.values()))) + (f" (and {others} more)" if others else ""))
        self._timer = asyncio.get_running_loop().call_later(_REDRAW_SECONDS, self._redraw)

    def _draw(self, line: str) -> None:
        if line != self._drawn:
            self._drawn = line
            with suppress(OSError):
                # Wrapping is off for the line, so the terminal cuts it to fit whatever its characters' widths.
                sys.stderr.write(f"\r\x1b[K\x1b[?7l{one_line(line)}\x1b[?7h")
                sys.stderr.flush()


def _line(watch: Watch) -> str:
    polls = f"poll {watch.polls}" + (f"/{watch.max_polls}" if watch.max_polls else "")
    left = watch.deadline and f"{spell_duration(round(watch.deadline - time.time()))} left"
    return " | ".join(part for part in (watch.name, polls, left, watch.error or watch.progress or watch.sees) if part)
