"""A watch's history as plain text, for a ticket or a chat."""

from collections.abc import Iterable, Iterator

from watchtui._core.definitions.options import FAILURE_KEYS, POLICY_KEYS, SUCCESS_KEYS
from watchtui._core.kinds import KINDS
from watchtui._core.membership import Rollback
from watchtui._core.phases import FOLLOWED, GIVEN_UP, Phase
from watchtui._core.reports.history import (
    History,
    clock_form,
    delivery_outcome,
    describe_delivery,
    local_time,
    polls_made,
    time_left,
    what_was_new,
)
from watchtui._core.reports.standing import latest, state_word
from watchtui._core.text.durations import spell_duration
from watchtui._core.text.plurals import counted
from watchtui._core.text.printable import cut, one_line, printable
from watchtui._core.text.values import spell
from watchtui._core.verdicts.messages import message_with_caveats
from watchtui._core.watch import Watch

_FIRST_CHANGES, _LAST_CHANGES = 2, 8
_LOG_LINES = 10
_LONGEST_VALUE = 4000
_LONGEST_ROW = 300

_CONDITION_KEYS = (*SUCCESS_KEYS, "count", "stable_for", *FAILURE_KEYS)
_RESULTS = {True: "[true]", False: "[false]", None: "[unknown]"}

_Field = tuple[str, str | None]


