"""What expanding a definition gives."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import field
from typing import NamedTuple

from watchtui._core.errors import Refusal
from watchtui._core.immutable import immutable
from watchtui._core.membership import Links, Role


class WrittenAt(NamedTuple):
    """Where a member was written, for refusals."""

    # "steps[2]", or None for a member that `each` made.
    key: str | None = None
    line: int | None = None
    # What `each` gave it, as in "host=web01".
    values: str = ""


class Placement(NamedTuple):
    """A watch's part in its tree, which its own keys don't say."""

    # It is unique in the tree. Until the watches have ids, `links` hold these numbers.
    serial: int = 0
    role: Role = Role.STEP
    wave: int = 0
    links: Links = Links()
    spare: bool = False
    # The text of its `at`.
    at: str | None = None
    # It is a group that was made only to hold one watch with its server, `undo` or `cleanup`.
    wraps: bool = False
    after_job: bool = False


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
    written_at: WrittenAt = field(default_factory=WrittenAt)
    placement: Placement = field(default_factory=Placement)
    # Its own, until its `steps` group has made them members.
    undo: "Expanded | None" = None
    cleanup: "Expanded | None" = None
    # If it uses earlier steps' values, see `AddContext`. `keys` then show the tokens; where a token can't stand, as
    # for a port, `stand_in` is checked and shown in their place.
    template: Mapping[str, object] | None = None
    value_tokens: Mapping[str, str] = field(default_factory=dict)
    stand_in: "Expanded | None" = None

    def walk(self) -> Iterator["Expanded"]:
        yield self
        for member in self.members:
            yield from member.walk()


@contextmanager
def at(place: WrittenAt) -> Iterator[None]:
    """Say that any refusal from the block is about this member."""
    try:
        yield
    except Refusal as refusal:
        refusal.keys = (place.key, *refusal.keys) if place.key else refusal.keys
        refusal.line = refusal.line or place.line
        refusal.problem += f" (with {place.values})" if place.values and refusal.keys != ("timeout",) else ""
        raise
