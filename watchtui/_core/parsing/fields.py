"""Reading typed values out of a mapping, whether it came from YAML, flags, the form or JSON."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar, overload

from watchtui._core.errors import Refusal, unknown
from watchtui._core.text.durations import parse_duration
from watchtui._core.text.lazy_regex import lazy_regex

T = TypeVar("T")
D = TypeVar("D")

_YES = ("true", "yes", "on")
_NO = ("false", "no", "off")
# Pasting from a web page or a chat brings these along.
_INVISIBLE = " \t\u00a0\u200b\u2060\ufeff"
# Under these, `null` and `~` may well be what is searched for, and dropping them would drop the condition.
_SEARCH_KEYS = ("match", "fail_match", "contains", "fail_contains")
_JSON_LITERAL = lazy_regex(r"true|false|null|-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?")


class Scalar(str):
    """Text from a YAML file, with its line and whether it was quoted."""

    __slots__ = ("line", "unquoted")
    line: int
    unquoted: bool

    @classmethod
    def at(cls, value: str, line: int, unquoted: bool) -> "Scalar":
        scalar = cls(value)
        scalar.line, scalar.unquoted = line, unquoted
        return scalar


def absent(node: object) -> bool:
    return node is None or (isinstance(node, Scalar) and node.unquoted and node in ("", "~", "null"))


@contextmanager
def under(key: str) -> Iterator[None]:
    """Say that any refusal from the block is about this key."""
    try:
        yield
    except Refusal as refusal:
        refusal.keys = (str(key), *refusal.keys)
        refusal.line = refusal.line or getattr(key, "line", None)
        raise


class Fields:
    """A mapping with known keys, in any case. With `known` left out, other keys are ignored rather than refused."""

    def __init__(self, node: object, known: Collection[str] | None = None) -> None:
        self._entries: dict[str, tuple[str, object]] = {}
        for key, value in mapping(node).items():
            name, line = key.strip(_INVISIBLE).lower(), getattr(key, "line", None)
            if known is not None and name not in known:
                raise Refusal(unknown("key", key, known), line=line)
            if name in self._entries:
                raise Refusal(f'key "{name}" is repeated', line=line)
            if name in _SEARCH_KEYS and value and absent(value) and getattr(key, "unquoted", False):
                problem = f"YAML reads {value} as no value; quote it to search for it, or leave the value out"
                raise Refusal(problem, key=name, line=line)
            if not absent(value):
                self._entries[name] = (Scalar.at(name, line, True) if line else name, value)

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def given(self) -> dict[str, object]:
        """The keys that have a value. They still know their lines."""
        return dict(self._entries.values())

    @overload
    def get(self, name: str, read: Callable[[object], T]) -> T | None: ...
    @overload
    def get(self, name: str, read: Callable[[object], T], default: D) -> T | D: ...
    def get(self, name: str, read: Callable[[object], object], default: object = None) -> object:
        return self.need(name, read) if name in self else default

    def need(self, name: str, read: Callable[[object], T]) -> T:
        if name not in self:
            raise self.refusal(f'"{name}" is missing')
        key, value = self._entries[name]
        with under(key):
            return read(value)

    def refusal(self, problem: str, name: str | None = None) -> Refusal:
        """A refusal that points at the key, or else at the mapping's first line."""
        keys = [self._entries[name][0]] if name in self._entries else [key for key, _ in self._entries.values()]
        return Refusal(problem, key=name, line=getattr(keys[0], "line", None) if keys else None)


def mapping(node: object) -> Mapping[str, object]:
    if not isinstance(node, Mapping):
        raise Refusal("expected keys and values, one `key: value` a line", line=getattr(node, "line", None))
    return node


def named(read: Callable[[object], T]) -> Callable[[object], dict[str, T]]:
    """A reader of a mapping whose keys are the user's own."""

    def read_all(node: object) -> dict[str, T]:
        values = {}
        for key, value in mapping(node).items():
            if not absent(value):
                with under(key):
                    values[str(key)] = read(value)
        return values

    return read_all


def listed(read: Callable[[object], T]) -> Callable[[object], tuple[T, ...]]:
    """A reader of a list, or of one item that stands for a list of one."""
    return lambda node: tuple(read(item) for item in (node if isinstance(node, list | tuple) else [node]))


def text(node: object) -> str:
    if isinstance(node, bool | int | float):
        return json.dumps(node)
    if not isinstance(node, str):
        raise Refusal('expected text; quote a value that starts with "{" or "[", or that has ": " in it')
    if "\0" in node:
        raise Refusal("text can't hold a NUL character")
    return str(node)


def word(node: object) -> str:
    """Text that is not empty, without the white space and invisible characters at its ends."""
    if not (value := text(node).strip().strip(_INVISIBLE)):
        raise Refusal("must not be empty")
    return value


def refuse_curly_quotes(node: object) -> None:
    """Curly quotes would become a part of a path or a regex, which would then never be found."""
    if isinstance(node, Scalar) and node.unquoted and node.startswith(tuple("“„‘")) and node.endswith(tuple("”“’")):
        raise Refusal("curly quotes don't quote anything in YAML; use straight ones")


def whole(node: object, least: int = 1, most: int = 10**9) -> int:
    typed = word(node)
    if not (digits := re.fullmatch(r"\+?([0-9](?:_?[0-9]){0,19})(?:\.00?)?(?:[eE]\+?0?([0-9]))?", typed)):
        raise Refusal(f'"{typed[:40]}" is not a whole number from {least} up; write digits only')
    if not least <= (number := int(digits[1] + "0" * int(digits[2] or 0))) <= most:
        raise Refusal(f"{number} is not between {least} and {most}")
    return number


def duration(node: object) -> float:
    return parse_duration(text(node))


def interval(node: object) -> float:
    if (seconds := duration(node)) < 0.1:
        raise Refusal("must be at least 0.1s")
    return seconds


def is_off(node: object) -> bool:
    return node is False or (isinstance(node, str) and node.strip().lower() in _NO)


def is_on(node: object) -> bool:
    return node is True or (isinstance(node, str) and node.strip().lower() in _YES)


def switch(node: object) -> bool:
    if not (is_on(node) or is_off(node)):
        raise Refusal("must be true or false")
    return is_on(node)


def data(node: object) -> object:
    """Like `plain`, where no text is expected, so that `True` and a list's `null` needn't keep their spelling."""
    if isinstance(node, Mapping):
        return {str(key): data(value) for key, value in node.items()}
    if isinstance(node, list | tuple):
        return [data(item) for item in node]
    if isinstance(node, Scalar) and node.unquoted and node.lower() in ("true", "false"):
        return is_on(node)
    return None if absent(node) else plain(node)


def plain(node: object) -> object:
    """The node as JSON data that reads back the same.

    An unquoted scalar becomes a number, true, false or null only if JSON would spell that the same way: `1.10` and
    `010` stay text.
    """
    if isinstance(node, Mapping):
        return {str(key): None if absent(value) else plain(value) for key, value in node.items()}
    if isinstance(node, list | tuple):
        return [plain(item) for item in node]
    if isinstance(node, Scalar) and node.unquoted and node != "null" and _JSON_LITERAL.fullmatch(node):
        value = json.loads(node)
        return value if json.dumps(value) == node else str(node)
    return str(node) if isinstance(node, str) else node
