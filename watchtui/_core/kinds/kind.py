"""The record that describes a kind of target."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from watchtui._core.parsing.fields import Fields
from watchtui._core.parsing.option import Option

# What a definition says about its target. Each kind has a named tuple of its own.
Spec = tuple[Any, ...]


class Kind(NamedTuple):
    """All that the files, the flags, the form, completion and the rules know of one kind of target."""

    # Its key in a definition, and its flag.
    name: str
    # "a URL", as in "watch a URL".
    noun: str
    metavar: str
    help: str
    # The short form as the form's hint shows it.
    example: str
    spec: type[Spec]
    parse: Callable[[Fields], Spec]
    # The target in a few words, for lists and default names.
    describe: Callable[[Any], str]
    # "module:Class" of its reader, which takes the spec and a Context. It is imported when first used.
    reader: str
    # The key of the long form that the short form gives, and the long form's other keys.
    main_key: str
    options: tuple[Option, ...] = ()
    # The keys of the long form that name the target by themselves, in place of the main key.
    instead_of_main: tuple[str, ...] = ()
    facts: tuple[str, ...] = ()
    # What the names of its facts begin with, where that is not its own name.
    facts_prefix: str | None = None
    until: str | None = None
    # Why this target can't do with the default `until`, if it can't.
    needs_until: Callable[[Any], str | None] = lambda spec: None
    # Why a new watch on this target, with these keys in its definition, is refused. Each reason says what to type
    # instead. Stored definitions are parsed again, so what a release accepted is refused here and not in `parse`.
    refusals: Callable[[Any, Mapping[str, Any]], Iterable[str]] = lambda spec, keys: ()
    every: float = 1
    # Whether its server holds many polls against the machine that makes them, so that it gets no extra ones.
    punishes_polls: Callable[[Any], bool] = lambda spec: False
    # The host that a poll asks: "localhost" for this machine's own files, processes and sockets, and "" if unknown.
    host: Callable[[Any], str] = lambda spec: ""
    # "module:function" that notes, when a watch is added, what its first poll will compare with.
    baseline: str | None = None
    # Its reading is lines, each judged by itself.
    by_line: bool = False
    # It is a command that runs under a supervisor. Its reader takes a `Supervision` too.
    supervised: bool = False
    # It is read on this machine, so a poll that hangs says nothing of whether it is there.
    local: bool = False
    # Seconds for which it may be missing, once it was read, before it has disappeared. None leaves that to max_errors.
    missing_for: float | None = None
    # Whether text that names no kind is surely a target of this one.
    recognises: Callable[[str], object] = lambda typed: False
    # The short form for what was typed in the form.
    normalise: Callable[[str], str] = str
    # Why reading this target may change something, if it may. The form then reads it only when asked to.
    side_effect: Callable[[Any], str | None] = lambda spec: None
    # The keys that the form shows unfolded, besides those that it always does.
    common_keys: tuple[str, ...] = ()

    @property
    def keys(self) -> tuple[str, ...]:
        """The keys of the long form, with the main one first."""
        return (self.main_key, *(option.key for option in self.options))

    @property
    def prefix(self) -> str:
        """What the names of its facts begin with, as `http` does in `http.status`."""
        return self.facts_prefix or self.name

    @property
    def option(self) -> Option:
        return Option(self.name, self.metavar, self.help)
