"""Definitions that parse, but can't mean what they say. Each refusal says what to type instead.

Only a new watch is refused. A stored definition is parsed again and must go on working, so none of this is in `parse`.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from watchtui._core.conditions import Condition, Scope
from watchtui._core.definitions.model import Definition
from watchtui._core.errors import Ambiguous
from watchtui._core.kinds import KINDS, is_kind
from watchtui._core.kinds.command import as_shell_text
from watchtui._core.parsing.fields import Fields
from watchtui._core.text.durations import spell_duration
from watchtui._core.text.lazy_regex import lazy_regex
from watchtui._core.text.pattern_syntax import has_empty_alternative, word_in_brackets

# The key that each is about, and the problem.
_Problems = Iterator[tuple[str, str]]

# The list that a readable poll always has, empty or not.
_ALWAYS_THERE = {"postgres": "rows", "mysql": "rows", "sqlite": "rows", "dns": "answers"}
# Facts of other kinds that structured logs commonly have as fields.
_LOG_FIELDS = ("http.", "dns.", "tls.", "file.path")
# `ps` where a command begins, so not `docker ps`, and the rest of its pipeline.
_PS_PIPELINE = lazy_regex(
    r"""(?:\A|[;&|(`!'"{\n]|\b(?:sudo|if|while|until|then|do)\s)\s*+(?:/[\w/]*/)?ps\s([^|;&\n]*+)\|([^;&\n]*+)"""
)
_SEARCH = lazy_regex(r"""(?:\A|\|)\s*+(?:[ef]?grep\s++((?:-\S++\s++)*+)|awk\s++'/)("[^"]*+"|'[^']*+'|[^\s|]++)""")


def refuse_new(definition: Definition, fields: Fields) -> None:
    """Raises Refusal. `fields` are what the definition was read from, and give the refusal its line."""
    for key, problem in problems_of(definition):
        raise fields.refusal(problem, key)


def problems_of(definition: Definition) -> _Problems:
    if not is_kind(definition.kind):  # a group
        return
    yield from _regex_problems(definition)
    for key, condition in definition.typed_conditions:
        yield from ((key, problem) for problem in _condition_problems(definition, condition))
    yield from _target_problems(definition)
    for problem in KINDS[definition.kind].refusals(definition.target, definition.keys):
        yield definition.kind, problem
    needed = sum(stage.stable_for for stage in definition.stages)
    if definition.timeout and needed > definition.timeout:
        times = f"{spell_duration(needed)}, which is more than the timeout of {spell_duration(definition.timeout)}"
        yield "timeout", f"stable_for needs {times}, so it can't hold; give a longer timeout"
    if definition.kill and "kill" in definition.keys and definition.kind not in ("exec", "serve"):
        yield "kill", "ends only what watchtui started, so it goes with exec, serve or a group; leave it out"


def _regex_problems(definition: Definition) -> _Problems:
    for key, search in definition.typed_searches:
        if search.is_regex and (found := word_in_brackets(search.sought)):
            plain_key = "fail_contains" if key.startswith("fail_") else "contains"
            problem = f"in a regex, {found} is any one of those characters, so nearly any text matches"
            remedy = rf"for the text itself give {plain_key}, or write \[{found[1:-1]}\]; for one of them, {found}{{1}}"
            yield key, f"{problem}; {remedy}"
        elif search.is_regex and has_empty_alternative(search.sought):
            yield key, r"the regex has an empty alternative, so any text matches; remove a |, or write \| for the sign"


def _condition_problems(definition: Definition, condition: Condition) -> Iterator[str]:
    if (always := _ALWAYS_THERE.get(definition.kind)) and always in condition.tested_for_presence:
        yield f"has({always}) is true even when there are none; write len({always}) > 0, or reachable"
    for field, number in condition.ordered_against_decimals:
        if re.search(r"(?:(?<![A-Za-z])ver(?:sion)?|Version|(?<![A-Z])VERSION)(?![a-z])\W*\Z", field):
            remedy = (
                f'compare version({field}) with version("{number}"), or spelled({field}) with {number} for a number'
            )
            yield f"{field} would be ordered as a number, by which 2.9 is above 2.11; {remedy}"
    if not definition.by_line:
        return
    facts = {f"{kind.prefix}.{fact}" for kind in KINDS.values() for fact in kind.facts}
    for field in condition.fields_as_typed:
        if field in facts and (definition.facts == "exec" or not field.startswith(_LOG_FIELDS)):
            kind = KINDS[definition.kind]
            own = f" ({', '.join(f'{kind.prefix}.{fact}' for fact in kind.facts)})" if kind.facts else ""
            yield f"{field} is not among the facts of {kind.noun}{own}; for a field of its lines, write poll.{field}"


def _target_problems(definition: Definition) -> _Problems:
    if definition.kind == "command" and _finds_itself(as_shell_text(getattr(definition.target, "run", ""))):
        remedy = "watch it with process or pgrep -f, or add | grep -v grep"
        yield "command", f"a search of what ps prints always finds the search itself; {remedy}"
    if definition.kind != "tcp":
        return
    if any(_needs_accept_and_close(stage.until) for stage in definition.stages):
        problem = "tcp.closed means that the port accepts a connection and then closes it"
        yield "until", f"{problem}; to wait until nothing listens write gone(), or else reachable and tcp.closed"
    listens = (
        1 if definition.needs_content or "tcp.closed" in definition.names else 0.25 * ("ready" in definition.names)
    )
    if definition.poll_timeout <= listens:
        yield "poll_timeout", f"this poll listens to the port for {spell_duration(listens)}; give a longer poll_timeout"


def _finds_itself(script: str) -> bool:
    """Whether `ps` lists whole command lines into a search whose own command line holds what it searches for."""
    for options, rest in _PS_PIPELINE.findall(script):
        chosen_columns = re.search(r"(?:\A|\s)(?:-?[A-Za-z]*o\s|-o|--format)", options)
        with_arguments = re.search(
            r"\b(?:args|cmd|command)\b" if chosen_columns else r"-\w*[fF]|\A\s*[abd-z]+\b", options
        )
        chosen_processes = re.search(r"(?:\A|\s)(?:-[A-Za-z]*[pCq]|--p?pid)", options)
        searches = [(bool(re.search(r"-\w*v|--invert", flags)), sought) for flags, sought in _SEARCH.findall(rest)]
        excludes_itself = (
            any(inverted and re.search("grep|awk", sought) for inverted, sought in searches) or "!/" in rest
        )
        patterns = [sought.strip("\"'") for inverted, sought in searches if not inverted]
        plain = patterns and not any(re.search(r"[\[\\^]|\$\Z", pattern) for pattern in patterns)
        if with_arguments and not chosen_processes and plain and not excludes_itself and _SEARCH.match(rest):
            return True
    return False


def _needs_accept_and_close(until: Condition) -> bool:
    """Whether it asks for `tcp.closed` alone, which a port that refuses connections never gives."""
    if until.names != {"tcp.closed"}:
        return False
    closing = Scope(None, reachable=True, kind="tcp", facts={"closed": True}, gone=False)
    with suppress(Ambiguous):
        return until.holds(closing, {}, 0) is True
    return False
