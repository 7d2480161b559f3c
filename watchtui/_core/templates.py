"""Filling `{tokens}` in. A token with no value stays as typed, and what was filled in is never looked at again."""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence

from watchtui._core.values import spell

TOKEN = re.compile(r"\{([A-Za-z_][A-Za-z0-9_]*(?:\.[^{}\s]+)?)\}")
_SHELLS = {"sh", "bash", "dash", "ash", "ksh", "zsh"}

# Gives a token's text, or None if it has no value.
Lookup = Callable[[str], str | None]


def lookup_in(values: Mapping[str, object], present: Callable[[object], str] = spell) -> Lookup:
    def lookup(token: str) -> str | None:
        try:
            return present(follow(values, token))
        except LookupError:
            return None

    return lookup


def follow(value: object, path: str) -> object:
    """The value at a dotted path, or LookupError. A last key may have dots of its own, as `@odata.id` does."""
    while path:
        step, _, rest = path.partition(".")
        if isinstance(value, Mapping):
            value, path = (value[step], rest) if step in value else (value[path], "")
        elif isinstance(value, list) and re.fullmatch(r"-?[0-9]{1,9}", step):
            value, path = value[int(step)], rest
        else:
            raise LookupError(path)
    return value


def render(template: str, lookup: Lookup) -> str:
    return TOKEN.sub(lambda token: token[0] if (value := lookup(token[1])) is None else value, template)


def render_argv(argv: Sequence[str], lookup: Lookup) -> list[str]:
    """Each value stays inside its element; in the script of `sh -c`, it is one quoted word."""
    script = next(
        (
            index + 1
            for index, option in enumerate(argv)
            if re.fullmatch(r"-[a-z]*c[a-z]*", option)
            and any(earlier.rpartition("/")[2] in _SHELLS for earlier in argv[:index])
        ),
        None,
    )
    return [(render_shell if index == script else render)(element, lookup) for index, element in enumerate(argv)]


def render_shell(template: str, lookup: Lookup) -> str:
    """Each value is one quoted word, also where the template has put quotes around the token."""

    def quoted(token: re.Match[str]) -> str:
        if (value := lookup(token[1])) is None:
            return token[0]
        quote = _open_quote(template[: token.start()])
        return quote + shlex.quote(value) + quote

    return TOKEN.sub(quoted, template)


def _open_quote(script: str) -> str:
    """The quote that is open at the end of the script. Each `$(…)` starts its quoting afresh."""
    levels = [""]
    for mark in re.findall(r"\\.|\$\(|['\"()]", script, re.DOTALL):
        quote = levels[-1]
        if quote == "'":
            levels[-1] = "" if mark.endswith("'") else quote
        elif mark == "$(" or (mark == "(" and not quote):
            levels.append("")
        elif mark == ")" and not quote and len(levels) > 1:
            levels.pop()
        elif mark in ("'", '"') and quote in ("", mark):
            levels[-1] = "" if quote else mark
    return levels[-1]


def map_text(node: object, change: Callable[[str], object]) -> object:
    """A copy of JSON-like data with every text value changed."""
    if isinstance(node, Mapping):
        return {key: map_text(value, change) for key, value in node.items()}
    if isinstance(node, list | tuple):
        return [map_text(item, change) for item in node]
    return change(node) if isinstance(node, str) else node


def tokens(node: object) -> Iterator[str]:
    """The tokens in all the text of JSON-like data."""
    if isinstance(node, str):
        yield from TOKEN.findall(node)
    elif isinstance(node, Mapping | list | tuple):
        for item in node.values() if isinstance(node, Mapping) else node:
            yield from tokens(item)
