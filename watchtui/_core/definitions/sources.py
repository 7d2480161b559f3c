"""A definition as it was written, with its variables open: what is stored of it, and what `save` writes."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from watchtui._core.definitions.variables import is_secret, names_in
from watchtui._core.parsing.fields import Fields, data, plain, text
from watchtui._core.text.lazy_regex import lazy_regex
from watchtui._core.text.templates import map_text

_HIDDEN = lazy_regex(r"\{hidden\.[0-9]+\}")
# The keys whose values are definitions. Those in `waves` stand among sizes.
_LISTS = ("steps", "all", "undo", "cleanup", "waves")


def source_of(node: object, hide: Callable[[str], str]) -> dict[str, Any]:
    """As JSON data, with the token that `hide` gives in place of each secret variable's value."""
    source: dict[str, Any] = {}
    for key, value in Fields(node).given().items():
        source[str(key)] = plain(value)
        if key in _LISTS and isinstance(value, list | tuple):
            source[str(key)] = [_map_member(member, lambda each: source_of(each, hide)) for member in value]
        elif key in _LISTS and isinstance(value, Mapping):
            source[str(key)] = source_of(value, hide)
        elif key == "http" and isinstance(value, Mapping):
            if isinstance(body := Fields(value).given().get("body"), Mapping | list):
                source[key] = plain(Fields(value).given() | {"body": data(body)})
        elif key in ("vars", "each"):
            for name, given in source[key].items():
                if is_secret(name) and given is not None and not (key == "each" and _names_file(given)):
                    hidden = [hide(text(each)) for each in (given if isinstance(given, list) else [given])]
                    source[key][name] = hidden if isinstance(given, list) else hidden[0]
    return source


def to_save(source: Mapping[str, Any], values: Mapping[str, str]) -> dict[str, Any]:
    """`values` become defaults, unless they were required or are secret. Each typed password becomes a variable."""
    saved = _without_secret_values({key: value for key, value in source.items() if key != "after"})
    variables = saved.pop("vars", {})
    for name, value in values.items():
        variables[name] = None if is_secret(name) or variables.get(name, "") is None else value
    taken, passwords = names_in(saved) | variables.keys(), dict[str, str]()
    free = (name for name in _password_names() if name not in taken)

    def as_variable(token: re.Match[str]) -> str:
        if token[0] not in passwords:
            passwords[token[0]] = next(free)
        return f"{{{passwords[token[0]]}}}"

    variables = {name: None if _HIDDEN.search(str(value)) else value for name, value in variables.items()}
    opened: Any = map_text(saved, lambda each: _HIDDEN.sub(as_variable, each))
    variables |= dict.fromkeys(passwords.values())
    return {**({"vars": variables} if variables else {}), **opened}


def declared_variables(node: object) -> Iterator[tuple[str, object]]:
    """The names and defaults under every `vars` of a definition and its members."""
    given = Fields(node).given()
    if isinstance(variables := given.get("vars"), Mapping):
        yield from ((str(name), plain({name: value})[name]) for name, value in variables.items())  # type: ignore[index]
    for members in (given.get(key) for key in _LISTS):
        for member in members if isinstance(members, list) else [members]:
            yield from declared_variables(member) if isinstance(member, Mapping) else ()


def _map_member(member: object, change: Callable[[Any], object]) -> object:
    return change(member) if isinstance(member, Mapping) else plain(member)


def _names_file(given: object) -> bool:
    return isinstance(given, str) and given.startswith("@") and "," not in given


def _password_names() -> Iterator[str]:
    yield "password"
    yield from (f"password_{number}" for number in range(2, 10**9))


def _without_secret_values(source: Mapping[str, Any]) -> dict[str, Any]:
    kept = dict(source)
    for key in kept.keys() & _LISTS:
        if isinstance(members := kept[key], list):
            kept[key] = [_map_member(member, _without_secret_values) for member in members]
        else:
            kept[key] = _map_member(members, _without_secret_values)
    for key in kept.keys() & {"vars", "each"}:
        kept[key] = {name: None if _HIDDEN.search(str(value)) else value for name, value in kept[key].items()}
    return kept
