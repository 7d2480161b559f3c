"""Translating a `start_watch` object, and the keys that an `async` block shares with it, into a definition."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from watchtui._connectors.translate.conditions import match_condition, path_condition
from watchtui._core.definitions.add_context import AddContext
from watchtui._core.kinds.tool import tool_args, tool_name
from watchtui._core.parsing.fields import Fields, duration, text, whole
from watchtui._core.text.templates import Lookup, lookup_in
from watchtui._core.text.values import spell

_SHARED = ("poll", "poll_args", "done_match", "done_path", "fail_match", "fail_path")
_PACE = ("interval_sec", "timeout_sec", "max_polls")
_WORDING = {"message": "message", "fail_message": "fail_message", "progress_message": "progress", "origin": "origin"}
_IDENTIFYING_ARGUMENTS = ("build_number", "host", "ip", "lab", "id", "name")
_TIMEOUT, _INTERVAL, _SHORTEST_INTERVAL, _MAX_POLLS, _MAX_ERRORS = 1800, 60, 30, 40, 10

# These belong with a preset's own `until` and bound, and would change what such a watch was asked to do.
WITHHELD = ("max_polls", "stable_for", "message", "on_done", "on_fail")
_ALWAYS_WITHHELD = ("max_polls", "on_done", "on_fail")
NO_DONE_CONDITION = "say when the job is done: give done_match or done_path"


def from_start_watch(
    node: Mapping[str, object], add_context: AddContext, *, until_optional: bool = False
) -> tuple[dict[str, object], AddContext]:
    """With `until_optional` and no done condition, that of the tool's preset applies."""
    fields = Fields(node, (*_SHARED, *_PACE, *_WORDING))
    tool, args = fields.need("poll", tool_name), fields.get("poll_args", tool_args, {})
    shared = shared_keys(fields, lookup_in({}), _TIMEOUT, until_optional=until_optional)
    keys = {"name": name_for(tool, args), "tool": tool, "args": args, **shared}
    keys |= {ours: wording for theirs, ours in _WORDING.items() if (wording := fields.get(theirs, text, "").strip())}
    withheld = WITHHELD if "until" in keys else _ALWAYS_WITHHELD
    return keys, replace(add_context, outside=tuple(args), withheld=withheld)


def shared_keys(
    fields: Fields, lookup: Lookup, default_timeout: float, *, until_optional: bool = False
) -> dict[str, object]:
    """The conditions, the pace and the bound."""
    if not (until := _conditions(fields, "done", lookup)) and not until_optional:
        raise fields.refusal(NO_DONE_CONDITION)
    keys: dict[str, object] = {
        **({"until": " and ".join(until)} if until else {}),
        "every": _seconds(max(fields.get("interval_sec", _interval, _INTERVAL), _SHORTEST_INTERVAL)),
        "timeout": _seconds(fields.get("timeout_sec", duration, default_timeout)),
        "max_errors": _MAX_ERRORS,
        "max_cycles": "off",
    }
    if failure := _conditions(fields, "fail", lookup):
        keys["fail_when"] = " or ".join(failure)
    if "max_polls" in fields or "timeout_sec" not in fields:
        keys["max_polls"] = fields.get("max_polls", whole, _MAX_POLLS)
    return keys


def name_for(tool: str, args: Mapping[str, object]) -> str:
    return next(
        (f"{tool} {spell(args[key])}" for key in _IDENTIFYING_ARGUMENTS if args.get(key) not in (None, "")), tool
    )


def _conditions(fields: Fields, ending: str, lookup: Lookup) -> list[str]:
    readers = {f"{ending}_match": match_condition, f"{ending}_path": path_condition}
    given = fields.given()  # assistants fill in keys that they don't mean with an empty value
    return [fields.need(key, partial(read, lookup)) for key, read in readers.items() if given.get(key)]


def _interval(node: object) -> float:
    """Zero and less are below the floor like any other short interval."""
    typed = text(node).strip()
    return 0 if typed.startswith("-") or not typed.strip("0.") else duration(node)


def _seconds(seconds: float) -> float:
    return int(seconds) if seconds == int(seconds) else seconds
