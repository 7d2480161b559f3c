"""How a log file's bytes become UTF-8, in which its lines are searched, and what is doubtful about that."""

import codecs
import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from watchtui._core.reading import Decoding

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = {
    "utf-8": codecs.BOM_UTF8,
    "utf-32-le": codecs.BOM_UTF32_LE,
    "utf-32-be": codecs.BOM_UTF32_BE,
    "utf-16-le": codecs.BOM_UTF16_LE,
    "utf-16-be": codecs.BOM_UTF16_BE,
}
# The encodings that a name stands for, of which the mark chooses one. With no mark it is the first.
_FAMILIES = {
    None: tuple(_MARKS),
    "utf-8-sig": ("utf-8",),
    "utf-16": ("utf-16-le", "utf-16-be"),
    "utf-32": ("utf-32-le", "utf-32-be"),
}
# ISO-2022-KR announces its character set once, at the top of the file, and a block from further on needs that too.
_PREAMBLES = {"iso2022_kr": b"\x1b$)C"}
# ASCII letters, or a newline, as UTF-16 and UTF-32 spell them. A run of zeros is a hole in the file instead.
_WIDE_TEXT = re.compile(rb"(?:[ -~]\0(?:\0\0)?){3}|[^\0]\n\0[^\0]|[^\0]\0\n|\n\0\0\0[^\0]|[^\0]\0\0\0\n")
_WIDE_START = re.compile(rb"(?:[ -~]\0){2}|(?:\0[ -~]){2}|[ -~]\0\0\0|\0\0\0[ -~]")
_NON_ASCII_ESCAPE = re.compile(r"\\(?:[uUN]|x[89a-fA-F])")

# The doubts about a log. Their names are stored in its cursor.
REPLACED = "replaced"
WIDE = "wide"


@dataclass(frozen=True, slots=True)
class LogEncoding:
    """The encoding of one log file."""

    name: str
    # The length of the byte-order mark.
    text_begins: int
    # The watch has no `encoding`.
    assumed: bool

    @classmethod
    def of(cls, head: bytes, given: str | None) -> "LogEncoding":
        """`head` is the file's first four bytes."""
        known = codecs.lookup(given).name if given else None
        names = _FAMILIES.get(known) or (str(known),)
        marked = next((name for name in names if name in _MARKS and head.startswith(_MARKS[name])), None)
        if not (given or marked) and _WIDE_START.fullmatch(head):
            names = (json.detect_encoding(head),)
        return cls(marked or names[0], len(_MARKS[marked]) if marked else 0, assumed=not given)

    def as_utf8(self, raw: bytes) -> bytes:
        """Whole lines. Bytes that are not valid stay so, or become U+FFFD."""
        if self.name == "utf-8":
            return raw
        text = (_PREAMBLES.get(self.name, b"") + raw).decode(self.name, "replace")
        # A character that was cut short can take the last newline with it.
        return (text if text.endswith("\n") else text + "\n").encode(errors="replace")

    def doubts(self, block: bytes, *, seeks_non_ascii: bool) -> set[str]:
        """Signs of a wrong encoding in a block that has been through `as_utf8`."""
        found = set()
        if self.assumed and not self.text_begins and b"\0" in block and _WIDE_TEXT.search(block):
            found.add(WIDE)
        if self.assumed and seeks_non_ascii and not block.isascii() and "\ufffd" in block.decode(errors="replace"):
            found.add(REPLACED)
        return found


def decoding_of(doubts: Collection[str]) -> Decoding:
    return Decoding(replaced=REPLACED in doubts, unmarked=WIDE in doubts)


def seeks_non_ascii(patterns: Sequence[str]) -> bool:
    return any(not pattern.isascii() or _NON_ASCII_ESCAPE.search(pattern) for pattern in patterns)
