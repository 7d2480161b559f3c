"""A target's bytes as text."""

import json


def as_text(data: bytes) -> str:
    """UTF-8, or the UTF-16 that Windows writes, without a byte-order mark."""
    return data.decode(json.detect_encoding(data), "replace")
