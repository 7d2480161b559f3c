"""What expanding a definition gives."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import field
from typing import NamedTuple

from watchtui._core.errors import Refusal
from watchtui._core.immutable import immutable


class Place(NamedTuple):
    """Where a member was written, for refusals."""

    # "steps[2]", or None for a member that `each` made.
    key: str | None = None
    line: int | None = None
    # What `each` gave it, as in "host=web01".
    values: str = ""


@immutable(eq=False, repr=False)
class Expanded:
    """One watch with its variables filled in: a group's own keys, or a single definition."""

    keys: Mapping[str, object]
    # Those of `keys` that hold a secret variable, with a token in its place.
    concealed: Mapping[str, object] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)
    # What its groups give it where it says nothing itself.
    defaults: Mapping[str, object] = field(default_factory=dict)
    members: tuple["Expanded", ...] = ()
    place: Place = field(default_factory=Place)


@contextmanager
def at(place: Place) -> Iterator[None]:
    """Say that any refusal from the block is about this member."""
    try:
        yield
    except Refusal as refusal:
        refusal.keys = (place.key, *refusal.keys) if place.key else refusal.keys
        refusal.line = refusal.line or place.line
        refusal.problem += f" (with {place.values})" if place.values and refusal.keys != ("timeout",) else ""
        raise
