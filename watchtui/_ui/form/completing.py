"""The names that the last word of a condition could become."""

import keyword
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from watchtui._core.conditions import Scope, path_source
from watchtui._core.conditions.hints import FUNCTIONS
from watchtui._core.kinds import KINDS
from watchtui._core.secrets.masking import Mask

_MOST_KEYS = 2000
_STEP = r"""\.(\w+)|\[(-?[0-9]{1,9})\]|\["([^"\\]*)"\]"""
_PATH = rf"[A-Za-z_]\w*(?:{_STEP})*"
_LAST_WORD = re.compile(rf"(?<![\w.\]])(?:(?P<parent>{_PATH})\.)?(?P<start>[A-Za-z_]\w*)?$")
_GENERATOR = re.compile(rf"\bfor\s+(\w+)\s+in\s+(?P<items>{_PATH})")
_TEXT = re.compile(r"""\"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""")
_WORDS = ("text", "reachable", "true", "false", "null", "not", "and", "or", "in", "for", "if")
# The variable of a generator whose "for" is still to be typed.
_EARLY_VARIABLE = r"\b(all|any)\(\s*(not\s+)?{}\."
# Only the end of a long condition is searched for its last word.
_TAIL = 200


def complete_name(typed: str, scope: Scope, mask: Mask) -> tuple[Sequence[str], int]:
    """The candidates, and how many of their characters have been typed."""
    word = _LAST_WORD.search(typed[-_TAIL:])
    if not word or not word[0] or re.search("[\"']", _TEXT.sub("", typed[:5000])):
        return (), 0
    start = word["start"] or ""
    if word["parent"]:
        names = _names_in(_follow(word["parent"], typed, scope))
    else:
        fields = [name for name in _names_in(scope.poll if scope.has_fields else None) if path_source([name]) == name]
        roots = [f"{root}." for root in (scope.kind, "args" if scope.args else None) if root]
        calls = [usage if usage == f"{name}()" else f"{name}(" for name, usage in FUNCTIONS.items()]
        names = [*fields, *roots, *_WORDS, *calls]
    if word["parent"] == scope.kind and scope.kind:
        names = list(KINDS[scope.kind].facts)
    if start in names:
        return (), 0
    return [name for name in names if name.startswith(start) and mask.text(name) == name], len(start)


def complete_tool(typed: str, tools: Iterable[str]) -> tuple[Sequence[str], int]:
    names = [name for name in tools if typed and name.startswith(typed)]
    return () if typed in names else names, len(typed)


def _names_in(value: object) -> list[str]:
    keys = islice(value, _MOST_KEYS) if isinstance(value, Mapping) else ()
    return [key for key in keys if key.isascii() and key.isidentifier() and not keyword.iskeyword(key)]


def _follow(path: str, condition: str, scope: Scope) -> object:
    """The value at a path. A generator's variable stands for the first of its items."""
    root = re.split(r"[.\[]", path, maxsplit=1)[0]
    value: object
    if generator := next((each for each in _GENERATOR.finditer(condition[:5000]) if each[1] == root), None):
        value = _child(_follow(generator["items"], condition[: generator.start()], scope), 0)
    elif re.search(_EARLY_VARIABLE.format(root), condition[-_TAIL:]):
        fields = islice(scope.poll.values(), _MOST_KEYS) if isinstance(scope.poll, Mapping) else [scope.poll]
        value = next((item for each in fields if isinstance(item := _child(each, 0), Mapping)), None)
    else:
        value = scope.root(root) if root in ("poll", "args", scope.kind) else _child(scope.poll, root)
    for name, index, quoted in re.findall(_STEP, path[len(root) :]):
        value = _child(value, int(index) if index else name or quoted)
    return value


def _child(value: object, step: str | int) -> object:
    if isinstance(value, list) and isinstance(step, int):
        return value[step] if -len(value) <= step < len(value) else None
    return value.get(step) if isinstance(value, Mapping) else None
