"""Filling variables into a definition's keys. Each key says how a value must be spelled to stay one value there."""

import json
import re
from bisect import bisect_left
from collections.abc import Callable, Mapping
from functools import partial
from urllib.parse import quote_plus

from watchtui._core.conditions.slots import split_condition
from watchtui._core.definitions.variables import is_secret, names_in
from watchtui._core.errors import Refusal
from watchtui._core.kinds import KINDS
from watchtui._core.kinds.redis import split_command
from watchtui._core.parsing.fields import Fields, Scalar, mapping, under
from watchtui._core.text.lazy_regex import lazy_regex
from watchtui._core.text.literals import BRACE
from watchtui._core.text.shell_slots import split_argument, split_script
from watchtui._core.text.slots import VARIABLE, Pieces, Slot, Values, joined, split, split_regex
from watchtui._core.text.templates import TOKEN

Splitter = Callable[[str, Values], Pieces]

_MAX_FILLED_LENGTH = 5_000_000
# The tokens that will be filled in later: in a request only secrets, in a message or an action any.
_IN_REQUEST = lazy_regex(r"\{(?:env|secret|literal)\.[^{}\s]+\}")
_SHELL_KINDS = ("command", "exec", "serve", "stream")
_PATH_KINDS = ("file", "log", "process")
_HOST_KEYS = ("url", "address", "host", "resolver", "server_name", "ssh")
_JSON_VALUE = lazy_regex(r"true|false|null|-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_JSON_STRING = lazy_regex(r'("(?:\\.|[^"\\])*+"?)', re.DOTALL)


class Filler:
    """Fills one set of values in, and notes which of them it met."""

    def __init__(self, values: Values, hide: Callable[[str], str] = str) -> None:
        """`hide` gives what to write in place of a secret value, as that is spelled."""
        self.used: set[str] = set()
        self._values = values
        self._hide = hide

    def keys(self, node: object) -> dict[str, object]:
        return {key: self._under(key, self._key, key, value) for key, value in Fields(node).given().items()}

    def text(self, node: object, splitter: Splitter = split, later: re.Pattern[str] | None = None) -> object:
        """All the texts in the node. `later` finds the tokens that something else will fill in there."""
        if isinstance(node, Mapping):
            return {key: self._under(key, self.text, value, splitter, later) for key, value in node.items()}
        if isinstance(node, list | tuple):
            return [self.text(item, splitter, later) for item in node]
        if not isinstance(node, str) or not any(name in self._values for name in VARIABLE.findall(node)):
            return node
        pieces = splitter(node, self._values)
        if sum(len(piece.text) for piece in pieces if isinstance(piece, Slot)) > _MAX_FILLED_LENGTH:
            raise Refusal("is longer than the limit of 5 MB once its variables are filled in")
        filled = "".join(map(self._written, _without_new_tokens(pieces, later) if later else pieces))
        # As quoted text, so that a value such as "null" is not taken for no value.
        return Scalar.at(filled, node.line, False) if isinstance(node, Scalar) else filled

    def _written(self, piece: str | Slot) -> str:
        if not isinstance(piece, Slot):
            return piece
        self.used.add(piece.name)
        return self._hide(piece.text) if is_secret(piece.name) else piece.text

    @staticmethod
    def _under(key: str, fill: Callable[..., object], *arguments: object) -> object:
        with under(key):
            return fill(*arguments)

    def _key(self, key: str, node: object) -> object:
        if key in KINDS:
            return self._target(key, node)
        match key:
            case "until" | "fail_when" | "when":
                return self.text(node, split_condition)
            case "match" | "fail_match" | "capture":
                return self.text(node, split_regex)
            case "stages" | "message" | "fail_message" | "progress" if isinstance(node, list | tuple):
                return [self.keys(item) if isinstance(item, Mapping) else item for item in node]
            case "stages" if isinstance(node, Mapping):
                return self.keys(node)
            case "message" | "fail_message" | "progress" | "text":
                return self.text(node, later=TOKEN)
            case "on_done" | "on_fail" if isinstance(node, Mapping):
                parts = Fields(node).given().items()
                return {name: self._under(name, self._action_part, name, part) for name, part in parts}
            case "args":
                return self.text(node, later=_IN_REQUEST)
        return self.text(node)

    def _action_part(self, key: str, node: object) -> object:
        return self._command(node, TOKEN) if key == "run" else self.text(node, later=TOKEN)

    def _target(self, kind: str, node: object) -> object:
        if not isinstance(node, Mapping):
            return self._target_part(kind, KINDS[kind].main_key, node, {})
        given = Fields(node).given()
        if "parameters" in KINDS[kind].keys and (names := names_in(given.get("query")) & self._values.keys()):
            bound = {name: f"{{{name}}}" for name in sorted(names)}
            given["parameters"] = {**bound, **Fields(node).get("parameters", mapping, {})}
        return {key: self._under(key, self._target_part, kind, key, part, given) for key, part in given.items()}

    def _target_part(self, kind: str, key: str, node: object, target: Mapping[str, object]) -> object:
        if kind in _SHELL_KINDS and key == KINDS[kind].main_key:
            return self._command(node)
        if key == "query" and kind == "redis" and names_in(node) & self._values.keys():
            return self.text(split_command(node.strip()) if isinstance(node, str) else node)
        if key == "query":  # its variables are among the parameters
            return node
        if key == "body":
            return self._body(node, str(target.get("headers", "")).lower())
        if key in _HOST_KEYS and (key == "ssh" or kind not in _PATH_KINDS):
            return self.text(node, _split_address, _IN_REQUEST if key == "url" else None)
        return self.text(node, later=_IN_REQUEST if key == "headers" else None)

    def _command(self, node: object, later: re.Pattern[str] | None = None) -> object:
        if not isinstance(node, list | tuple):
            return self.text(node, split_script, later)
        argv = [item if isinstance(item, str) else "x" for item in node]
        return [self.text(item, partial(_split_element, argv, index), later) for index, item in enumerate(node)]

    def _body(self, node: object, headers: str) -> object:
        if not isinstance(node, str):
            return self._structure(node)
        if "x-www-form-urlencoded" in headers:
            return self.text(node, partial(split, spell=partial(quote_plus, errors="surrogateescape")), _IN_REQUEST)
        is_json = "json" in headers or re.match(r'\s*(\{\s*"|\[)', node)
        return self.text(node, _split_json if is_json else split, _IN_REQUEST)

    def _structure(self, node: object) -> object:
        """A body that is sent as JSON. Its fields' names are filled in too."""
        if isinstance(node, Mapping):
            if len(node) == 1 and (name := next(iter(node))) in self._values and node[name] == "":
                raise Refusal(f'YAML takes {{{name}}} for a mapping; write "{{{name}}}"')
            return {self._field_name(key): self._structure(value) for key, value in node.items()}
        if isinstance(node, list | tuple):
            return [self._structure(item) for item in node]
        return self.text(node, later=_IN_REQUEST)

    def _field_name(self, key: str) -> object:
        if any(name in self._values and is_secret(name) for name in VARIABLE.findall(key)):
            raise Refusal("a secret can be a field's value, but not its name")
        return self.text(key, later=_IN_REQUEST)


def _split_element(argv: list[str], index: int, _: str, values: Values) -> Pieces:
    return split_argument(argv, index, values)


def _split_address(template: str, values: Values) -> Pieces:
    pieces = split(template, values)
    for before, slot in zip(pieces[::2], pieces[1::2], strict=False):
        begins_host = str(before).endswith(("//", "@")) or (slot is pieces[1] and not str(before).strip())
        if isinstance(slot, Slot) and begins_host and re.match(r"\s*(\w+://)?([^/@]*@)?-", slot.text):
            is_login = isinstance(after := pieces[pieces.index(slot) + 1], str) and re.match("[^/]*@", after)
            if not is_login or not before:
                raise Refusal(f'{{{slot.name}}} is a host here, so it can\'t begin with "-"')
    return pieces


def _split_json(template: str, values: Values) -> Pieces:
    def whole(value: str) -> str:
        return value if _JSON_VALUE.fullmatch(value) else json.dumps(value, ensure_ascii=False)

    def part(value: str) -> str:
        return json.dumps(value, ensure_ascii=False)[1:-1]

    sections = enumerate(_JSON_STRING.split(template))
    return [piece for index, section in sections for piece in split(section, values, part if index % 2 else whole)]


def _without_new_tokens(pieces: Pieces, tokens: re.Pattern[str]) -> Pieces:
    """The pieces, with the brace of every token that a value had a part in made literal."""
    masked = "".join("v" * len(piece.text) if isinstance(piece, Slot) else " " * len(piece) for piece in pieces)
    braces = [found.start() for found in tokens.finditer(joined(pieces)) if "v" in masked[found.start() : found.end()]]
    safe: Pieces = []
    start = 0
    for piece in pieces:
        letters = list(joined([piece]))
        for brace in braces[bisect_left(braces, start) : bisect_left(braces, start + len(letters))]:
            letters[brace - start] = BRACE
        safe.append(Slot(piece.name, "".join(letters)) if isinstance(piece, Slot) else "".join(letters))
        start += len(letters)
    return safe
