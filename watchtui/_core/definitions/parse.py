"""Reading a definition from its keys."""

import math
import re
from collections.abc import Mapping
from typing import Any

from watchtui._core.conditions import READY, Condition
from watchtui._core.definitions.add_context import AddContext
from watchtui._core.definitions.model import Case, Definition, Stage, TemplateCases
from watchtui._core.definitions.options import FAILURE_KEYS, KEYS, SUCCESS_KEYS
from watchtui._core.errors import Refusal, unknown
from watchtui._core.kinds import KINDS, Spec, describe, is_kind, read_target
from watchtui._core.kinds.command import argv
from watchtui._core.kinds.http import HttpSpec
from watchtui._core.kinds.tool import ToolSpec, tool_args, tool_name
from watchtui._core.parsing.fields import (
    Fields,
    duration,
    interval,
    is_off,
    is_on,
    listed,
    named,
    plain,
    refuse_curly_quotes,
    switch,
    text,
    whole,
    word,
)
from watchtui._core.text.charsets import charset
from watchtui._core.text.formats import FORMATS, JSON
from watchtui._core.text.patterns import compile_pattern

_UNTIL_KEYS = ("until", "match", "contains")
_STAGE_KEYS = (*_UNTIL_KEYS, "stable_for", "count")
_BOUND = ("timeout", "max_polls")
_JOB_STALL = 30 * 60
_NO_DEFAULTS = AddContext()


def define(node: object, add_context: AddContext = _NO_DEFAULTS, default_timeout: float | None = None) -> Definition:
    own = Fields(node, KEYS)
    kind, target = target_of(own)
    preset = Fields(add_context.preset, KEYS)
    fields = _with_preset(own, preset)
    keys: Any = plain(own.given())
    if isinstance(target, HttpSpec) and target.body is not None:
        keys["http"] = plain(own.need("http", Fields).given() | {"body": target.body})
    timeout = fields.get("timeout", duration)
    if not _gives(fields, _BOUND) and default_timeout:
        timeout = keys["timeout"] = default_timeout
    read = _ConditionReader(
        kind, add_context, fields.get("capture", _captures, {}), _meaning_of_ready(kind, target, preset)
    )
    stages = _stages(fields, kind, read)
    # What a preset calls failure, such as a container that has exited, is a step on the way to a removal.
    keeps_preset_failure = _gives(own, SUCCESS_KEYS) and not any("gone" in stage.until.names for stage in stages)
    definition = Definition(
        keys=keys,
        add_context=add_context,
        name=fields.get("name", word) or describe(target),
        kind=kind,
        target=target,
        stages=stages,
        fail_when=read.either(own if _gives(own, SUCCESS_KEYS) else fields, FAILURE_KEYS),
        preset_fail_when=read.either(preset, FAILURE_KEYS) if keeps_preset_failure else None,
        every=fields.get("every", interval, KINDS[kind].every),
        timeout=timeout,
        max_polls=fields.get("max_polls", whole),
        poll_timeout=fields.get("poll_timeout", duration, 30),
        capture=read.capture,
        max_errors=fields.get("max_errors", lambda node: math.inf if is_off(node) else whole(node)),
        max_cycles=fields.get("max_cycles", lambda node: None if is_off(node) else whole(node, 2, 1000), 3),
        message=fields.get("message", read.cases, ()),
        fail_message=fields.get("fail_message", read.cases, ()),
        progress=fields.get(
            "progress", lambda node: None if is_off(node) else () if is_on(node) else read.cases(node), ()
        ),
        notify=fields.get("notify", read_channels),
        on_done=fields.get("on_done", read_action),
        on_fail=fields.get("on_fail", read_action),
        origin=fields.get("origin", word),
        after=own.get("after", whole),
        encoding=fields.get("encoding", _encoding),
        parse=fields.get("parse", _format, JSON),
        kill=fields.get("kill", switch, False),
        stall_after=fields.get(
            "stall_after", lambda node: None if is_off(node) else duration(node), _JOB_STALL if kind == "exec" else None
        ),
    )
    if not _gives(fields, _BOUND) and not timeout:
        raise own.refusal("a watch needs a bound: give timeout (such as 30m) or max_polls", "timeout")
    if not _gives(fields, SUCCESS_KEYS) and (problem := KINDS[kind].needs_until(target)):
        raise own.refusal(problem, "until")
    if definition.needs_two_polls and definition.max_polls == 1:
        problem = f"a file has no fields as {definition.parse} until it has been the same on two polls; give 2 or more"
        raise own.refusal(problem, "max_polls")
    return definition


