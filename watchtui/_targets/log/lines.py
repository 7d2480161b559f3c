"""The next part of one log file as lines, in bounded time and memory."""

import re
import sys
from collections import deque
from dataclasses import dataclass, replace
from operator import itemgetter

from watchtui._core.reading import TAIL_LINES
from watchtui._system import real_time
from watchtui._targets.log.line_filter import Line, LineFilter, count_lines, numbered, redraws, without_escapes
from watchtui._targets.log.position import LocalFile, LogFile, Position

# A line up to this long is judged whole.
MAX_LINE_BYTES = 8 * 1024 * 1024
# A part ends at whichever it reaches first. Judging its lines holds up its watch, so there must not be many.
_PART_LINES = 500
_PART_BYTES = 2 * 1024 * 1024
_PART_SECONDS = 0.1
_BLOCK_BYTES = 32 * 1024
_SIFTED_BLOCK_BYTES = 512 * 1024
_USUAL_LINE_BYTES = 1024
# A line over the limit is given in pieces. They overlap, so that any text that is sought lies whole in one of them.
_PIECE_BYTES, _OVERLAP_BYTES = 1024 * 1024, 64 * 1024
# It stands where a piece was cut from its line, so that ^ and $ don't match there.
_CUT = "…"
_HALF_CHARACTER = re.compile(rb"[\xc0-\xff][\x80-\xbf]{0,3}\Z")


@dataclass(frozen=True, slots=True)
class Part:
    """The lines that one read of a log gave, and the position after them."""

    lines: list[Line]
    position: Position
    # How many lines of the log have been read, these included.
    count: int
    # It stopped short of the goal.
    more: bool = False
    # The number of a line that is given here in pieces.
    long_line: int | None = None
    # A last line that has no newline, and has not stood still yet.
    unfinished: Line | None = None


