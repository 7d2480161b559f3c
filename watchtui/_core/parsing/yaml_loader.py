"""YAML, read so that every scalar keeps its spelling and its line.

YAML's own typing would turn `no` into false and `1.10` into 1.1. Here a scalar stays text until the reader of its key
says what it should be.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from watchtui._core.errors import Refusal
from watchtui._core.parsing.fields import Scalar, absent
from watchtui._core.text.lazy_regex import lazy_regex

MAX_FILE_BYTES = 5 * 1024 * 1024
_MAX_DEPTH = 50
# Aliases may repeat a part of the file, but not blow it up beyond this many characters.
_MAX_EXPANDED = 4 * MAX_FILE_BYTES
_NODE_SIZE = 16

_QUOTE_IT = "put the whole value in single quotes, as in until: '\"ready\" in text'"
_LINE_END = lazy_regex("[\n\x85\u2028\u2029]")
_CUT_SHORT = lazy_regex(r"[ \t]+#+[^\s#]")
# The indentation, any dashes of lists, and a first key with the gap after it.
_MARGIN = lazy_regex(r"(?:[ \xa0]|-[ \t\xa0])*+(?:[\w-]++[ \xa0]*+:(?:[ \xa0]++|\Z))?")
_JSON_ONLY = lazy_regex(
    r"(\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|([\x7f-\x9f\u2028\u2029\ufffe\uffff])|\\.", re.IGNORECASE
)


def load_documents(data: bytes | str) -> list[object]:
    """The file's documents other than the empty ones, made of dicts, lists and `Scalar`s."""
    if len(data) > MAX_FILE_BYTES:
        raise Refusal("the file is over the limit of 5 MB")
    text = _decode(data) if isinstance(data, bytes) else data
    text = "\n".join(map(_clean_whitespace, re.split("\r\n|[\r\n]", text)))
    if text.lstrip().startswith(("{", "[")):
        text = _JSON_ONLY.sub(_as_yaml, text)
    lines = _LINE_END.split(text)
    try:
        return _Builder(yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)), lines).documents()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, lines) from None
    except (yaml.YAMLError, UnicodeError):
        number = next((n for n, line in enumerate(lines, 1) if not line.replace("\t", "").isprintable()), None)
        raise Refusal("there is a control character here, which YAML doesn't allow", line=number) from None


def load_document(data: bytes | str) -> object:
    """The only document of a file, or None if it is empty."""
    documents = load_documents(data)
    if len(documents) > 1:
        raise Refusal('only one YAML document is expected; remove the "---" between them')
    return documents[0] if documents else None


def _decode(data: bytes) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Refusal("this is not UTF-8 text; save the file as UTF-8", line=line) from None


def _clean_whitespace(line: str) -> str:
    """Editors and web pages leave white space that looks right, and that YAML refuses or takes for text."""
    line = line.removeprefix("\ufeff")
    if line.startswith("\t") and line.lstrip()[:1] in ("", "#"):
        return line.lstrip()
    if "\xa0" not in line and "-\t" not in line:
        return line
    margin = _MARGIN.match(line)
    end = margin.end() if margin else 0
    return (re.sub(r"\s", " ", line[:end]) + line[end:]).rstrip(" \xa0")


def _as_yaml(found: re.Match[str]) -> str:
    """JSON spells an emoji as two escapes, which YAML doesn't know, and takes some characters that YAML must escape."""
    if found[1]:
        return str(json.loads(f'"{found[1].lower()}"'))
    return f"\\u{ord(found[2]):04x}" if found[2] else found[0]


def _syntax_error(error: yaml.MarkedYAMLError, lines: list[str]) -> Refusal:
    # An unclosed quote or bracket is noticed only further down; the place to fix is where it opened.
    unclosed = error.context_mark and re.search("quoted|flow|simple key", error.context or "")
    mark = error.context_mark if unclosed else error.problem_mark
    number = min(mark.line, len(lines) - 1) if mark else 0
    line = lines[number]
    hint = ""
    if "\t" in line[: len(line) - len(line.lstrip())]:
        hint = "; indent with spaces, not tabs"
    elif line.startswith("```"):
        hint = "; remove the ``` lines that were copied with it"
    elif "\xa0" in line:
        hint = "; this line has a non-breaking space, so type its spaces again"
    elif re.match(r"[\s-]*+\w+:[^\s/]", line):
        hint = '; put a space after the ":"'
    elif "escape" in (error.problem or "") or "hexdecimal" in (error.problem or ""):
        hint = "; use single quotes around a value that has backslashes"
    elif re.search(r""":\s+(["'{\[*&!%@`|>]|.*: )""", line[:1000]):
        hint = f"; {_QUOTE_IT}"
    return Refusal(f"not valid YAML ({error.problem}){hint}", line=number + 1)


