"""DEFINITION on the command line: a file, a saved name, links and short forms, or flags named after the keys."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from watchtui._cli.arguments.declaration import KEY_FLAGS
from watchtui._control.admission import Batch, Request, admit
from watchtui._control.typed_definitions import admit_typed
from watchtui._core.definitions.options import pairs
from watchtui._core.errors import UsageRefusal
from watchtui._core.parsing.fields import is_off, is_on, under
from watchtui._home.config import load_config
from watchtui._home.environment import Environment
from watchtui._home.paths import Home

F = TypeVar("F", bound=Callable[..., object])

# What was collected for the flags of a definition.
Given = Mapping[str, Any]

DRY_RUN_HELP = "Only print what would happen."
AGAIN_HELP = "Run a job though the same one still runs."

_BOOLEANS = [key for key, flag in KEY_FLAGS.items() if flag.is_boolean_key]


def definition_options(function: F) -> F:
    """A decorator for a click command."""
    from watchtui._cli.arguments.for_click import with_definition_options

    return with_definition_options(function)


def anything_given(given: Given) -> bool:
    return any(given.values())


def admit_given(
    given: Given,
    home: Home,
    *,
    stored: bool,
    can_ask: Callable[[], bool] = bool,
    any_holds: bool = False,
    target: Mapping[str, object] | None = None,
    default_timeout: float | None = None,
) -> Batch:
    """`any_holds` is `--any`. `target` is one that the command gives by itself, as `exec` does."""
    if not (anything_given(given) or target):
        raise UsageRefusal("say what to watch: -f FILE, a URL, host:port, or a flag such as --http, --tcp or --file")
    config = load_config(home)
    config = replace(config, default_timeout=default_timeout) if default_timeout else config
    # In the order that they were typed, which is then that of several targets.
    flags = {key: list(values) for key, values in given.items() if key in KEY_FLAGS and values}
    words = _remaining_words(flags, given.get("words", ()))
    with under("vars"):
        variables = pairs(flags.pop("vars", ()))

    def admitted(requests: Sequence[Request], stdin_used: bool) -> Batch:
        here = Environment.here()
        return admit(requests, home, config, here, origin="cli", stored=stored, can_ask=can_ask, stdin_used=stdin_used)

    files = given.get("files", ())
    return admit_typed(admitted, words, flags, variables, files, home, config, any_holds=any_holds, target=target)


def _remaining_words(flags: dict[str, list[str]], words: Sequence[str]) -> list[str]:
    """Move each bare word that is a further value of `--each` there, and take back one that a boolean flag took."""
    taken = []
    for key in filter(flags.__contains__, _BOOLEANS):
        taken += [value for value in flags[key] if not (is_on(value) or is_off(value))]
        flags[key] = [value if is_on(value) or is_off(value) else "true" for value in flags[key]]
    starts = tuple(value.partition("=")[0] + "=" for value in flags.get("each", ()))
    remaining: list[str] = []
    for word in (*taken, *words):
        (flags["each"] if word.startswith(starts) else remaining).append(word)
    return remaining
