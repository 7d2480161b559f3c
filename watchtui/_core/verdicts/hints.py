"""Hints: why a condition may not be true yet, and what to type instead.

They are shown while a watch waits and in a bad verdict, and never with a success. What speaks against a success is in
`doubts`.
"""

from collections.abc import Iterator

from watchtui._core.definitions.model import Definition
from watchtui._core.kinds.command import as_shell_text
from watchtui._core.kinds.tool import ToolSpec
from watchtui._core.reading import Reading
from watchtui._core.text.formats import FORMATS, JSON
from watchtui._core.text.lazy_regex import lazy_regex
from watchtui._core.verdicts.judgement import Judgement, Outcome
from watchtui._core.verdicts.near_misses import in_unsearched_output, mistaken_syntax

_USES_SSH = lazy_regex(r"\b(ssh|scp|sftp|rsync|git)\b")


def definition_hints(definition: Definition) -> list[str]:
    """Those that need no reading."""
    if not (definition.add_context.forwarded_agent and _may_use_agent(definition)):
        return []
    problem = "your ssh agent seems to be forwarded, so it will go when you log out and logins may then be refused"
    return [f"{problem}; use a key or an agent on this machine"]


def _may_use_agent(definition: Definition) -> bool:
    target = definition.target
    if getattr(target, "ssh", None) or (isinstance(target, ToolSpec) and definition.facts is None):  # an ssh dialogue
        return True
    commands = [action.get("run", ()) for action in (definition.on_done, definition.on_fail) if action]
    return any(_USES_SSH.search(as_shell_text(run)) for run in (*commands, getattr(target, "run", "")))


def reading_hints(definition: Definition, reading: Reading, found: Judgement, *, ever_present: bool) -> list[str]:
    hints = [*reading.warnings, *_decoding_hints(definition, reading, found)]
    if definition.parse != JSON and reading.lines is None and (problem := found.scope.parse_error):
        hints.append(f"the reading has no fields, because it is not {FORMATS[definition.parse].title}: {problem}")
    if definition.parse == "jsonl" and reading.lines and found.outcome is Outcome.AMBIGUOUS:
        hints.append("each line is judged by itself, so to name a line's fields, leave out parse: jsonl")
    if reading.failure and reading.failure.proves_presence and definition.awaits_unreachable:
        remedy = "name http.status to accept that" if definition.facts == "http" else "watch its port for that"
        hints.append(f"the server answered, though with an error, so it is not unreachable; {remedy}")
    if found.outcome is Outcome.FAILS and found.scope.gone and not ever_present and "gone" in definition.names:
        hints.append("the target was never seen, so its name may be misspelt")
    texts = [line for _, line in reading.lines] if reading.lines else [found.scope.searched or ""]
    for key, search in definition.typed_searches:
        hints += filter(None, [in_unsearched_output(search, reading, found.scope), mistaken_syntax(key, search, texts)])
    return hints


def _decoding_hints(definition: Definition, reading: Reading, found: Judgement) -> Iterator[str]:
    if definition.encoding or not definition.decides_on_content:
        return
    if reading.decoding.guessed and not reading.decoding.replaced:
        yield f"the text has no byte-order mark and was taken for {reading.decoding.guessed}; say which with encoding"
    skipped_lines = reading.lines is not None and reading.decoding.replaced
    if found.search_inconclusive or skipped_lines:
        yield "some bytes are not valid text, so non-ASCII text can't be ruled out; give the right encoding"
