"""Asking a `wait`'s questions on its terminal, one at a time."""

import asyncio
import os
import termios
from collections.abc import Awaitable, Callable
from contextlib import suppress

from watchtui._cli.printing.progress import Progress
from watchtui._core.errors import Refusal
from watchtui._core.text.printable import one_line
from watchtui._core.watch import Watch

_TERMINAL = "/dev/tty"
_ANSWERS = {"y": True, "yes": True, "n": False, "no": False}


def has_terminal() -> bool:
    try:
        os.close(os.open(_TERMINAL, os.O_RDWR))
    except OSError:
        return False
    return True


class TerminalQuestions:
    """Only a typed yes approves."""

    def __init__(self, progress: Progress, answer: Callable[[int, bool], Awaitable[None]]) -> None:
        self._progress, self._answer = progress, answer
        self._turn = asyncio.Lock()
        self._asking: dict[int | None, asyncio.Task[None]] = {}

    def note(self, question: Watch, path: str) -> None:
        """The question has been asked, or has ended. `path` leads to its group, such as a host of a fleet."""
        if question.active and question.id not in self._asking:
            self._asking[question.id] = asyncio.create_task(self._ask(question, path))
        elif not question.active and (task := self._asking.get(question.id)) not in (None, asyncio.current_task()):
            assert task is not None
            task.cancel()

    async def _ask(self, question: Watch, path: str) -> None:
        words = f"{path}: {question.sees}" if path else question.sees
        async with self._turn:
            with self._progress.suspended():
                approved = await _yes_or_no(f"\a{one_line(words)} [yes/no] ")
        with suppress(Refusal):  # its time has just run out
            await self._answer(question.id or 0, approved)


async def _yes_or_no(prompt: str) -> bool:
    """The end of input is a no."""
    loop, typed = asyncio.get_running_loop(), asyncio.Event()
    with suppress(OSError, termios.error), open(_TERMINAL, "r+b", buffering=0) as terminal:
        termios.tcflush(terminal, termios.TCIFLUSH)  # what was typed before the question is no answer to it
        loop.add_reader(terminal, typed.set)
        try:
            while True:
                terminal.write(prompt.encode(errors="replace"))
                await typed.wait()
                line = terminal.read(1024)
                typed.clear()
                if (word := line.decode(errors="replace").strip().lower()) in _ANSWERS or not line:
                    return _ANSWERS.get(word, False)
        except asyncio.CancelledError:
            terminal.write(b"\n")
            raise
        finally:
            loop.remove_reader(terminal)
    return False
