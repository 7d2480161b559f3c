"""The next part of one log file as lines, in bounded time and memory."""

import time
from collections import deque
from dataclasses import dataclass, replace

from watchtui._core.reading import MAX_LINE_BYTES, TAIL_LINES
from watchtui._targets.log.line_filter import Line, LineFilter, count_lines, numbered, without_escapes
from watchtui._targets.log.position import LogFile, Position

# A part ends at whichever it reaches first. Its lines are judged on the event loop, so there must not be many.
_PART_LINES = 500
_PART_CHARACTERS = 2 * MAX_LINE_BYTES
_PART_SECONDS = 0.1
_BLOCK_BYTES = 32 * 1024
_SIFTED_BLOCK_BYTES = 256 * 1024


@dataclass(frozen=True, slots=True)
class Part:
    """The lines that one read of a log gave, and the position after them."""

    lines: list[Line]
    position: Position
    # How many lines of the log have been read, these included.
    count: int
    # It stopped short of the goal.
    more: bool = False


class LineReader:
    """Reads one file from a given position, and notes what is doubtful about the bytes that it meets."""

    def __init__(self, file: LogFile, line_filter: LineFilter | None, encoding: str | None = None) -> None:
        self._file = file
        self._line_filter = line_filter
        self._encoding = file.encoding(encoding)
        self._newline = "\n".encode(self._encoding.name)
        self._return = "\r".encode(self._encoding.name)
        self.doubts: set[str] = set()

    def whole_lines(self, position: Position, count: int, goal: int) -> Part:
        """Read on from `position`, in the direction of the offset `goal`."""
        kept: dict[int, str] = {}
        recent: deque[tuple[bytes, int]] = deque(maxlen=TAIL_LINES)
        characters, stop = 0, time.monotonic() + _PART_SECONDS
        # `from: end` may have found the file in the middle of a character.
        aligned = position.offset - position.offset % len(self._newline)
        position = replace(position, offset=max(aligned, self._encoding.text_begins))
        more = False
        while not more and position.offset < goal:
            block, after = self._next_block(position)
            if after == position:
                break
            if block:
                first = count + (not position.numbered)
                count = first - 1 + count_lines(block)
                # The last lines are handed on in any case, so a log that only trickles is never searched here.
                line_filter = None if count - first < TAIL_LINES and after.offset >= goal else self._line_filter
                lines = line_filter.matching_lines(block, first) if line_filter else numbered(block, first)
                kept.update(lines)
                characters += sum(len(text) for _, text in lines)
                recent.append((block, count))
                while len(recent) > 1 and count - recent[0][1] >= TAIL_LINES:
                    recent.popleft()
            position = after
            held = characters + sum(len(block) for block, _ in recent)
            full = len(kept) >= _PART_LINES or held >= _PART_CHARACTERS or time.monotonic() > stop
            # The rest of a continued line has the same number, so it belongs in a part of its own.
            more = (full or position.continued) and position.offset < goal
        for block, last in recent:
            tail = block.rsplit(b"\n", TAIL_LINES + 1)[-TAIL_LINES - 1 :]
            kept.update(numbered(b"\n".join(tail), last - len(tail) + 2))
        return Part(sorted(kept.items()), position, count, more)

    def unfinished_line(self, position: Position, count: int, *, still: bool) -> Part:
        """The last line, which has no newline. Unless it is `still`, only what stands before a carriage return."""
        raw = self._file.read(position.offset, MAX_LINE_BYTES)
        if position.cut or _past_last(self._newline, raw):
            return Part([], position, count)
        raw = raw[: len(raw) - len(raw) % len(self._newline) if still else _past_last(self._return, raw)]
        if len(raw) <= position.judged:
            return Part([], position, count)
        block = self._as_block(raw + self._newline)
        if not still and block.isspace():  # a bar that begins with a carriage return has said nothing yet
            return Part([], position, count)
        count += not position.numbered
        after = replace(position, judged=len(raw), latest=position.offset)
        return Part(numbered(block, count), after, count)

    def latest_line(self, position: Position) -> str | None:
        if position.latest is None:
            return None
        raw = self._file.read(position.latest, min(position.end - position.latest, MAX_LINE_BYTES))
        return numbered(self._as_block(raw + self._newline), 0)[0][1]

    def _next_block(self, position: Position) -> tuple[bytes, Position]:
        """Whole lines, and the position after them. The block is empty where bytes were only passed over."""
        offset, width = position.offset, len(self._newline)
        raw = self._file.read(offset, _SIFTED_BLOCK_BYTES if self._line_filter else _BLOCK_BYTES)
        if position.cut:
            end = _past_first(self._newline, raw)
            return b"", replace(position, offset=offset + (end or len(raw) // width * width), cut=not end)
        if raw.startswith(bytes(width)) and not position.judged:
            # A writer that keeps its place in a truncated file leaves a hole of any size before its next line.
            return b"", replace(position, offset=offset + (len(raw) - len(raw.lstrip(b"\0"))) // width * width)
        if not (end := _past_last(self._newline, raw)):
            raw = self._file.read(offset, MAX_LINE_BYTES + width)
            end = _past_first(self._newline, raw)
        after = replace(position, judged=0, continued=False, latest=offset)
        if end:
            latest = offset + _past_last(self._newline, raw, end - width)
            return self._as_block(raw[:end]), replace(after, offset=offset + end, latest=latest)
        if len(raw) < MAX_LINE_BYTES + width:
            return b"", position
        # A progress bar outgrows the limit within an hour, and it is the end of it that matters.
        if end := _past_last(self._return, raw, MAX_LINE_BYTES):
            return self._as_block(raw[:end] + self._newline), replace(after, offset=offset + end, continued=True)
        after = replace(after, offset=offset + MAX_LINE_BYTES, cut=True)
        return self._as_block(raw[:MAX_LINE_BYTES] + self._newline), after

    def _as_block(self, raw: bytes) -> bytes:
        block = self._encoding.as_utf8(raw)
        self.doubts |= self._encoding.doubts(
            block, seeks_non_ascii=bool(self._line_filter and self._line_filter.seeks_non_ascii)
        )
        return without_escapes(block)


# In UTF-16 and UTF-32 a character's bytes can also be the halves of two others.


def _past_first(character: bytes, raw: bytes) -> int:
    at = raw.find(character)
    while at > 0 and at % len(character):
        at = raw.find(character, at + 1)
    return at + len(character) if at >= 0 else 0


def _past_last(character: bytes, raw: bytes, end: int | None = None) -> int:
    at = raw.rfind(character, 0, end)
    while at > 0 and at % len(character):
        at = raw.rfind(character, 0, at + len(character) - 1)
    return at + len(character) if at >= 0 else 0