def receipt(history: History, now: float) -> str:
    watch = history.watch
    sections = [
        [
            one_line(f"watch {watch.id}: {watch.name}"),
            *_fields(
                [*_state_fields(watch, history.next_run), *_definition_fields(history), *_time_fields(watch, now)]
            ),
        ],
        _section("steps" if watch.kind == "steps" else "members", _members(watch, now)),
        _section("why not yet", _why_not_yet(watch, now) if watch.active else ()),
        _section("notes", (f"{local_time(note.at, '%Y-%m-%d %H:%M')}  {note.text}" for note in watch.notes)),
        _section(f"timeline ({counted(watch.explanation.changes, 'change')})", _timeline(history)),
        _section(
            f"end of the {'log' if watch.kind == 'log' else 'output'}",
            (f"{number:>6}  {line}" for number, line in watch.explanation.tail[-_LOG_LINES:]),
        ),
        _section(
            "end of the output", (cut(line, _LONGEST_ROW) for line in (watch.explanation.output or "").splitlines())
        ),
        _section(
            "messages and actions",
            (f"{cut(describe_delivery(each), 200)} -> {delivery_outcome(each, now)}" for each in history.deliveries),
        ),
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _fields(fields: Iterable[_Field]) -> Iterator[str]:
    """A value's further lines are indented, so that none can pass for a field."""
    for label, value in fields:
        if value:
            yield f"{label + ':':<11} " + printable(cut(value.strip(), _LONGEST_VALUE)).replace("\n", "\n" + " " * 12)


def _section(title: str, rows: Iterable[str]) -> list[str]:
    lines = [f"  {one_line(row)}".rstrip() for row in rows]
    return [f"{title}:", *lines] if lines else []


def _state_fields(watch: Watch, next_run: str | None) -> Iterator[_Field]:
    verdict = ", ".join(part for part in (watch.verdict, watch.reason) if part)
    yield "state", f"{watch.state} ({verdict})" if verdict else state_word(watch)
    yield "rollback", watch.rollback
    yield "retry of", f"watch {watch.retry_of}" if watch.retry_of else None
    yield "rolls back", f"watch {watch.rollback_of}" if watch.rollback_of else None
    yield "since then", next_run
    yield "job", "still running" if watch.phase in FOLLOWED else None
    yield "resumes", local_time(watch.resume_at) if watch.resume_at else None
    if watch.parent is not None:
        yield "group", f"watch {watch.parent}" + ", where it is skipped" * watch.skipped
    yield "message", message_with_caveats(watch.message, already=watch.already, late=watch.late)
    # After a failed rollback, the message has the group's name between the two sentences of its detail.
    is_said = watch.is_group and all(part in (watch.message or "") for part in (watch.detail or "").split(". "))
    yield "cause", watch.detail if watch.verdict and not is_said else None
    yield "progress", None if watch.is_group else watch.progress
    yield "now", (watch.sees or ("not begun" if not watch.begun else "not polled yet")) if watch.active else None
    yield "last error", watch.error if watch.error and watch.error not in (watch.detail or watch.sees) else None


def _definition_fields(history: History) -> Iterator[_Field]:
    if not history.keys:  # its record is damaged
        return
    if history.watch.is_group:
        yield history.watch.kind, history.watch.target
        yield from ((key, spell(history.keys[key])) for key in POLICY_KEYS if key in history.keys)
        return
    keys, kind = history.keys, next(kind for kind in KINDS if kind in history.keys)
    yield kind, spell(keys[kind])
    yield "args", spell(keys["args"]) if keys.get("args") else None
    has_own_success = bool(keys.keys() & set(SUCCESS_KEYS))
    if not (has_own_success or kind in ("approve", "sleep") or history.preset.keys() & set(SUCCESS_KEYS)):
        yield "until", f"{KINDS[kind].until} (the default)"
    for key in _CONDITION_KEYS:
        if key in keys:
            yield key, "\n".join(map(spell, keys[key])) if isinstance(keys[key], list) else spell(keys[key])
        elif key in history.preset and not (key in SUCCESS_KEYS and has_own_success):
            yield key, f"{spell(history.preset[key]).strip()} (from the preset)"


def _time_fields(watch: Watch, now: float) -> Iterator[_Field]:
    yield "polls", None if watch.is_group else f"{polls_made(watch)}, {_pace(watch)}"
    origin = f" (origin: {watch.origin})" if watch.origin else ""
    yield "added" if not watch.begun else "started", local_time(watch.started_at) + origin
    if watch.ended_at is not None:
        yield "ended", f"{local_time(watch.ended_at)} (after {spell_duration(watch.ended_at - watch.started_at)})"
    elif watch.deadline is not None and (left := time_left(watch, now)):
        yield "deadline", f"{local_time(watch.deadline)} ({left})"


def _members(group: Watch, now: float) -> Iterator[str]:
    """A timeline: when each member began, how long it took and how it ended. An unneeded `undo` is left out."""
    members = list(_indented(group))
    id_width = max((len(str(member.id)) for _, member in members), default=0)
    name_width = max((len(name) for name, _ in members), default=0)
    days = {local_time(member.started_at, "%F") for member in (group, *(member for _, member in members))}
    form = "%H:%M:%S" if len(days) == 1 else "%m-%d %H:%M:%S"
    for name, member in members:
        began = local_time(member.started_at, form) if member.begun else " " * len(local_time(now, form))
        took = spell_duration(round((member.ended_at or now) - member.started_at, 1)) if member.begun else ""
        words = cut(one_line(_member_words(member)), _LONGEST_ROW)
        yield f"{member.id:>{id_width}}  {began}  {took:>7}  {state_word(member):<9}  {name:<{name_width}}  {words}"
        notes = (note for each in (member, member.wrapped) if each for note in each.notes if note.text != each.detail)
        for note in notes:
            yield f"{'':{id_width + 2}}note, {local_time(note.at, '%Y-%m-%d %H:%M')}: {note.text}"


def _member_words(member: Watch) -> str:
    """A group's cause is in a member's row."""
    rollback = member.rollback and ("rolled back" if member.rollback is Rollback.DONE else "ROLLBACK FAILED")
    if member.begun and (inner := member.wrapped):
        return "; ".join(filter(None, [_member_words(inner), rollback]))
    if rollback:
        return rollback
    if member.policy:
        return member.sees if member.active else f"{member.counts.held} of {member.policy.total} held" * member.begun
    if member.kind == "approve" and member.ended_at and member.begun:
        return f"{member.detail}, at {local_time(member.ended_at, '%H:%M:%S')}"
    words = "" if member.phase is Phase.UNREACHED and not member.skipped else latest(member)
    return words + " (in an earlier run)" * member.kept + " (the job still runs)" * (member.phase in GIVEN_UP)


def _indented(group: Watch, indent: str = "") -> Iterator[tuple[str, Watch]]:
    for member in group.members:
        if indent and member is group.wrapped:  # they share a row
            yield from _indented(member, indent)
        elif member.begun or member.active or member.skipped or not member.role.unwinds:
            yield indent + cut(one_line(member.name), 40), member
            yield from _indented(member, indent + "  ")


def _why_not_yet(watch: Watch, now: float) -> Iterator[str]:
    explanation, memory = watch.explanation, watch.memory
    if memory.stage < len(explanation.stages):
        yield f"stage {memory.stage + 1} of {len(explanation.stages)}: {explanation.stages[memory.stage]}"
    for clause in explanation.clauses:
        values = ", ".join(f"{name} = {value}" for name, value in clause.values)
        read = f"  ({values}, {clause.stood_for(spell_duration(now - clause.since))})" if values else ""
        yield f"{_RESULTS[clause.result]:<10}{clause.role}: {clause.text}{read}"
    if memory.holding_since is not None:
        yield f"has held for {spell_duration(now - memory.holding_since)} of {spell_duration(explanation.stable_for)}"
    if memory.errors:
        yield f"{counted(memory.errors, 'error')} in a row"
    yield from (f"hint: {warning}" for warning in explanation.warnings)


def _timeline(history: History) -> Iterator[str]:
    changes, form = history.changes, clock_form(history)
    shown = list(range(len(changes)))
    if len(shown) > _FIRST_CHANGES + _LAST_CHANGES + 1:
        del shown[_FIRST_CHANGES:-_LAST_CHANGES]
    previous = 0
    for index in shown:
        change = changes[index]
        if change.number > previous + 1:
            yield f"... {counted(change.number - previous - 1, 'more change')}"
        previous = change.number
        poll = str(change.poll).ljust(len(str(changes[-1].poll)))
        yield f"{local_time(change.at, form)}  poll {poll}  {cut(what_was_new(history, index), _LONGEST_ROW)}"


def _pace(watch: Watch) -> str:
    extra = watch.memory.extra_polls
    return f"every {spell_duration(watch.every)}" + (f", with {extra} of them in between" if extra else "")
