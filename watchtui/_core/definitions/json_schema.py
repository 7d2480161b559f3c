"""A JSON Schema of definitions, for editors. It is made from the same records as the flags.

It knows the keys and how they nest. It leaves single values alone, since any of them may be a `{variable}`, and an
editor's YAML reads `no`, `1.10` or `02:00` as a boolean or a number where watchtui reads text.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from watchtui._core.definitions.options import GROUP_OPTIONS, OPTIONS
from watchtui._core.kinds import KINDS
from watchtui._core.kinds.kind import Kind
from watchtui._core.parsing.option import Option, Shape

Schema = dict[str, Any]

# A key with no value counts as left out.
_SCALARS = ["string", "number", "boolean", "null"]
_SCALAR: Schema = {"type": _SCALARS}
_SCALAR_OR_LIST: Schema = {"type": [*_SCALARS, "array"], "items": _SCALAR}
_PAIRS: Schema = {"type": ["object", "null"]}
_DEFINITION: Schema = {"$ref": "#/definitions/watch"}
_STAGE_KEYS = ("name", "until", "match", "contains", "stable_for", "count")


def definition_schema() -> Schema:
    """Of a file: one definition, or a list of them."""
    properties = {option.key: _property(option) for option in (*OPTIONS, *GROUP_OPTIONS) if not option.inside}
    properties |= {kind.name: _target(kind) for kind in KINDS.values()}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "watchtui definition",
        **_one_or_list(_DEFINITION),
        "definitions": {"watch": _mapping(properties)},
    }


def _target(kind: Kind) -> Schema:
    """Its short form, or its long one."""
    short_form = _SCALAR_OR_LIST if kind.main_key == "run" else _SCALAR
    long_form = _mapping({kind.main_key: short_form} | {option.key: _property(option) for option in kind.options})
    # The keywords about a mapping's keys apply to mappings only, so one schema serves both forms.
    return {"description": kind.help, **long_form, **short_form, "type": [*short_form["type"], "object"]}


def _property(option: Option) -> Schema:
    words = re.findall(r"\b[a-z]+\b", option.metavar) if option.shape is Shape.TEXT else []
    examples = [{"true": True, "false": False}.get(word, word) for word in words]
    return {"description": option.help, **_value(option), **({"examples": examples} if examples else {})}


def _value(option: Option) -> Schema:
    match option.key:
        case "steps" | "all":
            return {"type": ["array", "null"], "items": _DEFINITION}
        case "undo" | "cleanup":
            return _or_null(_one_or_list(_DEFINITION))
        case "waves":
            return {**_SCALAR_OR_LIST, "items": {"if": {"type": "object"}, "then": _DEFINITION, "else": _SCALAR}}
        case "stages":
            return _or_null(_one_or_list(_mapping(_properties_of(_STAGE_KEYS))))
        case "on_done" | "on_fail":
            return _or_null(_mapping({"run": {"type": "array", "items": _SCALAR}, **_properties_of(("tool", "args"))}))
        case "message" | "fail_message" | "progress":
            return {**_SCALAR_OR_LIST, "items": _mapping({"when": _SCALAR, "text": _SCALAR})}
        case "query":
            return _SCALAR_OR_LIST
        case "body":
            return {}
    return {Shape.TEXT: _SCALAR, Shape.MANY: _SCALAR_OR_LIST, Shape.PAIRS: _PAIRS, Shape.YAML: {}}[option.shape]


def _properties_of(keys: Iterable[str]) -> Schema:
    options = {option.key: option for option in OPTIONS}
    return {key: _property(options[key]) for key in keys}


def _mapping(properties: Mapping[str, Schema]) -> Schema:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _one_or_list(item: Schema) -> Schema:
    # With `anyOf`, an editor would say only that neither fits, and not which key is wrong.
    return {"if": {"type": "array"}, "then": {"items": item}, "else": item}


def _or_null(schema: Schema) -> Schema:
    return {"if": {"type": "null"}, "else": schema}
