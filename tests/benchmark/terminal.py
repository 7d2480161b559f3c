"""A program on a pseudo-terminal, with the moment at which each piece of its output came."""

import os
import re
import termios
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

from tests.benchmark.meters import cpu_seconds
from tests.benchmark.trial import Argv, Trial

_ROWS, _COLUMNS = 36, 120
_SHOW_SECONDS = 30
_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


@dataclass(frozen=True)
class Upkeep:
    cpu_percent: float
    bytes_a_second: float


class Terminal:
    def __init__(self, trial: Trial, argv: Argv) -> None:
        self._keyboard, screen = os.openpty()
        termios.tcsetwinsize(screen, (_ROWS, _COLUMNS))
        trial.env |= {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
        self._pieces: list[tuple[float, bytes]] = []
        self._news = threading.Condition()
        reader = threading.Thread(target=self._read, daemon=True)
        trial.callback(os.close, self._keyboard)
        trial.callback(reader.join)
        self.began = time.monotonic()
        self.process: psutil.Popen = trial.start(argv, stdin=screen, stdout=screen, stderr=screen)
        os.close(screen)
        reader.start()

    def press(self, key: str) -> float:
        """Returns the moment."""
        now = time.monotonic()
        os.write(self._keyboard, key.encode())
        return now

    def shows(self, pattern: str, since: float) -> tuple[float, re.Match[str]]:
        """When what was written after `since` first matched."""
        output, read, give_up = b"", 0, time.monotonic() + _SHOW_SECONDS
        while True:
            with self._news:
                if read == len(self._pieces) and not self._news.wait(give_up - time.monotonic()):
                    raise TimeoutError(f"{pattern} is not in {_plain(output)[-2000:]}")
            (at, piece), read = self._pieces[read], read + 1
            if at >= since:
                output += piece
                if found := re.search(pattern, _plain(output)):
                    return at, found

    def upkeep(self, seconds: float) -> Upkeep:
        """What it costs while nobody touches it, with the commands that it runs."""
        began, cpu = time.monotonic(), self._cpu()
        time.sleep(seconds)
        written = sum(len(piece) for at, piece in self._pieces if at >= began)
        return Upkeep((self._cpu() - cpu) / seconds * 100, written / seconds)

    def _cpu(self) -> float:
        times = self.process.cpu_times()
        return cpu_seconds(self.process.pid) + times.children_user + times.children_system

    def _read(self) -> None:
        with suppress(OSError):  # the program has ended
            while piece := os.read(self._keyboard, 1 << 16):
                with self._news:
                    self._pieces.append((time.monotonic(), piece))
                    self._news.notify()


def _plain(output: bytes) -> str:
    return _ESCAPES.sub("", output.decode(errors="replace"))
