"""A definition in the form in which it is kept."""

from collections.abc import Mapping
from typing import Any

from watchtui._core.definitions.add_context import AddContext
from watchtui._core.immutable import immutable

DAMAGED = "its record in the database is damaged"


@immutable(slots=True, repr=False)
class StoredDefinition:
    """A definition with its typed secrets hidden. One that is damaged has no keys."""

    keys: Mapping[str, Any]
    add_context: AddContext
    folder: str
    # The name of the private file. It is given when the watch is stored.
    environment: str = ""
    assistant: bool = False
    # The whole definition as it was given, with its variables open, if that differs from `keys`.
    source: Mapping[str, Any] | None = None
