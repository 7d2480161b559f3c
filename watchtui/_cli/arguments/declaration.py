"""The flags of the commands that take a definition, as records.

Click is given them, but a plain `wait` is read without it: importing click and building its options would be a
tenth of all that such a `wait` does.
"""

import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from watchtui._core.definitions.options import GROUP_OPTIONS, OPTIONS

if TYPE_CHECKING:
    from watchtui._cli.following import FollowingCommand

_SHORT_FLAGS = {"timeout": ("-t",)}


class Flag(NamedTuple):
    """One with a metavar takes a value, and is passed as a tuple of all that were given. Any other is a bool."""

    parameter: str
    names: tuple[str, ...]
    help: str
    metavar: str | None = None
    value_type: type = str

    @property
    def is_boolean_key(self) -> bool:
        """Its value may be left out, and is then `true`."""
        return self.metavar == "[true|false]"


JSON_FLAG = Flag("as_json", ("--json",), "Print one JSON object per line.")
FILE_FLAG = Flag("files", ("-f",), "Read the definitions from a YAML file; - is stdin.", "FILE")
KEY_FLAGS = {
    option.key: Flag(option.key, (*_SHORT_FLAGS.get(option.key, ()), option.flag), option.help, option.metavar)
    for option in (*OPTIONS, *GROUP_OPTIONS)
}


class WaitingCommand(NamedTuple):
    """A command that takes a definition, flags of its own, and another command after `--`.

    Its function gets the flags, the bare `words`, and `following`: a FollowingCommand or None.
    """

    name: str
    own_flags: tuple[Flag, ...]
    function: Callable[..., int]

    def read_plainly(self, args: Sequence[str]) -> dict[str, Any] | None:
        """The function's arguments, just as click would give them. None leaves a rare form, or a mistake, to click."""
        flags = (FILE_FLAG, *KEY_FLAGS.values(), *self.own_flags)
        named = {name: flag for flag in flags for name in flag.names}
        given: dict[str, Any] = {}
        words, rest = [], iter(args)
        for word in rest:
            if word == "--":
                break
            if not word.startswith("-"):
                words.append(word)
                continue
            name, equals, value = word.partition("=") if word.startswith("--") else (word, "", "")
            flag = named.get(name)
            if flag and not flag.metavar and not equals:
                given[flag.parameter] = True
            elif flag and flag.metavar and flag.value_type is str and not flag.is_boolean_key:
                if (taken := value if equals else next(rest, None)) is None:
                    return None
                given.setdefault(flag.parameter, []).append(taken)
            else:
                return None
        if not (given or words):
            return None
        # The flags that were given come first, in their order, which is that of several targets.
        for flag in flags:
            found = given.get(flag.parameter, ())
            given[flag.parameter] = tuple(found) if flag.metavar else bool(found)
        return {**given, "words": tuple(words), "following": following_command(list(rest))}


def waiting_command(name: str, *own_flags: Flag) -> Callable[[Callable[..., int]], WaitingCommand]:
    """A decorator. The function's docstring is the help, as with click."""
    return lambda function: WaitingCommand(name, own_flags, function)


def following_command(arguments: Sequence[str] | None) -> "FollowingCommand | None":
    """If there is one, stdout is its alone from here on."""
    if not arguments:
        return None
    from watchtui._cli.following import FollowingCommand

    sys.stdout = sys.stderr
    return FollowingCommand(arguments)
