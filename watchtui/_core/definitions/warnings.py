"""Warnings about a definition that is allowed, but may not mean what its author thinks. Each says what to type instead.

Those that only a reading can show are in `verdicts.reading_warnings`. Both kinds end up in `Explanation.warnings`.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from watchtui._core.conditions import Condition, Scope
from watchtui._core.definitions.model import Definition
from watchtui._core.errors import Ambiguous
from watchtui._core.kinds import KINDS
from watchtui._core.kinds.command import CommandSpec, as_shell_text
from watchtui._core.kinds.log import LogSpec
from watchtui._core.kinds.tcp import TcpSpec
from watchtui._core.kinds.tool import ToolSpec
from watchtui._core.text.durations import spell_duration
from watchtui._core.text.lazy_regex import lazy_regex
from watchtui._core.text.pattern_syntax import status_in_brackets, word_in_brackets
from watchtui._core.text.patterns import search

_DATABASE_PORTS = {5432: "postgres://USER@HOST/DB", 3306: "mysql://USER@HOST/DB", 6379: "redis://HOST"}
_FINDS_BY_COMMAND_LINE = lazy_regex(r"\bpgrep\s(?:[^|;&]*\s)?(?:-\w*f|--full\b)|\bps\s[^|;&]*\|\s*e?grep\b")
_GREP_FINDS_ITSELF = lazy_regex(r"\A(?!.*grep\s+-\w*v)[^|]*\|\s*e?grep\b[^\[]*\Z", re.DOTALL)
_USES_SSH = lazy_regex(r"\b(ssh|scp|sftp|rsync|git)\b")


class DefinitionWarning(NamedTuple):
    """A warning, and the key that it is about."""

    key: str
    text: str
    # Whether it can explain a condition that became true, and not only one that never did.
    explains_decision: bool = True


def definition_warnings(definition: Definition) -> tuple[DefinitionWarning, ...]:
    texts = (*definition.add_context.warnings, *KINDS[definition.kind].warnings(definition.target))
    supplied = (DefinitionWarning(definition.kind, text) for text in texts)
    return (*supplied, *_regex_warnings(definition), *_target_warnings(definition), *_timeout_warnings(definition))


def pasted_status_word(definition: Definition) -> tuple[str, str] | None:
    """The key and the problem, if a regex holds a class such as `[ERROR]`. A new watch is refused for this."""
    for key, each in definition.typed_searches:
        if each.is_regex and (found := status_in_brackets(each.sought)):
            return key, _brackets_problem(key, found)
    return None


def plain_text_key(key: str) -> str:
    """The key that takes plain text where `key` takes a regex or a condition."""
    return "fail_contains" if key.startswith("fail_") else "contains"


def _brackets_problem(key: str, found: str) -> str:
    escaped = rf"\[{found[1:-1]}\]"
    return (
        f"in a regex, {found} is any one of those characters, so nearly any text matches; "
        f"for the text itself give {plain_text_key(key)}, or write {escaped}"
    )


def _regex_warnings(definition: Definition) -> Iterator[DefinitionWarning]:
    for key, each in definition.typed_searches:
        if not each.is_regex:
            continue
        if found := status_in_brackets(each.sought) or word_in_brackets(each.sought):
            yield DefinitionWarning(key, _brackets_problem(key, found))
        elif key in ("match", "fail_match") and re.search(r"^\||(?<!\\)\|[|)]?\Z|\|\|", each.sought):
            with suppress(Ambiguous):
                if search(each.sought, ""):
                    yield DefinitionWarning(key, f"{key} has an empty alternative, so any text matches; remove a |")


def _target_warnings(definition: Definition) -> Iterator[DefinitionWarning]:
    target = definition.target
    if isinstance(target, TcpSpec) and target.port in _DATABASE_PORTS and _holds_on_open_port(definition):
        advice = f"to wait for the database itself, watch {_DATABASE_PORTS[target.port]}"
        yield DefinitionWarning("tcp", f"port {target.port} opens before the database is ready; {advice}")
    if isinstance(target, TcpSpec) and any(_needs_accept_and_close(stage.until) for stage in definition.stages):
        problem = "tcp.closed means that the port accepts a connection and then closes it"
        yield DefinitionWarning("until", f"{problem}; to wait until nothing listens there, write gone()", False)
    if isinstance(target, CommandSpec) and _FINDS_BY_COMMAND_LINE.search(as_shell_text(target.run)):
        finds_itself = _GREP_FINDS_ITSELF.search(as_shell_text(target.run))
        found = "the grep itself, and " * bool(finds_itself) + "whatever started watchtui, such as a script or sudo"
        problem = f"a search of command lines can also find {found}"
        yield DefinitionWarning("command", f"{problem}; watch the job itself with process")
    if definition.add_context.forwarded_agent and _may_use_agent(definition):
        problem = "your ssh agent seems to be forwarded, so it will go when you log out and logins may then be refused"
        yield DefinitionWarning(definition.kind, f"{problem}; use a key or an agent on this machine", False)


def _timeout_warnings(definition: Definition) -> Iterator[DefinitionWarning]:
    listens = definition.kind == "tcp" and (definition.needs_content or "tcp.closed" in definition.names)
    if listens and definition.poll_timeout <= 1:
        yield DefinitionWarning("poll_timeout", "this poll listens to the port for 1s; give a longer poll_timeout")
    needed = sum(stage.stable_for for stage in definition.stages)
    if definition.timeout and needed > definition.timeout:
        problem = f"stable_for needs {spell_duration(needed)}, which is more than the timeout, so it can't hold"
        yield DefinitionWarning("timeout", f"{problem}; give a longer timeout", False)


def _holds_on_open_port(definition: Definition) -> bool:
    port = Scope(None, reachable=True, kind="tcp", facts={"closed": False}, gone=False)
    with suppress(Ambiguous):
        return definition.stages[-1].until.holds(port, {}, 0) is True
    return False


def _needs_accept_and_close(until: Condition) -> bool:
    """Whether it asks for `tcp.closed` alone, which a port that refuses connections never gives."""
    if until.names != {"tcp.closed"}:
        return False
    closing = Scope(None, reachable=True, kind="tcp", facts={"closed": True}, gone=False)
    refusing = Scope(None, reachable=False, kind="tcp", facts={}, gone=True)
    with suppress(Ambiguous):
        return until.holds(closing, {}, 0) is True and until.holds(refusing, {}, 0) is not True
    return False


def _may_use_agent(definition: Definition) -> bool:
    target = definition.target
    if isinstance(target, LogSpec) and target.ssh:
        return True
    if isinstance(target, ToolSpec) and definition.facts is None:  # an ssh dialogue
        return True
    commands = [action.get("run", ()) for action in (definition.on_done, definition.on_fail) if action]
    if isinstance(target, CommandSpec):
        commands.append("ssh" if target.ssh else target.run)
    return any(_USES_SSH.search(as_shell_text(run)) for run in commands)
