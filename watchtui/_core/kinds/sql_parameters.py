"""Binding a query's `{name}` to its parameters. A value never becomes a part of the statement's text."""

import re
from collections.abc import Mapping

from watchtui._core.errors import Refusal
from watchtui._core.kinds.sql import placeholder, statement
from watchtui._core.parsing.fields import Fields, named, text
from watchtui._core.parsing.option import Option, Shape
from watchtui._core.text.lazy_regex import lazy_regex
from watchtui._core.text.slots import VARIABLE, joined, split

PARAMETERS = Option("parameters", "NAME=VALUE", "A value bound to the query's {NAME}.", Shape.PAIRS, "parameter")

_POSTGRES = lazy_regex(
    rf"""{VARIABLE.pattern} | (?P<comment>/\*.*?(?:\*/|\Z)|--[^\n]*)
       | (?P<other>"[^"]*+"?|[eE]'(?:''|\\.|[^'\\])*+'?|\$(?P<tag>(?:[A-Za-z_]\w*+)?)\$.*?(?:\$(?P=tag)\$|\Z))
       | (?:(?P<type>(?i:interval|date|time|timestamp|timestamptz|uuid|inet|jsonb?))\s*+)?(?P<text>'(?:''|[^'])*+')
       | \w+""",
    re.VERBOSE | re.DOTALL,
)
_MYSQL = lazy_regex(
    rf"""{VARIABLE.pattern} | (?P<comment>/\*.*?(?:\*/|\Z)|(?:--(?!\S)|\#)[^\n]*) | (?P<other>`[^`]*+`?)
       | (?P<text>'(?:''|\\.|[^'\\])*+'|"(?:""|\\.|[^"\\])*+") | \w+""",
    re.VERBOSE | re.DOTALL,
)
_MYSQL_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "Z": "\x1a", "0": "\0", "%": "\\%", "_": "\\_"}


def bound_query(fields: Fields, *, mysql: bool) -> tuple[str | None, tuple[str, ...]]:
    """The query with its placeholders, and their values."""
    values = fields.get("parameters", named(text), {})
    if values and "query" not in fields:
        raise fields.refusal("goes only with query", "parameters")
    return fields.get("query", lambda node: _bound(statement(node), values, mysql), (None, ()))


def _bound(query: str, values: Mapping[str, str], mysql: bool) -> tuple[str, tuple[str, ...]]:
    parameters: list[str] = []

    def bind(token: re.Match[str]) -> str:
        name = next((name for name in VARIABLE.findall(token[0]) if name in values), None)
        if name is None or token["comment"]:
            return token[0]
        if token["other"]:
            raise Refusal(f"{{{name}}} is bound as a value, so it can't be a name; write it bare, or in plain 'quotes'")
        if token[1] and re.search(
            r"[\w}]", query[token.start() - 1 : token.start()] + query[token.end() : token.end() + 1]
        ):
            raise Refusal(f"{{{name}}} is bound as a value, so it can't be a part of a name; put text in 'quotes'")
        parameters.append(joined(split(_unquoted(token["text"], mysql) if token["text"] else token[0], values)))
        place = placeholder(len(parameters) - 1)
        # PostgreSQL takes `interval '1 day'`, but not `interval $1`.
        return f"CAST({place} AS {kind})" if (kind := token.groupdict().get("type")) else place

    return (_MYSQL if mysql else _POSTGRES).sub(bind, query) if values else query, tuple(parameters)


def _unquoted(literal: str, mysql: bool) -> str:
    escapes = rf"{literal[0] * 2}|\\." if mysql else "''"
    return re.sub(escapes, lambda found: _MYSQL_ESCAPES.get(found[0][1], found[0][1]), literal[1:-1], flags=re.DOTALL)
