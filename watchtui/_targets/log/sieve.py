"""The lines of a block that are worth judging, found without looking at each."""

import re
import time
from collections.abc import Iterable, Sequence

from watchtui._core.errors import WatchtuiError
from watchtui._core.patterns import search
from watchtui._targets.log.literals import Literal, required

# Colours and other cursor controls, titles and links, and the `ESC ( B` of `tput sgr0`. None spans a newline.
_ESCAPES = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-Z])")
# After this long on one block, its remaining lines are handed on unsearched, to where a slow regex gets its verdict.
_SEARCH_SECONDS = 0.5

Line = tuple[int, str]


def without_escapes(block: bytes) -> bytes:
    return _ESCAPES.sub(b"", block) if b"\x1b" in block else block


def numbered(block: bytes, first: int) -> list[Line]:
    """Every line of a block, which is UTF-8 and ends in a newline."""
    texts = block.decode(errors="replace").split("\n")[:-1]
    return [(number, text.removesuffix("\r")) for number, text in enumerate(texts, first)]


class Sieve:
    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = patterns
        each = [required(pattern) for pattern in patterns]
        self._literals: frozenset[Literal] | None = frozenset().union(*filter(None, each)) if all(each) else None

    def sift(self, block: bytes, first: int) -> list[Line]:
        """At least those lines in which a pattern is found."""
        if self._literals is None:
            return self._matching(numbered(block, first))
        return self._matching(_holding(self._literals, block, first))

    def _matching(self, lines: list[Line]) -> list[Line]:
        kept: list[Line] = []
        give_up = time.monotonic() + _SEARCH_SECONDS
        for index, line in enumerate(lines):
            if time.monotonic() > give_up:
                return kept + lines[index:]
            text = line[1].strip()
            try:
                for pattern in self._patterns:
                    if search(pattern, text, _SEARCH_SECONDS):
                        kept.append(line)
                        break
            except WatchtuiError:
                return kept + lines[index:]
        return kept


def _holding(literals: Iterable[Literal], block: bytes, first: int) -> list[Line]:
    lowered = block.lower() if any(literal.lowered for literal in literals) else block
    plain = block.isascii()
    ends: dict[int, int] = {}
    for literal in literals:
        if plain and not literal.text.isascii():
            continue
        text, end = lowered if literal.lowered else block, 0
        while (at := text.find(literal.text, end)) >= 0:
            end = ends[block.rfind(b"\n", 0, at) + 1] = block.find(b"\n", at) + 1
    lines, number, counted = [], first, 0
    for start in sorted(ends):
        number, counted = number + block.count(b"\n", counted, start), start
        lines.append((number, block[start : ends[start] - 1].decode(errors="replace").removesuffix("\r")))
    return lines
