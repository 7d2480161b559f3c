"""A target's YAML, in which values keep their spelling: `1.10` is not 1.1, and `no` is not false.

The loader of definitions refuses whatever is likely to be a slip. A target's YAML is not the user's to correct.
"""

from collections.abc import Iterator
from typing import Any

import yaml

from watchtui._core.text.lazy_regex import lazy_regex
from watchtui._core.text.values import MAX_DEPTH, TOO_DEEP, is_shallow, parse_json

# Other decimals stay text, since the number 1.1 would equal the version "1.10". As text, 0.0 would be true.
_JSON_LITERAL = lazy_regex(r"true|false|null|0(\.0++)?|-?[1-9][0-9]*+")
# Aliases may repeat this many characters, or as many as the text has if that is more.
_MAX_REPEATED = 4 * 1024 * 1024
_NODE_SIZE = 8


def parse_yaml(text: str) -> object:
    """The document, or a list of them if there are several."""
    events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    try:
        documents = _Builder(events, max(_MAX_REPEATED, len(text))).documents()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        raise ValueError(f"it breaks at line {mark.line + 1 if mark else 1}") from None
    except (yaml.YAMLError, UnicodeError):
        raise ValueError("it has a control character") from None
    value = documents[0] if len(documents) == 1 else documents
    # Any line of prose, such as an error message, is a valid YAML scalar.
    if not documents or not isinstance(value, dict | list):
        raise ValueError("it is neither a mapping nor a list")
    if not is_shallow(value):  # aliases can nest what the text does not
        raise ValueError(TOO_DEEP)
    return value


class _Builder:
    """Builds values from the parser's events, within the limits on depth and on aliases. Tags construct nothing."""

    def __init__(self, events: Iterator[Any], may_repeat: int) -> None:
        self._events = events
        self._may_repeat = may_repeat
        # Each value with its size when written out.
        self._anchors: dict[str | None, tuple[object, int]] = {}
        self._size = 0

    def documents(self) -> list[object]:
        starts = (event for event in self._events if isinstance(event, yaml.DocumentStartEvent))
        return [value for _ in starts if (value := self._value(next(self._events), 1)) is not None]

    def _value(self, event: Any, depth: int) -> object:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        size_before = self._size
        self._size += _NODE_SIZE
        value: object
        if isinstance(event, yaml.ScalarEvent):
            self._size += len(event.value)
            value = _scalar(event)
        elif depth > MAX_DEPTH:
            raise ValueError(TOO_DEEP)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, depth + 1) for item in self._until(yaml.SequenceEndEvent)]
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._size - size_before)
        return value

    def _until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := next(self._events), end):
            yield event

    def _alias(self, event: Any) -> object:
        if event.anchor not in self._anchors:
            raise ValueError(f"the alias in line {event.start_mark.line + 1} has no anchor before it")
        value, size = self._anchors[event.anchor]
        self._size += size
        self._may_repeat -= size
        if self._may_repeat < 0:
            raise ValueError("its aliases expand beyond the limit")
        return value

    def _mapping(self, depth: int) -> dict[str, object]:
        own: dict[str, object] = {}
        for event in self._until(yaml.MappingEndEvent):
            key = self._value(event, depth)
            if isinstance(event, yaml.ScalarEvent):
                key = event.value
            if not isinstance(key, str):
                raise ValueError(f"a key in line {event.start_mark.line + 1} is not text")
            value = self._value(next(self._events), depth)
            if key != "<<" or getattr(event, "style", None):
                own[key] = value
                continue
            for merged in value if isinstance(value, list) else [value]:
                if not isinstance(merged, dict):
                    raise ValueError(f'"<<" in line {event.start_mark.line + 1} merges what is not a mapping')
                own |= {name: item for name, item in merged.items() if name not in own}
        return own


def _scalar(event: Any) -> object:
    """A whole number, true or false only where JSON spells it so. Text that spells a number compares as one."""
    if event.style or event.tag == "tag:yaml.org,2002:str":
        return event.value
    if event.value in ("", "~"):
        return None
    return parse_json(event.value) if _JSON_LITERAL.fullmatch(event.value) else event.value
