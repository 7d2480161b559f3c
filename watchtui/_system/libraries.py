"""The large libraries that only some features load."""

from importlib.util import find_spec

from watchtui._core.errors import Refusal


def require(library: str, purpose: str) -> None:
    """Refuse now, rather than fail later in the background, if it isn't installed. It is not imported."""
    if find_spec(library) is None:
        raise Refusal(f"{purpose} needs the {library} package; reinstall watchtui, or run `pip install {library}`")
