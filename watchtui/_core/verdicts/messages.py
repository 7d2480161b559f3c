"""Rendering a watch's templates: its progress line, its message, and the values for its action."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from watchtui._core.definitions.model import Definition, TemplateCases
from watchtui._core.errors import Ambiguous
from watchtui._core.secrets.masking import Mask
from watchtui._core.text.durations import spell_duration
from watchtui._core.text.templates import follow, lookup_in, render, tokens
from watchtui._core.text.values import poll_of, spell
from watchtui._core.verdicts.judgement import Judgement
from watchtui._core.watch import Reason, State, Watch

ALREADY = "already true on the first poll"
LATE = "checked late, after the deadline"

_MAX_MESSAGE = 4000
_MAX_PROGRESS = 300
_HEADLINES = {
    None: "done",
    Reason.FAIL_CONDITION: "failed",
    Reason.OSCILLATION: "keeps flipping between states",
    Reason.DEADLINE: "timed out",
    Reason.MAX_POLLS: "timed out",
    Reason.UNREADABLE: "can't be read",
    Reason.DISAPPEARED: "disappeared",
    Reason.AMBIGUOUS: "the condition is ambiguous",
    Reason.NOT_RUN: "not run",
    Reason.REJECTED: "rejected",
}


def headline(watch: Watch) -> str:
    """How it ended, in a few words."""
    return "cancelled" if watch.state is State.CANCELLED else _HEADLINES[watch.reason]


def default_message(watch: Watch) -> str:
    """The detail of a watch that somebody cancelled or rejected says so already."""
    says_how = watch.schedule.cancelled or (watch.reason is Reason.REJECTED and not watch.is_group)
    return f"{watch.name}: {watch.detail}" if says_how else f"{watch.name}: {headline(watch)}: {watch.detail}"


def message_with_caveats(message: str | None, *, already: bool, late: bool) -> str:
    """The message, with a note if the verdict came on the first poll or after the deadline."""
    caveats = [caveat for caveat, applies in ((ALREADY, already), (LATE, late)) if applies]
    return (message or "") + (f" ({'; '.join(caveats)})" if caveats else "")


def action_for(definition: Definition, watch: Watch) -> Mapping[str, Any] | None:
    if watch.state is State.CANCELLED or not watch.begun:  # nothing was tried, so there is nothing to act on
        return None
    return definition.on_done if watch.state is State.DONE else definition.on_fail


def progress_line(definition: Definition, watch: Watch, found: Judgement, now: float, mask: Mask) -> str | None:
    template = _choose_template(definition.progress or (), found, now)
    return template and _render_masked(template, _values(definition, watch, found, now), mask, _MAX_PROGRESS)


def with_final_message(definition: Definition, watch: Watch, found: Judgement | None, now: float, mask: Mask) -> Watch:
    """Give a watch that has just ended its message, and fix the values for its action."""
    known = _values(definition, watch, found, now)
    template = _choose_template(
        definition.message if watch.state is State.DONE else definition.fail_message, found, now
    )
    default = mask.start(default_message(watch), _MAX_MESSAGE)
    message = _render_masked(template, known, mask, _MAX_MESSAGE) if template else default
    values = {}
    for token in tokens(action_for(definition, watch)):
        with suppress(LookupError):
            # A field that is null has no value, though `{reason}` is null for a success.
            if (value := follow(known, token)) is not None or "." not in token:
                values[token] = mask.text(spell(value))
    return replace(watch, message=message, memory=replace(watch.memory, action_values=values))


def _render_masked(template: str, values: Mapping[str, object], mask: Mask, length: int) -> str:
    lookup = lookup_in(values, lambda value: mask.start(spell(value), length))
    return mask.start(render(template, lookup, enough=length), length)


def _choose_template(cases: TemplateCases, found: Judgement | None, now: float) -> str | None:
    for case in cases:
        try:
            if case.when is None or (found and case.when.holds(found.scope, found.tracked, now)):
                return case.text
        except Ambiguous:  # wording must never decide a verdict
            continue
    return None


def _values(definition: Definition, watch: Watch, found: Judgement | None, now: float) -> dict[str, object]:
    values: dict[str, object] = {
        "args": definition.add_context.args,
        **definition.add_context.fixed,
        "captured": watch.memory.captured,
        "steps": {token.removeprefix("steps."): value for token, value in watch.values.items()},
        "poll_count": watch.polls,
        "max_polls": watch.max_polls,
        "label": watch.name,
        "elapsed": spell_duration(now - watch.started_at),
        "verdict": watch.verdict,
        "reason": watch.reason,
    }
    # `watch.last` may have been cut, so the reading at hand is the better source.
    if found and found.scope.text is not None:
        values["poll"] = found.scope.poll if found.scope.has_fields else {"_raw": found.scope.text}
    elif watch.last is not None:
        values["poll"] = poll_of(watch.last)
    return values
