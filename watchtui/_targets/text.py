"""A target's bytes as text."""

import json

from watchtui._core.reading import Decoding

_UNMARKED = ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")


def as_text(data: bytes, encoding: str | None = None) -> str:
    """Without an `encoding`: UTF-8, or the UTF-16 that Windows writes, less any byte-order mark."""
    return data.decode(encoding or json.detect_encoding(data), "replace")


def decode(data: bytes, encoding: str | None = None) -> tuple[str, Decoding]:
    """The text, and what is doubtful about it."""
    used = encoding or json.detect_encoding(data)
    text = as_text(data, used)
    # A U+FFFD that the data itself spells is there when bad bytes are dropped, too.
    replaced = "\ufffd" in text and text.count("\ufffd") > data.decode(used, "ignore").count("\ufffd")
    return text, Decoding(replaced, used if not encoding and used in _UNMARKED else None)
