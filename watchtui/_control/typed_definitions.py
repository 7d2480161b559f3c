"""Definitions as the command line and Python give them: a file, a saved name, bare targets, and values of keys."""

from collections.abc import Callable, Mapping, Sequence

from watchtui._control.admitted import Batch, Request
from watchtui._control.typed_targets import Flags, from_flags, over_file
from watchtui._core.definitions.sources import declared_variables
from watchtui._core.definitions.variables import names_in
from watchtui._core.errors import UsageRefusal
from watchtui._core.parsing.fields import Fields
from watchtui._home.config import Config
from watchtui._home.paths import Home
from watchtui._home.yaml_files import definitions_in, reading_file


def admit_typed(
    admit: Callable[[Sequence[Request], bool], Batch],
    words: Sequence[str],
    flags: Flags,
    variables: Mapping[str, str],
    files: Sequence[str],
    home: Home,
    config: Config,
    *,
    any_holds: bool,
    target: Mapping[str, object] | None,
) -> Batch:
    """`admit` is given the requests, and whether stdin has been read. `target` is one that is no flag's."""
    if any_holds and "need" in flags:
        raise UsageRefusal("--any is short for --need 1; give one of them")

    def admitted(requests: Sequence[Request], stdin_used: bool = False) -> Batch:
        requests = [_needing_one(*requests)] if any_holds and len(requests) == 1 else requests
        return admit(_with_variables(requests, variables), stdin_used)

    names = [word for word in words if word.startswith("@")]
    if not (files or names):
        return admitted([from_flags(words, flags, target or {}, home, config)])
    if len(files) + len(words) > 1 or target:
        raise UsageRefusal("give one -f FILE or one @NAME, and no bare target beside it; flags replace its keys")
    from watchtui._home.saved import find_saved

    with reading_file(path := find_saved(home, names[0]) if names else files[0]) as documents:
        return admitted([Request(over_file(node, flags)) for node in definitions_in(documents)], path == "-")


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
