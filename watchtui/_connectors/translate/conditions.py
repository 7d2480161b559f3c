"""From `done_match` and `done_path` to conditions. Neither a path nor a value can become syntax on the way."""

import keyword
import re

from watchtui._core.errors import Refusal
from watchtui._core.parsing.fields import Fields, text, word
from watchtui._core.text.templates import Lookup, render, tokens

_INDEX = re.compile(r"0|-?[1-9][0-9]{0,8}")
_UNQUOTABLE = re.compile(r'["\\]')


def path_condition(lookup: Lookup, node: object) -> str:
    path = re.sub(r"\[(-?[0-9]+)\]", r".\1", _filled(word(node), lookup))
    steps = path.removeprefix(".").split(".")
    if not all(steps) or _UNQUOTABLE.search(path) or not path.isprintable():
        raise Refusal("expected a dotted path, such as jobs.0.state")
    return "poll" + "".join(map(_step, steps))


def match_condition(lookup: Lookup, node: object) -> str:
    fields = Fields(node, ("path", "equals", "contains"))
    path = fields.need("path", lambda node: path_condition(lookup, node))
    if ("equals" in fields) == ("contains" in fields):
        raise fields.refusal("give either equals or contains beside the path")
    value = fields.need("equals" if "equals" in fields else "contains", lambda node: _filled(text(node), lookup))
    if "contains" in fields:
        if not value:
            raise fields.refusal("is empty, so it would match anything", "contains")
        return f'matches(spelled({path}), "(?i){_as_regex(value)}")'
    if value == "null":
        return f'{path} in [null, "null"]'
    if _UNQUOTABLE.search(value) or not value.isprintable():
        return f'matches(spelled({path}), "\\A{_as_regex(value)}\\Z")'
    return f'spelled({path}) == "{value}"'


def _filled(template: str, lookup: Lookup) -> str:
    for token in tokens(template):
        if lookup(token) is None:
            raise Refusal(f"{{{token}}} has no value, so this could never match")
    return render(template, lookup)


def _step(step: str) -> str:
    if _INDEX.fullmatch(step):
        return f"[{step}]"
    return f".{step}" if step.isascii() and step.isidentifier() and not keyword.iskeyword(step) else f'["{step}"]'


def _as_regex(value: str) -> str:
    return "".join(map(_escaped, value))


def _escaped(letter: str) -> str:
    if letter in "\"'\\" or not letter.isprintable():
        return f"\\x{ord(letter):02x}" if ord(letter) < 256 else f"\\U{ord(letter):08x}"
    return f"\\{letter}" if letter in ".^$*+?{}[]|()" else letter
