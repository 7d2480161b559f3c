"""Searching a block of lines for prefilters: with hyperscan, or with `regex` where that is not to be had."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Protocol

import regex

from watchtui._targets.log.prefilter import Prefilter

# Hyperscan can't be interrupted while it compiles, so it gets no more positions than this.
_MOST_POSITIONS = 1000
# With a match in every so many bytes, reporting them costs more than searching each line.
_BYTES_PER_MATCH = 64
_FEW_MATCHES = 100
_SEARCH_SECONDS = 0.1


class BlockScanner(Protocol):
    """Any number of threads may use one at once."""

    def match_ends(self, block: bytes) -> list[int] | None:
        """The offset after at least one match in each line that has any. None if every line should be searched."""


@lru_cache(maxsize=256)
def block_scanner(prefilters: tuple[Prefilter, ...]) -> BlockScanner:
    """Watches that look for the same share one."""
    if sum(each.size for each in prefilters) <= _MOST_POSITIONS:
        with suppress(ImportError):
            import hyperscan

            with suppress(hyperscan.error):  # it refuses the expressions, or this processor
                return HyperscanScanner([each.source.encode() for each in prefilters])
    # `regex` finds a word far more quickly than a choice of words.
    return RegexScanner([source.encode() for each in prefilters for source in each.branches or [each.source]])


class HyperscanScanner:
    """Searches for all the expressions in one pass, in linear time and without the GIL."""

    def __init__(self, sources: Sequence[bytes]) -> None:
        import hyperscan

        self._database = hyperscan.Database()
        self._database.compile(list(sources))
        # A scan needs scratch space to itself. These are not in use.
        self._scratches = [hyperscan.Scratch(self._database)]

    def match_ends(self, block: bytes) -> list[int] | None:
        import hyperscan

        ends: list[int] = []
        most = _FEW_MATCHES + len(block) // _BYTES_PER_MATCH

        def stop_after(_id: int, _start: int, end: int, _flags: int, _context: object) -> bool:
            ends.append(end)
            return len(ends) > most

        try:
            scratch = self._scratches.pop()
        except IndexError:
            scratch = hyperscan.Scratch(self._database)
        try:
            self._database.scan(block, stop_after, scratch=scratch)
        except hyperscan.error:  # `ScanTerminated` is one
            return None
        finally:
            self._scratches.append(scratch)
        return ends


class RegexScanner:
    """Searches for one expression after another, which is quick if each has some rare text."""

    def __init__(self, sources: Sequence[bytes]) -> None:
        self._patterns = [regex.compile(source, cache_pattern=False) for source in sources]

    def match_ends(self, block: bytes) -> list[int] | None:
        ends = []
        try:
            for pattern in self._patterns:
                start = 0
                while found := pattern.search(block, start, concurrent=True, timeout=_SEARCH_SECONDS):
                    ends.append(found.end())
                    # The next line's match may begin with this line's newline.
                    start = max(block.find(b"\n", found.end() - 1), found.start() + 1)
        except (TimeoutError, MemoryError):
            return None
        return ends