class _Builder:
    """Builds documents from the YAML parser's events, within the limits on depth and on aliases."""

    def __init__(self, events: Iterator[Any], lines: list[str]) -> None:
        self._events = events
        self._lines = lines
        # Each with its size, and how many levels it has.
        self._anchors: dict[str, tuple[object, int, int]] = {}
        self._size = 0
        self._deepest = 0

    def documents(self) -> list[object]:
        starts = (event for event in self._events if isinstance(event, yaml.DocumentStartEvent))
        nodes = [self._node(next(self._events), 0) for _ in starts]
        return [node for node in nodes if not absent(node)]

    def _node(self, event: Any, depth: int) -> object:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event.anchor or "", depth, line)
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise Refusal(f'YAML takes a leading "!" for a tag; {_QUOTE_IT}', line=line)
        size_before, deepest_before, self._deepest = self._size, self._deepest, 0
        self._grow(_NODE_SIZE, depth, line)
        node: object
        if isinstance(event, yaml.ScalarEvent):
            node = self._scalar(event, line)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = [self._node(item, depth + 1) for item in self._until(yaml.SequenceEndEvent)]
        else:
            node = self._mapping(depth + 1)
        if event.anchor:
            if absent(node):
                raise Refusal(f'YAML takes a leading "&" for an anchor; {_QUOTE_IT}', line=line)
            self._anchors[event.anchor] = (node, self._size - size_before, self._deepest - depth)
        self._deepest = max(self._deepest, deepest_before)
        return node

    def _grow(self, size: int, depth: int, line: int) -> None:
        self._size += size
        self._deepest = max(self._deepest, depth)
        if depth > _MAX_DEPTH:
            raise Refusal(f"nested deeper than the limit of {_MAX_DEPTH} levels", line=line)

    def _until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := next(self._events), end):
            yield event

    def _alias(self, anchor: str, depth: int, line: int) -> object:
        if anchor not in self._anchors:
            raise Refusal(f'YAML takes a leading "*" for an alias; {_QUOTE_IT}', line=line)
        node, size, levels = self._anchors[anchor]
        self._grow(size, depth + levels, line)
        if self._size > _MAX_EXPANDED:
            raise Refusal("the aliases expand beyond the limit of 20 MB", line=line)
        return node

    def _scalar(self, event: Any, line: int) -> Scalar:
        self._size += len(event.value)
        unquoted = not event.style and event.tag is None
        end = event.end_mark
        if unquoted and end.line < len(self._lines) and _CUT_SHORT.match(self._lines[end.line], end.column):
            raise Refusal(
                'YAML would cut this value short at the "#"; quote the value, or put a space after the "#" '
                "if it starts a comment",
                line=end.line + 1,
                token="#",
            )
        return Scalar.at(event.value, line, unquoted)

    def _mapping(self, depth: int) -> dict[str, object]:
        own: dict[str, object] = {}
        for event in self._until(yaml.MappingEndEvent):
            key = self._node(event, depth)
            if not isinstance(key, Scalar):
                raise Refusal(f"a key must be text; {_QUOTE_IT}", line=event.start_mark.line + 1)
            if key in own:
                first = next(other for other in own if other == key)
                raise Refusal(f'key "{key[:100]}" is repeated from line {getattr(first, "line", "?")}', line=key.line)
            own[key] = value = self._node(next(self._events), depth)
            if value == "" and absent(value) and key.unquoted and ":" in key:
                raise Refusal('put a space after the ":", or YAML takes the value for a part of the key', line=key.line)
        merged = own.pop("<<") if any(key == "<<" and getattr(key, "unquoted", False) for key in own) else []
        for other in merged if isinstance(merged, list) else [merged]:
            if not isinstance(other, dict):
                raise Refusal('"<<" merges mappings only', line=getattr(other, "line", None))
            own |= {key: value for key, value in other.items() if key not in own}
        return own
