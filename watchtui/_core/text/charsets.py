"""Names of character sets."""

import codecs

# Python has codecs by these names, but they are no character sets, and some take quadratic time.
_NOT_CHARSETS = {"idna", "punycode", "undefined", "unicode-escape", "raw-unicode-escape"}


def charset(name: str) -> str | None:
    """Python's own name for the character set, or None if it knows none by this name."""
    try:
        known = codecs.lookup(name).name
        "".encode(known)  # refuses codecs such as zlib, which don't make text
    except (LookupError, ValueError):
        return None
    return None if known in _NOT_CHARSETS else known
