"""The lines of a block that are worth judging, found without looking at each."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from watchtui._core.errors import WatchtuiError
from watchtui._core.text.patterns import search
from watchtui._core.text.printable import COLOUR_CODE
from watchtui._system import real_time
from watchtui._targets.log.encodings import seeks_non_ascii

if TYPE_CHECKING:
    from watchtui._targets.log.block_scanner import BlockScanner

_ESCAPES = re.compile(COLOUR_CODE.encode())
# After this long on one block, its remaining lines are handed on unsearched, to where a slow regex gets its verdict.
_SEARCH_SECONDS = 0.5
# Searching this much of a log line by line takes about as long as importing and compiling a block scanner.
_SMALL_LOG_BYTES = 200_000

Line = tuple[int, str]


def without_escapes(block: bytes) -> bytes:
    return _ESCAPES.sub(b"", block) if b"\x1b" in block else block


def numbered(block: bytes, first: int) -> list[Line]:
    """Every line of a block, which is UTF-8 and ends in a newline. Each redraw of a line comes under its number."""
    lines = enumerate(block.decode(errors="replace").split("\n")[:-1], first)
    return [(number, each) for number, text in lines for each in redraws(text)] if b"\r" in block else list(lines)


def redraws(line: str) -> list[str]:
    """What a line has said between its carriage returns. Blanks only wipe a progress bar, so they are left out."""
    parts = line.split("\r")
    return [part for part in parts if part and not part.isspace()] or parts[:1]


def count_lines(block: bytes) -> int:
    """`replace` finds newlines with memchr, which at the usual length of a line is far quicker than `count`."""
    return len(block) - len(block.replace(b"\n", b""))


class LineFilter:
    """Finds one log's matching lines. A block scanner names the candidates, and `regex` confirms each."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = tuple(dict.fromkeys(patterns))
        self._bytes_seen = 0
        self.seeks_non_ascii = seeks_non_ascii(patterns)

    def matching_lines(self, block: bytes, first: int) -> list[Line]:
        """At least those lines in which a pattern is found."""
        if not self._patterns:
            return []
        self._bytes_seen += len(block)
        scanner, scanned, unscanned = self._plan if self._bytes_seen > _SMALL_LOG_BYTES else (None, (), ())
        if scanner is None or (ends := scanner.match_ends(block)) is None:
            return _matching(self._patterns, numbered(block, first))
        # The first line has no newline before it, by which a prefilter would know its start.
        kept = _matching(scanned, _lines_at([1, *ends], block, first))
        if not unscanned:
            return kept
        every = numbered(block, first)
        matching = {*kept, *_matching(unscanned, every)}
        return [line for line in every if line in matching]

    @cached_property
    def _plan(self) -> tuple["BlockScanner | None", Sequence[str], Sequence[str]]:
        """The scanner, the patterns that it looks for, and the patterns that have no prefilter."""
        from watchtui._targets.log.block_scanner import block_scanner
        from watchtui._targets.log.prefilter import prefilter

        found = {pattern: each for pattern in self._patterns if (each := prefilter(pattern))}
        scanner = block_scanner(tuple(found.values())) if found else None
        return scanner, list(found), [pattern for pattern in self._patterns if pattern not in found]


def _matching(patterns: Sequence[str], lines: list[Line]) -> list[Line]:
    kept: list[Line] = []
    give_up = real_time.monotonic() + _SEARCH_SECONDS
    for index, line in enumerate(lines):
        text = line[1].strip()
        try:
            for pattern in patterns:
                # Conditions see a line without its byte-order mark, and captures see it with it.
                if text[:1] == "\ufeff" or search(pattern, text, _SEARCH_SECONDS):
                    kept.append(line)
                    break
        except WatchtuiError:
            return kept + lines[index:]
        if real_time.monotonic() > give_up:
            return kept + lines[index + 1 :]
    return kept


def _lines_at(ends: Iterable[int], block: bytes, first: int) -> list[Line]:
    """The lines that hold the byte before any of these offsets."""
    lines, number, after = [], first, 0
    for end in sorted(ends):
        if end > after:
            start = block.rfind(b"\n", 0, end - 1) + 1
            number += count_lines(block[after:start])
            after = block.index(b"\n", end - 1) + 1
            lines += numbered(block[start:after], number)
            number += 1
    return lines
