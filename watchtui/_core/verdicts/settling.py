"""In a format where half a file parses too, a file has no fields until it has been the same on two polls."""

from watchtui._core.definitions.model import Definition
from watchtui._core.reading import Reading
from watchtui._core.text.values import digest

UNSETTLED = "the file has no fields until it has been the same on two polls"


def text_digest(definition: Definition, reading: Reading) -> str | None:
    """What the next poll must find again, or None if the rule doesn't apply."""
    if not definition.needs_two_polls or reading.failure or reading.text is None:
        return None
    return digest([reading.facts.get("path"), reading.text])
