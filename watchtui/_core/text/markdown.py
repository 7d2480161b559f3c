"""Putting outside text into Markdown."""

from watchtui._core.text.lazy_regex import lazy_regex
from watchtui._core.text.printable import one_line

# An underscore inside a word is no emphasis.
_MARKUP = lazy_regex(r"[\\`*\[\]<>|~&#$]|(?<![^\W_])_|_(?![^\W_])")
_MENTION = lazy_regex(r"(?<!\w)@(?=\S)")


def as_text(text: str) -> str:
    """One line that shows as it is, anywhere but at the start of a line. An invisible joiner stops an @mention."""
    return _MENTION.sub("@\u2060", _MARKUP.sub(r"\\\g<0>", one_line(text)))