def parse_common_keys(fields: Fields, add_context: AddContext, kind: str, target: Spec, name: str) -> Definition:
    """The definition of something that is never polled, such as a group: its name, bound, messages and actions."""
    keys: Any = plain(fields.given())
    fields = _with_preset(fields, Fields(add_context.preset))
    read = _ConditionReader(kind, add_context, {}, None)
    return Definition(
        keys=keys,
        add_context=add_context,
        name=fields.get("name", word, name),
        kind=kind,
        target=target,
        stages=(),
        fail_when=None,
        preset_fail_when=None,
        every=fields.get("every", interval, 1),
        timeout=fields.get("timeout", duration),
        max_polls=None,
        poll_timeout=0,
        capture={},
        max_errors=None,
        max_cycles=None,
        message=fields.get("message", read.cases, ()),
        fail_message=fields.get("fail_message", read.cases, ()),
        progress=(),
        notify=fields.get("notify", read_channels),
        on_done=fields.get("on_done", read_action),
        on_fail=fields.get("on_fail", read_action),
        origin=fields.get("origin", word),
        after=fields.get("after", whole),
        encoding=None,
        kill=fields.get("kill", switch, False),
    )


def target_of(fields: Fields) -> tuple[str, Spec]:
    kinds = [kind for kind in (*KINDS, "call") if kind in fields]
    if not kinds:
        raise fields.refusal(f"a watch needs a target: one of {', '.join(KINDS)}")
    if len(kinds) > 1:
        raise fields.refusal(f"a watch has one target, but this gives {' and '.join(kinds)}", kinds[-1])
    target = fields.need(kinds[0], lambda node: read_target(kinds[0], node))
    if isinstance(target, ToolSpec):
        target = target._replace(args=fields.get("args", tool_args, {}))
    elif "args" in fields:
        raise fields.refusal("goes only with tool", "args")
    return kinds[0], target


def _meaning_of_ready(kind: str, target: Spec, preset: Fields) -> str | None:
    """The condition that ready() stands for: the default `until`, if there is one."""
    if kind in ("http", "tcp", "file"):
        return READY
    if kind == "tool":
        return preset.get("until", text)
    return None if KINDS[kind].needs_until(target) else KINDS[kind].until


def _gives(fields: Fields, keys: tuple[str, ...]) -> bool:
    return any(key in fields for key in keys)


def _with_preset(own: Fields, preset: Fields) -> Fields:
    """Keys that say the same thing in different ways are taken from one side only."""
    replaced = {key for group in (SUCCESS_KEYS, FAILURE_KEYS) if _gives(own, group) for key in group}
    if "stages" in own:
        replaced |= {"stable_for", "count"}
    kept = {key: value for key, value in preset.given().items() if key not in replaced and key not in own}
    if "capture" in own and "capture" in preset:  # the preset's conditions still need its captures
        both = preset.need("capture", _captures) | own.need("capture", _captures)
        return Fields(kept | own.given() | {"capture": both})
    return Fields(kept | own.given())


