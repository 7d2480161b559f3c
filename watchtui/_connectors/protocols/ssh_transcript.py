"""What an appliance's terminal showed, as plain lines, with the echo of our commands kept apart."""

import re

from watchtui._core.text.printable import printable

# A longer run without a line break is made into a line.
_LONGEST_LINE = 16 * 1024
# Switches of character set and keypad, window titles, bells and padding: a terminal shows nothing for them.
_UNSEEN = re.compile(r"\x1b[()][0-9A-Z]|\x1b[=>78]|\x1b\][^\x07\x1b]{0,512}\x07|[\x00\x07\x0e\x0f]")


class Transcript:
    """The terminal's output so far, as plain lines."""

    def __init__(self) -> None:
        # The finished lines since the first command; `replies` leaves out the echo of each command.
        self.lines: list[str] = []
        self.replies: list[str] = []
        self._unfinished = ""
        # What may still be echoed of the last command, without its spaces: a narrow terminal wraps it anywhere.
        self._echo = ""
        self._prompt = ""

    def add(self, chunk: str) -> None:
        *finished, self._unfinished = (self._unfinished + chunk).split("\n")
        if len(self._unfinished) > _LONGEST_LINE:
            finished, self._unfinished = [*finished, self._unfinished], ""
        for line in map(_plain, finished):
            self.lines.append(line)
            if self._is_echo(line):
                self._echo = self._echo[len(self._as_echo(line)) :]
            else:
                self._echo = ""
                self.replies.append(line)

    @property
    def open_line(self) -> str:
        """The line that the cursor is on, where prompts and questions stand."""
        line = _plain(self._unfinished)
        return "" if self._is_echo(line) and self._as_echo(line) else line

    @property
    def awaits_echo(self) -> bool:
        return bool(self._echo)

    def typed(self, command: str) -> None:
        """A command was typed at the prompt on the open line."""
        self._prompt = _squeezed(self.open_line.rpartition("\n")[2])
        self._unfinished, self._echo = "", _squeezed(command)

    def end_line(self) -> None:
        if self._unfinished:
            self.add("\n")

    def clear(self) -> None:
        self.lines.clear()
        self.replies.clear()

    def _is_echo(self, line: str) -> bool:
        return bool(self._echo) and self._echo.startswith(self._as_echo(line))

    def _as_echo(self, line: str) -> str:
        """A shell that redraws its prompt puts that in front of the echo."""
        return _squeezed(line).removeprefix(self._prompt)


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _plain(raw: str) -> str:
    """Each part of a line that was drawn over is kept as a line of its own, since any may be the one that matters."""
    parts = (printable(_UNSEEN.sub("", _erased(part))) for part in raw.split("\r"))
    return "\n".join(part for part in parts if part.strip())


def _erased(text: str) -> str:
    if "\b" not in text:
        return text
    kept: list[str] = []
    for character in text:
        if character != "\b":
            kept.append(character)
        elif kept:
            kept.pop()
    return "".join(kept)
