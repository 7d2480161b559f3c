"""Finding the tokens by which a definition uses an earlier step's value, and the step that each one means."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from watchtui._core.definitions.expanded import Expanded
from watchtui._core.definitions.options import CONDITION_KEYS
from watchtui._core.errors import Refusal, nearest
from watchtui._core.kinds import KINDS
from watchtui._core.membership import ValueUse
from watchtui._core.parsing.fields import Scalar, under
from watchtui._core.text.lazy_regex import lazy_regex

_TOKEN = lazy_regex(r"(?<!\$)\{((?:steps|captured)\.[^{}\n]+)\}")
_NEAR_MISS = lazy_regex(r"\$?\{ ?(?:steps?\.[^{}\n.]+\.(?:captured?|poll|outputs?)\b[^{}\n]*|captured\.\w+ ?)\}")
_OF_STEP = lazy_regex(r"steps\.(.+?)\.((?:captured|poll)\.\S+|poll)")
# In these a token is filled in with the others of a message or an action, and `{captured.X}` is the watch's own.
_WORDING_KEYS = ("message", "fail_message", "progress", "on_done", "on_fail")
_FILLED_KEYS = (*(KINDS.keys() - {"sleep"}), "args", *CONDITION_KEYS)

# By name, the serial of the nearest step that has it. None for a group, which has no values.
EarlierSteps = Mapping[str, int | None]


class Found(NamedTuple):
    """A definition's uses of values."""

    uses: tuple[ValueUse, ...]
    # Its keys with a variable in place of each token that must be filled in before it begins, and those tokens.
    template: Mapping[str, object]
    value_tokens: Mapping[str, str]


def find_values(
    keys: Mapping[str, object], earlier: EarlierSteps, own_step: Expanded | None, *, after_job: bool = False
) -> Found:
    """`own_step` is the one whose `undo` or `cleanup` this is."""
    uses: dict[str, ValueUse] = {}
    variables: dict[str, str] = {}
    template = dict(keys)
    for key, value in keys.items():
        is_wording = key in _WORDING_KEYS
        if (earlier or after_job) and key in _FILLED_KEYS:
            with under(key):
                _refuse_near_misses(value, earlier, in_unwinding=own_step is not None)
        for token in _found_in(value, _TOKEN.findall):
            if token.startswith("captured.") and (is_wording or own_step is None):
                continue
            with under(key):
                if not (is_wording or (key in _FILLED_KEYS and "group" not in keys)):
                    problem = (
                        "is known only once that step has run, so it can stand in a target, a condition or a message"
                    )
                    raise Refusal(f"{{{token}}} {problem}")
                use = _resolved(token, earlier, own_step)
            uses[token] = use._replace(required=not is_wording or token in variables)
            if not is_wording:
                variables.setdefault(token, f"step_value_{len(variables) + 1}")
        if variables and key not in _WORDING_KEYS:
            template[key] = _with_variables(value, variables)
    return Found(tuple(uses.values()), template, {name: token for token, name in variables.items()})


def as_template(changes: Mapping[str, object], value_tokens: Mapping[str, str]) -> dict[str, object]:
    """An edit's keys, with the watch's own variable in place of each value."""
    variables = {token: name for name, token in value_tokens.items()}
    return {key: value if key in _WORDING_KEYS else _with_variables(value, variables) for key, value in changes.items()}


def check_edited_values(changes: Mapping[str, object], uses: Sequence[ValueUse]) -> None:
    """What a step keeps for later ones was settled when they were added, so an edit can use no further value."""
    for key, value in changes.items():
        is_wording = key in _WORDING_KEYS
        known = {use.token for use in uses if use.required or is_wording}
        for token in _found_in(value, _TOKEN.findall):
            if token not in known and not (is_wording and token.startswith("captured.")):
                problem = "an edit can use only the values that this watch was added with; write the value itself"
                raise Refusal(f"{{{token}}}: {problem}", key=key)


def _refuse_near_misses(node: object, earlier: EarlierSteps, *, in_unwinding: bool) -> None:
    """They would reach a command as they stand, in place of the value that was meant."""
    for typed in _found_in(node, _NEAR_MISS.findall):
        if not _TOKEN.fullmatch(typed) or (typed.startswith("{captured.") and not in_unwinding):
            name = next((name for name in earlier if f".{name}." in typed), "NAME")
            raise Refusal(f"{typed} is no value here; write {{steps.{name}.captured.X}} or {{steps.{name}.poll.FIELD}}")


def named_steps(step: Expanded) -> Iterator[tuple[str, int | None]]:
    """The names by which later steps can mean this one or a part of it. A host of a fleet is one of many."""
    if (name := step.keys.get("name")) is not None:
        yield str(name).strip(), None if step.members else step.placement.serial
    for member in () if step.keys.get("group") == "each" else step.members:
        if not member.placement.role.unwinds or step.placement.role.unwinds:
            yield from named_steps(member)


def _resolved(token: str, earlier: EarlierSteps, own_step: Expanded | None) -> ValueUse:
    if token.startswith("captured."):
        if own_step is None or own_step.members:
            raise Refusal(f"a group captures nothing itself; write {{steps.NAME.{token}}}")
        return ValueUse(token, own_step.placement.serial, token)
    if not (parts := _OF_STEP.fullmatch(token)):
        raise Refusal(f"{{{token}}} is no value; write {{steps.NAME.captured.X}} or {{steps.NAME.poll.FIELD}}")
    if (name := parts[1]) not in earlier:
        close = nearest(name, earlier)
        hint = f'did you mean "{close}"?' if close else "give that step a name"
        raise Refusal(f'{{{token}}}: no earlier step is named "{name}"; {hint}')
    if (serial := earlier[name]) is None:
        raise Refusal(f'{{{token}}}: "{name}" is a group, which reads nothing itself; name a step in it')
    return ValueUse(token, serial, parts[2])


def _found_in(node: object, find_all: Callable[[str], list[str]]) -> Iterator[str]:
    if isinstance(node, str):
        yield from find_all(node) if "{" in node else ()
    elif isinstance(node, Mapping | list | tuple):
        for item in node.values() if isinstance(node, Mapping) else node:
            yield from _found_in(item, find_all)


def _with_variables(node: object, variables: Mapping[str, str]) -> object:
    def variable(token: re.Match[str]) -> str:
        return f"{{{variables[token[1]]}}}" if token[1] in variables else token[0]

    if isinstance(node, Mapping):
        return {key: _with_variables(value, variables) for key, value in node.items()}
    if isinstance(node, list | tuple):
        return [_with_variables(item, variables) for item in node]
    if not isinstance(node, str) or (changed := _TOKEN.sub(variable, node)) == node:
        return node
    return Scalar.at(changed, node.line, False) if isinstance(node, Scalar) else changed
