"""A key of a definition, with all that its flag and its field in the form need."""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple


class Shape(Enum):
    """How a key's value is written as a flag or in the form."""

    TEXT = auto()
    MANY = auto()  # may be given several times
    PAIRS = auto()  # may be given several times, each a name and a value
    YAML = auto()  # a list or mapping, written on one line


class Section(Enum):
    """The headings of `--help`, in their order."""

    TARGET = "What to watch"
    CONDITION = "When it holds or fails"
    LIMIT = "Time and limits"
    GROUP = "Fleets, steps and variables"
    MESSAGE = "Names, messages and actions"
    READING = "How text is read"
    INSIDE_TARGET = "Options of some targets"


class Belongs(Enum):
    """Whose a key is when it stands beside `steps`, `all` or `each`."""

    MEMBER = auto()  # each member's beside `each`; refused beside the other two
    MEMBER_DEFAULT = auto()  # that of the members which give none
    GROUP = auto()
    ENDING = auto()  # the group's, and a part of how a verdict is worded and delivered
    POLICY = auto()  # the group's, and refused without one
    STRUCTURE = auto()  # it says what the members are, and is gone once they are made


class Option(NamedTuple):
    """One key. Its flag is named after it."""

    key: str
    metavar: str
    help: str
    shape: Shape = Shape.TEXT
    # The flag's name, if the key is a plural.
    singular: str | None = None
    # What its empty field in the form shows.
    placeholder: str | None = None
    # The kinds whose long form holds this key. Empty for a key at the top. `options` fills it in.
    inside: tuple[str, ...] = ()
    section: Section = Section.TARGET
    belongs: Belongs = Belongs.MEMBER
    # `watchtui edit` can change it.
    editable: bool = False
    # Reads its value, if that needs no other key. A group's policy and its members' defaults are read by this.
    read: Callable[[object], object] | None = None

    @property
    def flag(self) -> str:
        return "--" + (self.singular or self.key).replace("_", "-")

    @property
    def repeats(self) -> bool:
        return self.shape in (Shape.MANY, Shape.PAIRS)

    @property
    def separator(self) -> str:
        return ": " if self.key == "headers" else "="
