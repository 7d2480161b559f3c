"""The next part of one log file as lines, in bounded time and memory."""

import time
from collections import deque
from dataclasses import dataclass, replace

from watchtui._core.reading import MAX_LINE_BYTES, TAIL_LINES
from watchtui._targets.log.position import LogFile, Position
from watchtui._targets.log.sieve import Line, Sieve, numbered, without_escapes

# A part ends at whichever it reaches first. Its lines are judged on the event loop, so there must not be many.
_PART_LINES = 500
_PART_CHARACTERS = 2 * MAX_LINE_BYTES
_PART_SECONDS = 0.1
_BLOCK_BYTES = 32 * 1024
_SIFTED_BLOCK_BYTES = 256 * 1024


@dataclass(frozen=True, slots=True)
class Part:
    lines: list[Line]
    position: Position
    # How many lines of the log have been read, these included.
    count: int
    # It stopped short of the goal.
    more: bool = False


class LineReader:
    def __init__(self, file: LogFile, sieve: Sieve | None) -> None:
        self._file = file
        self._sieve = sieve
        self._encoding, self._text_begins = file.encoding()
        self._newline = "\n".encode(self._encoding)

    def whole_lines(self, position: Position, count: int, goal: int) -> Part:
        """Read on from `position`, in the direction of the offset `goal`."""
        kept: dict[int, str] = {}
        recent: deque[tuple[bytes, int]] = deque(maxlen=TAIL_LINES)
        characters, stop = 0, time.monotonic() + _PART_SECONDS
        position = replace(position, offset=max(position.offset, self._text_begins))
        more = False
        while not more and position.offset < goal:
            block, after = self._next_block(position)
            if after == position:
                break
            if block:
                # A line that was judged before its newline came keeps its number.
                first = count + (not position.judged)
                lines = self._sieve.sift(block, first) if self._sieve else numbered(block, first)
                count = first - 1 + _count_lines(block)
                kept.update(lines)
                characters += sum(len(text) for _, text in lines)
                recent.append((block, count))
                while len(recent) > 1 and count - recent[0][1] >= TAIL_LINES:
                    recent.popleft()
            position = after
            held = characters + sum(len(block) for block, _ in recent)
            full = len(kept) >= _PART_LINES or held >= _PART_CHARACTERS or time.monotonic() > stop
            more = full and position.offset < goal
        for block, last in recent:
            tail = block.rsplit(b"\n", TAIL_LINES + 1)[-TAIL_LINES - 1 :]
            kept.update(numbered(b"\n".join(tail), last - len(tail) + 2))
        return Part(sorted(kept.items()), position, count, more)

    def unfinished_line(self, position: Position, count: int) -> Part:
        """The last line, which has no newline."""
        raw = self._file.read(position.offset, MAX_LINE_BYTES)
        raw = raw[: len(raw) - len(raw) % len(self._newline)]
        if position.cut or len(raw) <= position.judged or self._past_last_newline(raw):
            return Part([], position, count)
        count += not position.judged
        after = replace(position, judged=len(raw), latest=position.offset)
        return Part(numbered(self._as_block(raw + self._newline), count), after, count)

    def latest_line(self, position: Position) -> str | None:
        if position.latest is None:
            return None
        raw = self._file.read(position.latest, min(position.end - position.latest, MAX_LINE_BYTES))
        return numbered(self._as_block(raw) + b"\n", 0)[0][1]

    def _next_block(self, position: Position) -> tuple[bytes, Position]:
        """Whole lines, and the position after them. The block is empty where bytes were only passed over."""
        offset, width = position.offset, len(self._newline)
        raw = self._file.read(offset, _SIFTED_BLOCK_BYTES if self._sieve else _BLOCK_BYTES)
        if position.cut:
            end = self._past_first_newline(raw)
            return b"", replace(position, offset=offset + (end or len(raw) // width * width), cut=not end)
        if width == 1 and raw.startswith(b"\0") and not position.judged:
            # A writer that keeps its place in a truncated file leaves a hole of any size before its next line.
            return b"", replace(position, offset=offset + len(raw) - len(raw.lstrip(b"\0")))
        if not (end := self._past_last_newline(raw)):
            raw = self._file.read(offset, MAX_LINE_BYTES + width)
            end = self._past_first_newline(raw)
        if end:
            latest = offset + self._past_last_newline(raw, end - width)
            return self._as_block(raw[:end]), replace(position, offset=offset + end, judged=0, latest=latest)
        if len(raw) < MAX_LINE_BYTES + width:
            return b"", position
        after = replace(position, offset=offset + MAX_LINE_BYTES, judged=0, cut=True, latest=offset)
        return self._as_block(raw[:MAX_LINE_BYTES] + self._newline), after

    def _as_block(self, raw: bytes) -> bytes:
        if self._encoding != "utf-8":
            raw = raw.decode(self._encoding, "replace").encode()
        return without_escapes(raw)

    # In UTF-16 a newline's two bytes can also be the halves of two other characters.

    def _past_first_newline(self, raw: bytes) -> int:
        at = raw.find(self._newline)
        while at > 0 and at % len(self._newline):
            at = raw.find(self._newline, at + 1)
        return at + len(self._newline) if at >= 0 else 0

    def _past_last_newline(self, raw: bytes, end: int | None = None) -> int:
        at = raw.rfind(self._newline, 0, end)
        while at > 0 and at % len(self._newline):
            at = raw.rfind(self._newline, 0, at + 1)
        return at + len(self._newline) if at >= 0 else 0


def _count_lines(block: bytes) -> int:
    """`replace` finds newlines with memchr, which at the usual length of a line is far quicker than `count`."""
    return len(block) - len(block.replace(b"\n", b""))
