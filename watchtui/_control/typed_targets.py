"""From bare targets and flags to a definition's keys. Several targets are an `all`."""

from collections.abc import Mapping, Sequence
from typing import Any

from watchtui._control.admission import Request
from watchtui._core.definitions.add_context import AddContext
from watchtui._core.definitions.options import GROUP_KEYS, GROUP_OPTIONS, OPTIONS, nest
from watchtui._core.definitions.overrides import overridden
from watchtui._core.definitions.target_guess import bare_kind, short_form
from watchtui._core.errors import Refusal, UsageRefusal
from watchtui._core.kinds import KINDS
from watchtui._core.parsing.fields import Fields
from watchtui._core.text.slots import VARIABLE
from watchtui._home.config import Config
from watchtui._home.paths import Home

# By its key, each value that a flag was given. A Python program's need not be text.
Flags = Mapping[str, Sequence[Any]]

_OF_THE_GROUP = {*GROUP_KEYS, *(option.key for option in GROUP_OPTIONS)}
# The kinds that a flag goes with, if not with all.
_KINDS_OF = {option.key: option.inside for option in OPTIONS if option.inside} | {"args": ("tool",)}
# Beside these, a bare word is most likely a part of a command that lost its quotes.
_COMMANDS = {"command", "exec", "stream"}


def from_flags(words: Sequence[str], flags: Flags, own: Mapping[str, object], home: Home, config: Config) -> Request:
    """`own` is a target that the command gives by itself."""
    if len(servers := flags.get("serve", ())) == 1 and (words or own or flags.keys() & {*KINDS, "all"} - {"serve"}):
        # One server serves them all, so it is none of them.
        beside = {key: flags[key] for key in ("serve", "kill") if key in flags}
        served = from_flags(words, {key: flags[key] for key in flags if key not in beside}, own, home, config)
        return served._replace(keys={**Fields(served.keys).given(), **nest(beside)})
    if len(servers) > 1 and words:
        raise UsageRefusal("give --serve once; for several servers, write steps that each start one")
    targets = [_bare(word, flags, home, config) for word in words]
    targets += [Request({kind: value}) for kind, values in flags.items() if kind in KINDS for value in values]
    targets += [Request(own)] if own else []
    others = {key: values for key, values in flags.items() if key not in KINDS}
    if len(targets) <= 1:
        return targets[0]._replace(keys=_with_flags(targets[0].keys, others)) if targets else Request(nest(others))
    if others.keys() & {"steps", "all"}:
        raise UsageRefusal("a target can't stand beside --steps or --all; make it one of their members")
    kinds = [next(iter(Fields(target.keys).given())) for target in targets]
    for key in others.keys() & _KINDS_OF.keys():
        if not set(kinds) & set(_KINDS_OF[key]):
            raise Refusal(f"goes only with {' or '.join(_KINDS_OF[key])}", key=key)
    shared = {key: values for key, values in others.items() if key not in _OF_THE_GROUP}
    members = [
        _with_flags(target.keys, {key: values for key, values in shared.items() if kind in _KINDS_OF.get(key, (kind,))})
        for kind, target in zip(kinds, targets, strict=True)
    ]
    group = nest({key: values for key, values in others.items() if key in _OF_THE_GROUP})
    return Request({**group, "all": members}, AddContext(bare_url=any(each.add_context.bare_url for each in targets)))


def over_file(node: object, flags: Flags) -> object:
    """A file's definition, with the flags in place of its keys. One such as `--from` goes into the file's target."""
    if not flags:
        return node
    has_target = flags.keys() & KINDS.keys()
    target = {} if has_target else {key: value for key, value in Fields(node).given().items() if key in KINDS}
    changes = nest(flags, target)
    return overridden(node, {key: value for key, value in changes.items() if value is not target.get(key)})


def _with_flags(target: Any, flags: Flags) -> dict[str, object]:
    keys: dict[str, Any] = nest(flags, target)
    return {**keys, "args": {**target["args"], **keys["args"]}} if "args" in target else keys


def _bare(word: str, flags: Flags, home: Home, config: Config) -> Request:
    if flags.keys() & _COMMANDS:
        raise UsageRefusal("a bare argument can't stand beside a command; quote a command that has spaces")
    # A variable may stand for a port.
    if not (kind := bare_kind(VARIABLE.sub("1", word := word.strip()))):
        raise UsageRefusal(
            "a bare argument must be a URL (such as https://, postgres:// or dns://), host:port or @NAME; "
            "quote a value that has spaces"
        )
    if kind != "http":
        return Request({kind: short_form(word, kind)})
    from watchtui._connectors.links import check_page, watch_from_link

    if linked := watch_from_link(word, home, config):
        return Request(linked)
    return Request({"http": word}, AddContext(bare_url=bool(check_page(word, flags, home, config))))
