"""Filling `{tokens}` in. A token with no value stays as typed, and what was filled in is never looked at again."""

import functools
import math
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence

from watchtui._core.text.lazy_regex import lazy_regex
from watchtui._core.text.values import spell

TOKEN = lazy_regex(r"\{([A-Za-z_][A-Za-z0-9_]*(?:\.[^{}\s]+)?|steps\.[^{}\n]+)\}")
_SHELLS = {"sh", "bash", "dash", "ash", "ksh", "zsh"}
# A token, or what changes a shell's quoting. `${name}` is the shell's own.
_SHELL_MARK = lazy_regex(rf"{TOKEN.pattern}|\$\{{\w+\}}|\\.|\$\(|(?<!\S)#|['\"()`\n]", re.DOTALL)
_CLOSERS = {"'": ("'", "\\'"), '"': ('"',), "`": ("`",), "$(": (")",), "(": (")",), "#": ("\n", "\\\n")}
# Inside these, less can be opened than elsewhere.
_OPENERS = {"'": (), "#": (), '"': ("$(", "`")}

# Gives a token's text, or None if it has no value.
Lookup = Callable[[str], str | None]


def lookup_in(values: Mapping[str, object], present: Callable[[object], str] = spell) -> Lookup:
    @functools.cache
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


def render(template: str, lookup: Lookup, enough: float = math.inf) -> str:
    """Once the values add up to `enough` characters, further tokens are dropped: the caller will cut the text there."""

    def fill(token: re.Match[str]) -> str:
        nonlocal enough
        if enough < 0:
            return ""
        if (value := lookup(token[1])) is None:
            return token[0]
        enough -= len(value)
        return value

    return TOKEN.sub(fill, template)


def render_argv(argv: Sequence[str], lookup: Lookup) -> list[str]:
    """Each value stays inside its element; in the script of `sh -c`, it is one word."""
    script = place_of_script(argv)
    return [(_render_script if index == script else render)(element, lookup) for index, element in enumerate(argv)]


def place_of_script(argv: Sequence[str]) -> int | None:
    """The index of the element that a shell takes as its script, as in `sh -c SCRIPT`."""
    shell = option = False
    for index, element in enumerate(argv):
        if option and not re.fullmatch(r"[-+][-A-Za-z]*", element):
            return index
        option |= shell and "c" in element and bool(re.fullmatch(r"-[A-Za-z]+", element))
        # After the name of a script's file, `-c` is that script's own option.
        shell &= element.startswith(("-", "+")) or bool(re.fullmatch(r"[-+][A-Za-z]*[oO]", argv[index - 1]))
        shell |= element.rpartition("/")[2] in _SHELLS
    return None


def _render_script(template: str, lookup: Lookup) -> str:
    """A value that needs quoting is set in a variable first. So it is never run, even where quotes don't work as
    usual, as in a here-document."""
    variables: dict[str, str] = {}

    def word(value: str) -> str:
        if shlex.quote(value) == value:
            return value
        return '"${' + variables.setdefault(value, f"value_{len(variables) + 1}_") + '}"'

    script = render_shell(template, lookup, word)
    return "".join(f"{name}={shlex.quote(value)}; " for value, name in variables.items()) + script


def render_shell(template: str, lookup: Lookup, word: Callable[[str], str] = shlex.quote) -> str:
    """Each value is one quoted word, also where the template has put quotes around the token."""
    # What is open at this point, the innermost last: quotes, substitutions, a comment.
    opened = [""]

    def fill(mark: re.Match[str]) -> str:
        if mark[1] is None:
            _follow_quoting(opened, mark[0])
        elif (value := lookup(mark[1])) is not None:
            quote = opened[-1] if opened[-1] in ("'", '"') else ""
            return quote + word(value) + quote
        return mark[0]

    return _SHELL_MARK.sub(fill, template)


def _follow_quoting(opened: list[str], mark: str) -> None:
    inside = opened[-1]
    if mark in _CLOSERS.get(inside, ()):
        opened.pop()
    elif mark in _OPENERS.get(inside, _CLOSERS):
        opened.append(mark)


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


def references(node: object) -> list[str]:
    """The tokens that stand for secrets."""
    return [token for token in tokens(node) if token.startswith(("env.", "secret.", "hidden."))]