class _ConditionReader:
    """Reads a definition's conditions, stages and templates, knowing its kind's facts and its captures."""

    def __init__(self, kind: str, add_context: AddContext, capture: Mapping[str, str], ready: str | None) -> None:
        self.capture = capture
        self._ready = ready
        self._by_line = kind in KINDS and KINDS[kind].by_line
        self._has_args = kind == "tool"
        facts_of = KINDS.get(add_context.facts or "") if kind == "tool" else KINDS[kind] if is_kind(kind) else None
        self._prefix = facts_of.prefix if facts_of else None if kind == "tool" else kind
        self._facts = facts_of.facts if facts_of else ()

    def condition(self, node: object, *, failing: bool = False) -> Condition:
        condition = Condition.parse(text(node), self._prefix, self._facts, self._has_args, self._ready, failing=failing)
        for name in condition.names:
            if name.startswith("captured.") and name.split(".")[1] not in self.capture:
                hint = "" if self.capture else f"; add it under capture, or write poll.{name} for a field of the reply"
                raise Refusal(unknown("capture", name.split(".")[1], self.capture) + hint)
        return condition

    def either(self, fields: Fields, keys: tuple[str, ...]) -> Condition | None:
        """`keys` are those of the full condition, of its regex and of its plain text."""
        long, regex, plain_text = keys
        if len(given := [key for key in keys if key in fields]) > 1:
            hint = f'{long} can join matches(text, ...) and "..." in text'
            raise fields.refusal(f"give {given[0]} or {given[1]}, not both; {hint}", given[1])
        failing = keys == FAILURE_KEYS
        if regex in fields:
            search = fields.need(regex, lambda node: Condition.matching(_pattern(node), self._prefix, self._facts))
        elif plain_text in fields:
            search = fields.need(
                plain_text, lambda node: Condition.containing(_sought(node), self._prefix, self._facts)
            )
        else:
            return fields.get(long, lambda node: self.condition(node, failing=failing))
        return search.or_on_stderr() if failing and self._prefix == "command" else search

    def stage(self, node: object) -> Stage:
        fields = Fields(node, ("name", *_STAGE_KEYS))
        until = self.either(fields, _UNTIL_KEYS) or fields.need("until", self.condition)
        return self.stage_of(until, fields, fields.get("name", word))

    def stage_of(self, until: Condition, fields: Fields, name: str | None = None) -> Stage:
        if "count" in fields and not self._by_line:
            raise fields.refusal("counts a log's lines; for a state that must last, give stable_for", "count")
        return Stage(
            until,
            name=name,
            stable_for=fields.get("stable_for", duration, 0),
            count=fields.get("count", whole, 1),
            is_search=_gives(fields, ("match", "contains")),
        )

    def cases(self, node: object) -> TemplateCases:
        if not isinstance(node, list):
            return (Case(text(node).strip()),)
        if not all(isinstance(item, Mapping) for item in node):
            raise Refusal('expected text, or a list of {when, text}; quote a value that starts with "["')
        cases = (Fields(item, ("when", "text")) for item in node)
        return tuple(Case(case.need("text", word), case.get("when", self.condition)) for case in cases)


def _stages(fields: Fields, kind: str, read: _ConditionReader) -> tuple[Stage, ...]:
    if "stages" in fields:
        for key in _STAGE_KEYS:
            if key in fields:
                raise fields.refusal("can't stand beside stages; put it in a stage", key)
        if not (stages := fields.need("stages", listed(read.stage))):
            raise fields.refusal("needs at least one stage", "stages")
        return stages
    until = read.either(fields, _UNTIL_KEYS)
    # A job's default is its exit code, which it doesn't have while it runs.
    if until is None and _gives(fields, FAILURE_KEYS) and kind != "exec":
        raise fields.refusal(
            "is needed beside a failure condition, or a job that still runs would pass for done", "until"
        )
    if until is None and KINDS[kind].until is None:
        raise fields.refusal(f"this {kind} has no default condition; give until, contains or match", "until")
    return (read.stage_of(until or read.condition(KINDS[kind].until), fields),)


def _encoding(node: object) -> str:
    if (name := charset(typed := word(node))) is None:
        raise Refusal(f'unknown encoding "{typed[:40]}"; give one of Python\'s names, such as utf-8, cp1252 or utf-16')
    return name


def _format(node: object) -> str:
    if (name := word(node).lower()) not in FORMATS:
        raise Refusal(f'unknown format "{name[:40]}"; give one of {", ".join(FORMATS)}')
    return name


def _sought(node: object, what: str = "text") -> str:
    if isinstance(node, list):
        raise Refusal('expected text; quote a value that starts with "[", and give plain text as contains: "[ERROR]"')
    # A block scalar ends in a line break, which a reading's text never does.
    if not (sought := text(node).rstrip("\n")):
        raise Refusal(f"an empty {what} would match anything")
    if "\b" in sought:
        raise Refusal(rf"in double quotes, YAML turns \b into a backspace; use single quotes around a {what}")
    refuse_curly_quotes(node)
    return sought


def _pattern(node: object) -> str:
    compile_pattern(pattern := _sought(node, "regex"))
    return pattern


def _captures(node: object) -> dict[str, str]:
    return named(_pattern)(node)


def read_channels(node: object) -> tuple[str, ...]:
    if is_off(node[0] if isinstance(node, list) and len(node) == 1 else node):  # a flag gives a list
        return ()
    return tuple(dict.fromkeys(name for item in listed(word)(node) for name in re.split(r"\s*,\s*", item)))


def read_action(node: object) -> dict[str, Any]:
    fields = Fields(node, ("run", "tool", "args"))
    if ("run" in fields) == _gives(fields, ("tool", "args")):
        raise fields.refusal("write {run: [program, argument, ...]} or {tool: connector.tool, args: {...}}")
    if "run" in fields:
        return {"run": list(fields.need("run", argv))}
    return {"tool": fields.need("tool", tool_name), "args": fields.get("args", tool_args, {})}
