"""DEFINITION on the command line: a file, a saved name, links and short forms, or flags named after the keys."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from watchtui._cli.arguments.declaration import KEY_FLAGS, UsageRefusal
from watchtui._cli.arguments.targets import from_flags, over_file
from watchtui._control.admission import Batch, Request, admit
from watchtui._core.definitions.options import pairs
from watchtui._core.definitions.sources import declared_variables
from watchtui._core.definitions.variables import names_in
from watchtui._core.parsing.fields import Fields, is_off, is_on, under
from watchtui._home.config import load_config
from watchtui._home.environment import Environment
from watchtui._home.paths import Home
from watchtui._home.yaml_files import definitions_in, reading_file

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
    if any_holds and "need" in flags:
        raise UsageRefusal("--any is short for --need 1; give one of them")
    words = _remaining_words(flags, given.get("words", ()))
    with under("vars"):
        variables = pairs(flags.pop("vars", ()))
    names = [word for word in words if word.startswith("@")]

    def admitted(requests: Sequence[Request], stdin_used: bool = False) -> Batch:
        requests = _with_variables(
            [_needing_one(*requests)] if any_holds and len(requests) == 1 else requests, variables
        )
        return admit(
            requests,
            home,
            config,
            Environment.here(),
            origin="cli",
            stored=stored,
            can_ask=can_ask,
            stdin_used=stdin_used,
        )

    if not (files := given.get("files", ())) and not names:
        return admitted([from_flags(words, flags, target or {}, home, config)])
    if len(files) + len(words) > 1 or target:
        raise UsageRefusal("give one -f FILE or one @NAME, and no bare target beside it; flags replace its keys")
    from watchtui._home.saved import find_saved

    with reading_file(path := find_saved(home, names[0]) if names else files[0]) as documents:
        return admitted([Request(over_file(node, flags)) for node in definitions_in(documents)], path == "-")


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


def _needing_one(request: Request) -> Request:
    fields = Fields(request.keys)
    if "each" not in fields and "all" not in fields:
        return request
    return request._replace(keys={**fields.given(), "need": "1"})


def _with_variables(requests: Sequence[Request], variables: Mapping[str, str]) -> list[Request]:
    """Each of a file's watches gets the variables that it names. The first is refused for one that none does."""
    if not variables:
        return list(requests)
    named = [names_in(each.keys) | dict(declared_variables(each.keys)).keys() for each in requests]
    named[:1] = [first | (variables.keys() - set().union(*named)) for first in named[:1]]
    return [
        request._replace(variables={name: value for name, value in variables.items() if name in names})
        for request, names in zip(requests, named, strict=True)
    ]
