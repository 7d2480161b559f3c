"""Translating a tool's `async` block into the watch that a call registers."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import partial, reduce
from typing import Any

from watchtui._connectors.manifest.model import Tool
from watchtui._connectors.manifest.parameters import is_set
from watchtui._connectors.manifest.settings import is_secret_setting
from watchtui._connectors.translate.secret_references import fill_arguments
from watchtui._connectors.translate.start_watch import WITHHELD, name_for, shared_keys
from watchtui._core.definitions.add_context import AddContext
from watchtui._core.errors import Refusal, unknown
from watchtui._core.kinds.tool import tool_args
from watchtui._core.parsing.fields import Fields, mapping, plain, switch, text, word
from watchtui._core.secrets.masking import Mask
from watchtui._core.text.templates import follow, lookup_in, map_text, references, render, tokens
from watchtui._core.text.values import UNKNOWN, spell

_TIMEOUT = 1200
_MODES = ("chat", "tool", "none")
_ENDINGS = {"on_done": "message", "on_fail": "fail_message"}


@dataclass(frozen=True, slots=True)
class ToolCall:
    """One call of a tool: the values that its `async` block's templates can name."""

    tool: Tool
    # As they were typed: references are not filled in.
    args: Mapping[str, object]
    settings: Mapping[str, object]
    # The arguments whose references are only text.
    outside: Collection[str] = ()
    # UNKNOWN while the block is only being tried, before the tool runs.
    result: object = UNKNOWN

    def own(self, token: str) -> str | None:
        """An argument or setting that the user wrote."""
        place, _, path = token.partition(".")
        if place == "settings":
            return lookup_in(self.settings)(path) or ""
        return self.value(token) if place == "args" and path.split(".")[0] not in self.outside else None

    def value(self, token: str) -> str | None:
        if token.startswith("settings."):
            return self.own(token)
        try:
            value = follow({"args": self.args, "result": self.result}, token)
        except LookupError:
            return None
        return None if value is None or value is UNKNOWN else spell(value)

    def awaits(self, token: str) -> bool:
        return self.result is UNKNOWN and token.split(".")[0] == "result"

    def is_secret(self, token: str) -> bool:
        place, name, *_ = [*token.split("."), ""]
        if place == "args":
            return name in self.tool.parameters and self.tool.parameters[name].secret
        return place == "settings" and is_secret_setting(self.tool.connector, name)


def from_block(call: ToolCall, mask: Mask) -> tuple[dict[str, object], AddContext, list[str]]:
    """The definition, its add context, and the secrets that went into them. Raises Refusal."""
    fields = Fields(call.tool.block)
    templates = fields.get("poll_args", lambda node: _poll_args(call, node), {})
    args, outside = fill_arguments(templates, call.own, call.value)
    if any(token.startswith("hidden.") for name in outside for token in references(args[name])):
        raise fields.refusal("the result spells a token that watchtui keeps for its own use", "poll_args")
    keys: dict[str, object] = {"name": name_for(call.tool.name, call.args), "args": args}
    keys["tool"] = fields.need("poll", lambda node: _qualified(call.tool, node))
    if "watch" in fields:
        keys |= {str(key): plain(value) for key, value in fields.need("watch", mapping).items()}
    else:
        keys |= shared_keys(fields, lambda token: _to_match(call, token), _TIMEOUT)
    keys |= fields.get("progress", _progress, {})
    quiet = []
    for ending in _ENDINGS:
        mode, ending_keys = fields.get(ending, partial(_ending, call, ending)) or ("chat", {})
        keys |= ending_keys
        quiet += [ending] if mode == "none" else []
    add_context = AddContext(
        fixed=_fixed(call, {key: value for key, value in keys.items() if key != "args"}, mask),
        quiet=tuple(quiet),
        outside=outside,
        withheld=() if "watch" in fields else WITHHELD,
    )
    used = {token: value for token in tokens(call.tool.block) if (value := call.value(token))}
    secrets = (value for token, value in used.items() if call.is_secret(token) or mask.text(value) != value)
    return keys, add_context, [secret for secret in secrets if not references(secret)]


def _qualified(tool: Tool, node: object) -> str:
    return name if "." in (name := word(node)) else f"{tool.connector.id}.{name}"


def _poll_args(call: ToolCall, node: object) -> dict[str, object]:
    templates = {}
    for name, template in tool_args(node).items():
        named = [token for token in tokens(template) if token.startswith(("args.", "result."))]
        if any(token.startswith("args.") and not is_set(call.value(token)) for token in named):
            continue
        if missing := next((token for token in named if call.value(token) is None and not call.awaits(token)), None):
            raise Refusal(f"the result has no value for {{{missing}}}", key=name)
        templates[name] = template
    return templates


def _to_match(call: ToolCall, token: str) -> str | None:
    if references(call.own(token)):
        raise Refusal(f"{{{token}}} is compared with the reply, so it must be the value itself, not a reference")
    return "0" if call.awaits(token) else call.value(token) or None


def _progress(node: object) -> dict[str, object]:
    fields = Fields(node if isinstance(node, Mapping) else {"show": node})
    if not fields.get("show", switch, True):
        return {"progress": "off"}
    return {"progress": message} if (message := fields.get("message", text, "").strip()) else {}


def _ending(call: ToolCall, ending: str, node: object) -> tuple[str, dict[str, object]]:
    fields = Fields(node)
    mode = fields.get("mode", word, "tool" if "tool" in fields else "chat").lower()
    if mode not in _MODES:
        raise fields.refusal(unknown("mode", mode, _MODES), "mode")
    keys: dict[str, object] = {}
    if message := fields.get("message", text, "").strip():
        keys[_ENDINGS[ending]] = message
    if mode == "tool":
        # An action's values are masked when the watch ends, so secrets have to be put in their place now.
        def secret(token: str) -> str | None:
            return call.own(token) if call.is_secret(token) or references(call.own(token)) else None

        args = map_text(fields.get("args", tool_args, {}), lambda template: render(template, secret))
        keys[ending] = {"tool": fields.need("tool", lambda node: _qualified(call.tool, node)), "args": args}
    return mode, keys


def _fixed(call: ToolCall, keys: Mapping[str, object], mask: Mask) -> dict[str, Any]:
    """Only what the templates name: the rest of a result may be large, or private."""
    values = {"args": call.args, "result": call.result, "settings": call.settings}
    fixed: dict[str, Any] = {}
    # The longest first, so that a value that is named as a whole replaces the parts of it that were kept.
    for token in sorted(set(tokens(keys)), key=len, reverse=True):
        if token in ("args", "settings") or call.is_secret(token) or call.awaits(token):
            continue
        with suppress(LookupError):
            value = "" if call.own(token) == "" else follow(values, token)
            *parents, last = token.split(".")
            reduce(lambda node, step: node.setdefault(step, {}), parents, fixed)[last] = _storable(mask.value(value))
    return fixed


def _storable(value: object) -> object:
    """JSON data without exact numbers, which `json` can't write."""
    if isinstance(value, Mapping):
        return {key: _storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_storable(item) for item in value]
    return spell(value) if isinstance(value, Decimal) else value
