"""Telling which server a URL names."""

from urllib.parse import urlsplit

from watchtui._core.text.values import spell


def origin_of(url: object) -> tuple[str, str, int] | None:
    """The scheme, host and port, or None if this is not an http or https URL."""
    try:
        parts = urlsplit(spell(url).strip())
        usual_port = {"http": 80, "https": 443}.get(parts.scheme)
        return (parts.scheme, parts.hostname, parts.port or usual_port) if usual_port and parts.hostname else None
    except ValueError:
        return None