class LineReader:
    """Reads one file from a given position, and notes what is doubtful about the bytes that it meets."""

    def __init__(
        self, file: LogFile, line_filter: LineFilter | None, encoding: str | None = None, end: int = sys.maxsize
    ) -> None:
        """The file is read as if it stopped at the offset `end`."""
        self._file = file
        self._line_filter = line_filter
        self._end = end
        self._encoding = file.encoding(encoding)
        self._newline = "\n".encode(self._encoding.name)
        self._return = "\r".encode(self._encoding.name)
        self.doubts: set[str] = set()

    def whole_lines(self, position: Position, count: int, goal: int) -> Part:
        """Read on from `position`, in the direction of the offset `goal`."""
        kept: list[Line] = []
        recent: deque[tuple[bytes, int]] = deque(maxlen=TAIL_LINES)
        characters, stop = 0, real_time.monotonic() + _PART_SECONDS
        # `from: end` may have found the file in the middle of a character.
        aligned = position.offset - position.offset % len(self._newline)
        position = replace(position, offset=max(aligned, self._encoding.text_begins))
        more, long_line = False, None
        while not more and position.offset < goal:
            block, after = self._next_block(position)
            if after is position:
                break
            if block:
                first = count + (not position.numbered)
                count = first - 1 + count_lines(block)
                # The last lines are handed on in any case, so a log that only trickles is never searched here.
                line_filter = None if count - first < TAIL_LINES and after.offset >= goal else self._line_filter
                lines = line_filter.matching_lines(block, first) if line_filter else numbered(block, first)
                kept += lines
                characters += sum(len(text) for _, text in lines)
                recent.append((block, count))
                while len(recent) > 1 and count - recent[0][1] >= TAIL_LINES:
                    recent.popleft()
                long_line = count if position.cut or after.cut else None
            position = after
            held = characters + sum(len(block) for block, _ in recent)
            full = len(kept) >= _PART_LINES or held >= _PART_BYTES or real_time.monotonic() > stop
            more = (full or long_line is not None) and position.offset < goal
        return Part(_with_tail(kept, recent), position, count, more, long_line)

    def with_unfinished_line(self, part: Part, *, still: bool) -> Part:
        """The part, and the last line, which has no newline. That is among the lines only if it is `still`."""
        position, width = part.position, len(self._newline)
        raw = self._read_line(position.offset)
        raw = raw[: len(raw) - len(raw) % width]
        if len(raw) <= position.judged or self._past_first_break(raw):
            return part
        block = (
            self._as_piece(raw, is_first=False, is_last=True) if position.cut else self._as_block(raw + self._newline)
        )
        number = part.count + (not position.numbered)
        if not still:
            return replace(part, unfinished=numbered(block, number)[-1])
        if position.continued and block.isspace():
            return replace(part, position=replace(position, judged=len(raw)))
        after = replace(position, judged=len(raw), latest=None if position.cut else position.offset)
        return replace(part, lines=part.lines + numbered(block, number), position=after, count=number)

    def latest_line(self, position: Position) -> str | None:
        if position.latest is None:
            return None
        raw = self._read(position.latest, min(position.end - position.latest, MAX_LINE_BYTES))
        return _shown(self._as_block(raw + self._newline).partition(b"\n")[0])

    def _next_block(self, position: Position) -> tuple[bytes, Position]:
        """Whole lines, and the position after them. The block is empty where bytes were only passed over."""
        if position.cut:
            return self._next_piece(position)
        offset, width = position.offset, len(self._newline)
        size = _SIFTED_BLOCK_BYTES if self._line_filter else _BLOCK_BYTES
        raw = self._read(offset, self._to_line_end(offset, size))
        if raw.startswith(bytes(width)) and not position.judged:
            # A writer that keeps its place in a truncated file leaves a hole of any size before its next line.
            hole = (len(raw) - len(raw.lstrip(b"\0"))) // width * width
            return b"", replace(position, offset=offset + hole)
        # The rest of a bar is a block by itself, since it may be blank, and then says nothing.
        end = (_past_first if position.continued else _past_last)(self._newline, raw)
        if not end and not _past_last(self._return, raw) and len(raw) >= size:
            raw = self._read_line(offset)
            end = _past_first(self._newline, raw)
        if end:
            block, latest = self._as_block(raw[:end]), offset + _past_last(self._newline, raw, end - width)
        elif end_of_redraw := _past_last(self._return, raw):
            block, latest = self._as_block(raw[:end_of_redraw] + self._newline), offset
        else:
            return self._next_piece(position) if len(raw) > MAX_LINE_BYTES else (b"", position)
        after = offset + (end or end_of_redraw)
        if (position.continued or not end) and block.isspace():
            return b"", replace(position, offset=after, judged=0, continued=position.numbered and not end)
        return block, replace(position, offset=after, judged=0, continued=not end, latest=latest)

    def _next_piece(self, position: Position) -> tuple[bytes, Position]:
        raw, width = self._read(position.offset, _PIECE_BYTES), len(self._newline)
        after = replace(position, judged=0, continued=False, latest=None)
        if end := self._past_first_break(raw):
            after = replace(
                after, offset=after.offset + end, cut=False, continued=raw[end - width : end] == self._return
            )
            return self._as_piece(raw[: end - width], is_first=False, is_last=True), after
        if len(raw) < _PIECE_BYTES:
            return b"", position
        after = replace(after, offset=after.offset + _PIECE_BYTES - _OVERLAP_BYTES, cut=True)
        return self._as_piece(raw, is_first=not position.cut, is_last=False), after

    def _read(self, offset: int, size: int) -> bytes:
        return self._file.read(offset, max(min(size, self._end - offset), 0))

    def _to_line_end(self, offset: int, size: int) -> int:
        """A size a little over this one that ends with a line, if there is one, so that the block needs no trimming."""
        if not isinstance(self._file, LocalFile):  # a read out of order would cost a round trip
            return size
        return size + _past_first(self._newline, self._read(offset + size, _USUAL_LINE_BYTES))

    def _read_line(self, offset: int) -> bytes:
        """Enough to hold the line or redraw that begins here, or else more than the limit."""
        size, most = _BLOCK_BYTES * len(self._newline), MAX_LINE_BYTES + len(self._newline)
        while len(raw := self._read(offset, size)) == size < most and not self._past_first_break(raw):
            size = min(size * 4, most)
        return raw

    def _past_first_break(self, raw: bytes) -> int:
        return min(filter(None, (_past_first(self._newline, raw), _past_first(self._return, raw))), default=0)

    def _as_piece(self, raw: bytes, *, is_first: bool, is_last: bool) -> bytes:
        if self._encoding.name == "utf-8":  # half a character at a cut must not be taken for a wrong encoding
            raw = raw[:3].lstrip(bytes(range(0x80, 0xC0))) + raw[3:]
            raw = raw if is_last else raw[:-4] + _HALF_CHARACTER.sub(b"", raw[-4:])
        cut = _CUT.encode()
        return cut * (not is_first) + self._as_block(raw + self._newline)[:-1] + cut * (not is_last) + b"\n"

    def _as_block(self, raw: bytes) -> bytes:
        block = self._encoding.as_utf8(raw)
        self.doubts |= self._encoding.doubts(
            block, seeks_non_ascii=bool(self._line_filter and self._line_filter.seeks_non_ascii)
        )
        return without_escapes(block)


def _with_tail(kept: list[Line], recent: deque[tuple[bytes, int]]) -> list[Line]:
    """The lines that were kept, and the last ones of these blocks as a terminal would show them."""
    tail: dict[int, str] = {}
    for block, last in recent:
        lines = block.rsplit(b"\n", TAIL_LINES + 1)[-TAIL_LINES - 1 : -1]
        tail.update(enumerate(map(_shown, lines), last - len(lines) + 1))
    latest = dict(kept)
    return sorted([*kept, *(line for line in tail.items() if latest.get(line[0]) != line[1])], key=itemgetter(0))


def _shown(line: bytes) -> str:
    return redraws(line.decode(errors="replace"))[-1]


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
