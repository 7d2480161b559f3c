"""What `wait` says while it waits."""

import asyncio
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from watchtui._cli.printing.output import complain, note, say
from watchtui._core.phases import Phase
from watchtui._core.text.durations import spell_duration
from watchtui._core.text.printable import one_line
from watchtui._core.watch import Watch

_REDRAW_SECONDS = 0.25
_MOST_MEMBER_LINES = 8


def hint(name: str, text: str) -> None:
    complain(one_line(f"{name}: not yet: {text}"))


class Progress:
    """Progress that is redrawn in place on a terminal. In a pipe, a line is printed as each member of a group ends.

    Each reason for waiting is printed once, terminal or not. If it is `quiet`, nothing is.
    """

    def __init__(self, *, as_json: bool = False, quiet: bool = False, stored: bool = False) -> None:
        self.as_json, self.quiet, self.stored = as_json, quiet, stored
        self._watches: dict[object, Watch] = {}
        self._said: set[tuple[object, str]] = set()
        self._ended_members: dict[object, set[int | None]] = {}
        self._drawn: list[str] = []
        self._timer: asyncio.TimerHandle | None = None
        self._suspended = False
        in_place = bool(sys.stderr) and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        piped = not (as_json or sys.stdout.isatty())
        self._print_ending = say if piped else None if in_place else note
        if in_place and not quiet:
            self._redraw()

    def update(self, key: object, watch: Watch) -> None:
        self._watches[key] = watch
        if self.quiet or self._suspended:
            return
        for each in (each for each in watch.walk() if each.active and watch.active):
            if each.memory.errors and not each.memory.ever_read and not (watch.is_group and self._timer):
                self._say_once(key, "unread", f"{each.name}: can't be read yet ({each.error}); waiting for it")
            for text in each.explanation.warnings:
                self._say_once(key, text, f"{each.name}: not yet: {text}")
            if each.memory.stalled_at:
                self._say_once(key, f"{each.id} {each.memory.stalled_at}", f"{each.name}: stalled; the watch goes on")
            if each.phase is Phase.SCHEDULED and each.sees:
                self._say_once(key, f"{each.id} scheduled", f"{each.name}: {each.sees}")
            if each.phase is Phase.ASKING and self.stored:
                self._say_once(
                    key, f"{each.id} asking", f"{each.sees} Answer with `watchtui approve {each.id}`, or reject"
                )
        if watch.is_group and self._print_ending:
            from watchtui._cli.printing.group_progress import member_endings

            for line in member_endings(watch, self._ended_members.setdefault(key, set())):
                self._draw([])
                self._print_ending(one_line(line))

    def print_output(self, path: str, block: bytes) -> None:
        """Lines that a job has printed. `path` names it in its group."""
        self._draw([])
        lines = block.decode(errors="replace").removesuffix("\n").split("\n")
        shown = (line.rstrip("\r").rpartition("\r")[2] for line in lines)  # of redraws, the last
        note("\n".join(f"{one_line(path)} | {line}" if path else line for line in shown))

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """Leave the terminal to somebody else for a while."""
        self._draw([])
        self._suspended = True
        try:
            yield
        finally:
            self._suspended = False

    def finish(self, key: object, watch: Watch) -> None:
        self.update(key, watch)
        del self._watches[key]
        self._draw([])

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._draw([])

    def _say_once(self, key: object, about: str, text: str) -> None:
        if (key, about) not in self._said:
            self._said.add((key, about))
            self._draw([])
            complain(one_line(text))

    def _redraw(self) -> None:
        if self._watches and not self._suspended:
            watch, others = next(iter(self._watches.values())), len(self._watches) - 1
            first, *rest = _group_lines(watch) if watch.is_group else [_line(watch)]
            self._draw([first + (f" (and {others} more)" if others else ""), *rest])
        self._timer = asyncio.get_running_loop().call_later(_REDRAW_SECONDS, self._redraw)

    def _draw(self, lines: list[str]) -> None:
        if lines == self._drawn:
            return
        erase = "\x1b[J" if len(self._drawn) > 1 else "\x1b[K"
        # The cursor rests on the first line, so that a stray line of output never makes us erase the wrong ones.
        back = f"\x1b[{len(lines) - 1}A\r" if len(lines) > 1 else ""
        self._drawn, text = lines, "\r\n".join(map(one_line, lines))
        with suppress(OSError):
            # Wrapping is off for the lines, so the terminal cuts them to fit whatever their characters' widths.
            sys.stderr.write(f"\r{erase}\x1b[?7l{text}\x1b[?7h{back}")
            sys.stderr.flush()


def _group_lines(group: Watch) -> list[str]:
    from watchtui._cli.printing.group_progress import group_lines

    return group_lines(group, _room_for_members())


def _room_for_members() -> int:
    with suppress(OSError):
        if height := os.get_terminal_size(sys.stderr.fileno()).lines:
            return max(min(height - 2, _MOST_MEMBER_LINES), 0)
    return _MOST_MEMBER_LINES


def _line(watch: Watch) -> str:
    if watch.paused_at or not watch.begun:
        return " | ".join(filter(None, [watch.name, watch.shown_phase, watch.sees]))
    polls = f"poll {watch.polls}" + (f"/{watch.max_polls}" if watch.max_polls else "")
    left = watch.deadline and f"{spell_duration(round(watch.deadline - time.time()))} left"
    return " | ".join(part for part in (watch.name, polls, left, watch.error or watch.progress or watch.sees) if part)
