"""A group's own keys: its name, rule, bound, messages and actions. Its members are definitions of their own."""

import re
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from typing import Any, NamedTuple

from watchtui._core.definitions.add_context import AddContext
from watchtui._core.definitions.model import Definition
from watchtui._core.definitions.parse import define
from watchtui._core.errors import Refusal
from watchtui._core.parsing.fields import Fields, plain, switch, whole, word

FORMS = ("steps", "all", "each")
_ENDING_KEYS = ("name", "notify", "on_done", "on_fail", "message", "fail_message", "origin")
GROUP_KEYS = (*_ENDING_KEYS, "timeout", "after", "need", "fail_fast")
# These let the keys that a group shares with a plain watch be read by the same code.
_STAND_IN = {"tcp": "group:1", "max_polls": 1}


class GroupSpec(NamedTuple):
    """How many members must hold, as `Tally` has it."""

    need: int | None = None
    percent: str | None = None
    fail_fast: bool = False


def define_group(node: object, add_context: AddContext) -> Definition:
    """`node` has GROUP_KEYS, and one of FORMS under the key `group`. The definition's `kind` is that form."""
    fields = Fields(node, (*GROUP_KEYS, "group"))
    form = fields.need("group", word)
    if form == "steps" and "need" in fields:
        raise fields.refusal("goes with all or each; every one of steps must hold", "need")
    spec = fields.get("need", _need, GroupSpec())._replace(fail_fast=fields.get("fail_fast", switch, False))
    shared = {key: value for key, value in fields.given().items() if key not in ("group", "need", "fail_fast")}
    definition = define({"name": form, **shared, **_STAND_IN}, add_context)
    keys: Any = plain(fields.given())
    return replace(definition, keys=keys, kind=form, target=spec, stages=(), max_polls=None)


def define_ending(keys: Mapping[str, Any], add_context: AddContext) -> Definition:
    """Of any stored definition, the part that words and delivers a verdict which no poll gave."""
    given = {key: value for key, value in {**add_context.preset, **keys}.items() if key in _ENDING_KEYS}
    for key in ("message", "fail_message"):
        if isinstance(given.get(key), list):  # without a reading, no `when` applies
            given[key] = [case for case in given[key] if "when" not in Fields(case)]
    return define_group({**given, "group": "all"}, replace(add_context, preset={}))


def _need(node: object) -> GroupSpec:
    typed = word(node).lower()
    if typed in ("all", "any"):
        return GroupSpec(need=1 if typed == "any" else None)
    if not typed.endswith("%"):
        return GroupSpec(need=whole(node))
    percent = typed.removesuffix("%").strip()
    if not re.fullmatch(r"[0-9]{1,3}(\.[0-9]{1,6})?", percent) or not 0 < Decimal(percent) <= 100:
        raise Refusal("a percentage is above 0 and at most 100, such as 90%")
    return GroupSpec(percent=percent)
