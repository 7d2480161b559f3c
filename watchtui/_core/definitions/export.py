"""Writing a definition out, in forms that read back as the same definition."""

import json
import shlex
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import yaml

from watchtui._core.definitions.add_context import AddContext
from watchtui._core.definitions.model import Definition
from watchtui._core.definitions.options import KEYS, OPTIONS, flatten, nest
from watchtui._core.definitions.parse import define
from watchtui._core.errors import Refusal
from watchtui._core.parsing.fields import is_off

# A tool's watch may leave these to its preset, which is not at hand here.
_ANY_PRESET = AddContext(preset={"until": "reachable", "timeout": 1})


class _Dumper(yaml.SafeDumper):
    """Writes YAML without aliases, and text of several lines as a block."""

    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = None if text.isprintable() else "|" if text.replace("\n", "").isprintable() else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def as_yaml(keys: Mapping[str, object]) -> str:
    """A file for `-f`."""

    def dump(unicode: bool) -> str:
        return yaml.dump(_in_order(keys), Dumper=_Dumper, sort_keys=False, width=sys.maxsize, allow_unicode=unicode)

    return readable if (readable := dump(True)).replace("\n", "").isprintable() else dump(False)


def as_command_line(keys: Mapping[str, object]) -> str:
    """One line for a POSIX shell. What flags can't say is piped in as JSON."""
    command = "watchtui add --wait" if _must_be_stored(keys) else "watchtui wait"
    with suppress(Refusal):
        flat = {key: given for key, given in flatten(keys).items() if given != []}
        words = [
            word for option in OPTIONS for value in _each(flat.get(option.key, [])) for word in (option.flag, value)
        ]
        if all(word.isprintable() for word in words) and _meaning(nest(flat)) == _meaning(keys):
            return f"{command} {shlex.join(words)}"
    document = json.dumps(_in_order(keys), ensure_ascii=False)
    if not document.isprintable():
        document = json.dumps(_in_order(keys))
    return f"printf %s {shlex.quote(document)} | {command} -f -"


def _must_be_stored(keys: Mapping[str, object]) -> bool:
    """It has something that `wait` refuses, or that would end with a `wait`."""
    notifies = keys.get("notify") and not is_off(keys["notify"])
    if notifies or any(keys.get(key) for key in ("exec", "serve", "after", "on_done", "on_fail", "undo", "cleanup")):
        return True
    members = keys.get("steps") or keys.get("all")
    return isinstance(members, list | tuple) and any(map(_must_be_stored, members))


def _in_order(keys: Mapping[str, object]) -> dict[str, object]:
    return {key: keys[key] for key in ("name", "vars", "each", *KEYS, *keys) if key in keys}


def _each(given: str | list[str]) -> list[str]:
    return [given] if isinstance(given, str) else given


def _meaning(keys: Mapping[str, object]) -> Definition:
    return replace(define(keys, _ANY_PRESET), keys={})
