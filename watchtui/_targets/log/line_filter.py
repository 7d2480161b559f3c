"""The lines of a block that are worth judging, found without looking at each."""

import re
import time
from collections.abc import Iterable, Sequence

from watchtui._core.errors import WatchtuiError
from watchtui._core.text.patterns import search
from watchtui._targets.log.encodings import seeks_non_ascii
from watchtui._targets.log.regex_literals import Literal, ignores_surroundings, required

# Colours and other cursor controls, titles and links, and the `ESC ( B` of `tput sgr0`. None spans a newline.
_ESCAPES = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-Z])")
# After this long on one block, its remaining lines are handed on unsearched, to where a slow regex gets its verdict.
_SEARCH_SECONDS = 0.5
_WHOLE_BLOCK_SECONDS = 0.1
# A literal that is in more lines of a block than this is no shortcut.
_FEW_LINES = 50

Line = tuple[int, str]


def without_escapes(block: bytes) -> bytes:
    return _ESCAPES.sub(b"", block) if b"\x1b" in block else block


def numbered(block: bytes, first: int) -> list[Line]:
    """Every line of a block, which is UTF-8 and ends in a newline."""
    texts = block.decode(errors="replace").split("\n")[:-1]
    return [(number, text.removesuffix("\r")) for number, text in enumerate(texts, first)]


class LineFilter:
    """Finds matching lines the quickest exact way: by a pattern's literals, one search of the block, or each line."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._literals = {pattern: required(pattern) for pattern in patterns}
        self._blockwise = set(filter(ignores_surroundings, patterns))
        self.seeks_non_ascii = seeks_non_ascii(patterns)

    def matching_lines(self, block: bytes, first: int) -> list[Line]:
        """At least those lines in which a pattern is found."""
        kept: set[Line] = set()
        for pattern, literals in self._literals.items():
            candidates = _holding(literals, block, first) if literals else None
            if candidates is None:
                candidates = numbered(block, first) if self._may_be_in(block, pattern) else []
            kept.update(_matching(pattern, candidates))
        return sorted(kept)

    def _may_be_in(self, block: bytes, pattern: str) -> bool:
        if pattern not in self._blockwise:
            return True
        text = block.decode(errors="replace")
        if "^" in pattern or "$" in pattern:
            text = "\n".join(map(str.strip, text.split("\n")))
        try:
            return bool(search(f"(?m){pattern}", text, _WHOLE_BLOCK_SECONDS))
        except WatchtuiError:
            self._blockwise.discard(pattern)  # one such as `[^x]*y` runs on over the ends of lines
            return True


def _matching(pattern: str, lines: list[Line]) -> list[Line]:
    kept: list[Line] = []
    give_up = time.monotonic() + _SEARCH_SECONDS
    for index, line in enumerate(lines):
        try:
            if search(pattern, line[1].strip(), _SEARCH_SECONDS):
                kept.append(line)
        except WatchtuiError:
            return kept + lines[index:]
        if time.monotonic() > give_up:
            return kept + lines[index + 1 :]
    return kept


def _holding(literals: Iterable[Literal], block: bytes, first: int) -> list[Line] | None:
    """The lines that hold one of the literals, or None if they are many."""
    texts = {table: block.translate(table) if table else block for table in {literal.table for literal in literals}}
    ends: dict[int, int] = {}
    for literal in literals:
        if not literal.text.isascii() and block.isascii():
            continue
        text, end = texts[literal.table], 0
        while (at := text.find(literal.text, end)) >= 0:
            end = ends[block.rfind(b"\n", 0, at) + 1] = block.find(b"\n", at) + 1
            if len(ends) > _FEW_LINES:
                return None
    lines, number, counted = [], first, 0
    for start in sorted(ends):
        number, counted = number + block.count(b"\n", counted, start), start
        lines.append((number, block[start : ends[start] - 1].decode(errors="replace").removesuffix("\r")))
    return lines
