"""The tokens in an action's arguments. Only the documented ones count, so `awk '{print}'` stays as it is."""

from watchtui._core.definitions.model import Definition
from watchtui._core.errors import unknown
from watchtui._core.parsing.fields import Fields
from watchtui._core.text.templates import follow, tokens

_WITH_PATH = ("poll", "captured", "args", "result", "settings", "steps")
_PLAIN = ("poll", "label", "elapsed", "poll_count", "max_polls", "verdict", "reason")


def is_documented(token: str) -> bool:
    name, dot, _ = token.partition(".")
    return name in (_WITH_PATH if dot else _PLAIN)


def refuse_tokens_without_value(definition: Definition, reader: Definition, fields: Fields) -> None:
    """`reader` is the definition whose readings fill the tokens: the same one, unless that only wraps it."""
    for key in ("on_done", "on_fail"):
        for token in tokens(getattr(definition, key)) if key in definition.keys else ():
            if is_documented(token) and (problem := _why_no_value(token, definition, reader)):
                raise fields.refusal(f"{{{token}}} can never have a value: {problem}", key)


def _why_no_value(token: str, definition: Definition, reader: Definition) -> str | None:
    name, _, path = token.partition(".")
    if name in ("poll", "captured") and not reader.stages:
        return f"a group reads nothing itself; write {{steps.NAME.{token}}}"
    if name == "captured" and path not in reader.capture:
        return unknown("capture", path, reader.capture) + "; add it under capture" * (not reader.capture)
    context = definition.add_context
    if name in ("args", "result", "settings") and not (context.fixed.keys() - {"literal"}):
        try:
            follow({"args": context.args}, token)
        except LookupError:
            return "this watch has no such argument" if name == "args" else "no tool's call has started this watch"
    return None
