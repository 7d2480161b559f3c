"""What each tab says about a watch."""

import re
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from textual.content import Content

from watchtui._core.definitions.export import as_yaml
from watchtui._core.definitions.options import GROUP_KEYS
from watchtui._core.membership import Role
from watchtui._core.reading import TAIL_LINES
from watchtui._core.reports.diff import DiffLine, diff, reading_lines
from watchtui._core.reports.history import History, RecordedChange, delivery_outcome, describe_delivery, local_time
from watchtui._core.reports.receipt import receipt
from watchtui._core.text.plurals import counted
from watchtui._core.verdicts.groups.wording import cause_of, failed_unwinding
from watchtui._core.verdicts.outbox import Delivery, Status
from watchtui._core.watch import Watch
from watchtui._store.progress import MAX_CHANGES
from watchtui._ui import tones
from watchtui._ui.details.members import member_lines
from watchtui._ui.details.tails import TailLine, has_output_file
from watchtui._ui.focus import in_focus, located_focus, wrapped_by
from watchtui._ui.glyphs import Glyphs
from watchtui._ui.text import safe

_DIFF_STYLES = {"-": tones.BAD, "+": tones.GOOD, " ": tones.QUIET}
_RESULTS = {True: "true", False: "false", None: "unknown"}
_UNDO_LINES = 5
_JSON_KEY = re.compile(r' *"(?:[^"\\]|\\.){0,200}":')
_LABEL = re.compile(r"[ -]*[\w .()-]{1,80}:(?= |$)")


class Tab(StrEnum):
    """A tab of the details screen. The value is its title."""

    FAILURE = "Failure"
    MEMBERS = "Members"
    OUTPUT = "Output"
    CHANGES = "Changes"
    READING = "Reading"
    LOG = "Log"
    NOTES = "Notes"
    OUTBOX = "Messages"
    DEFINITION = "Definition"
    RECEIPT = "Receipt"


# These show one change, which the timeline picks.
OF_A_CHANGE = (Tab.CHANGES, Tab.READING)
# These move with the watch or the clock. The others change only with an edit, and can be costly to make.
LIVE = (Tab.FAILURE, Tab.MEMBERS, Tab.OUTPUT, Tab.LOG, Tab.NOTES, Tab.OUTBOX, Tab.RECEIPT)


class Page(NamedTuple):
    """The text of one tab, with its caption."""

    caption: str
    lines: list[Content]
    # The line that must be in view at first.
    point: int = 0
    # New lines come at its end.
    grows: bool = False


class Extras(NamedTuple):
    """What the pages show that is no part of a history."""

    # Of a log, a job or a stream.
    tail: Sequence[TailLine] = ()
    # A group's whole definition as it was given, with its secrets masked.
    source: Mapping[str, Any] | None = None


def tabs_of(history: History) -> list[Tab]:
    """The first is the one that the screen opens on. What reads lines has no reading, so its tail takes that place."""
    watch = history.watch
    if watch.members:
        focus = in_focus(watch)
        own = [Tab.FAILURE, Tab.MEMBERS] if focus.went_badly and not focus.members else [Tab.MEMBERS]
        if Tab.FAILURE not in own and has_output_file(focus) and focus.begun:
            own.insert(0 if wrapped_by(watch) else 1, Tab.OUTPUT)
    elif has_output_file(watch):
        own = [Tab.OUTPUT, Tab.CHANGES]
    else:
        own = [Tab.CHANGES, Tab.LOG if "log" in history.keys else Tab.READING]
    notes = [Tab.NOTES] if any(each.notes for each in watch.walk()) else []
    return [*own, *notes, Tab.OUTBOX, Tab.DEFINITION, Tab.RECEIPT]


def timeline_caption(history: History) -> str:
    count = history.watch.explanation.changes
    kept = (
        f"the first and the last {MAX_CHANGES - 1} are kept" if count > MAX_CHANGES else f"up to {MAX_CHANGES} are kept"
    )
    return f"{counted(count, 'change')}; {kept}"


def page(tab: Tab, history: History, extras: Extras, selected: int, now: float, glyphs: Glyphs) -> Page:
    if tab in OF_A_CHANGE and not history.changes:
        return _note("no reading", "Not polled yet." if history.watch.active else "It ended before a poll came back.")
    match tab:
        case Tab.CHANGES:
            return _difference(history, selected, glyphs)
        case Tab.READING:
            return _reading(history.changes[selected])
        case Tab.LOG:
            return _log(history, extras.tail)
        case Tab.MEMBERS:
            return _members(history.watch, now, glyphs)
        case Tab.OUTPUT:
            return _output(in_focus(history.watch), extras.tail, glyphs)
        case Tab.FAILURE:
            return _failure(history.watch, extras.tail, glyphs)
        case Tab.NOTES:
            return _notes(history.watch)
        case Tab.OUTBOX:
            return _outbox(history, now, glyphs)
        case Tab.DEFINITION:
            return Page("as given; secrets read ***", list(_definition(history, extras.source)))
    return Page("as `watchtui show` prints it", _labelled(receipt(history, now)))


def _note(caption: str, words: str) -> Page:
    return Page(caption, [safe(words, tones.QUIET)])


def _difference(history: History, selected: int, glyphs: Glyphs) -> Page:
    change = history.changes[selected]
    earlier = next((each for each in reversed(history.changes[:selected]) if each.reading is not None), None)
    if change.reading is None or earlier is None:
        first = _reading(change)
        return first if change.reading is None else first._replace(caption=f"poll {change.poll}: the first reading")
    caption = f"poll {earlier.poll} {glyphs.arrow} poll {change.poll}"
    if change.number - earlier.number > selected - history.changes.index(earlier):
        caption += "; changes between them were dropped"
    lines = diff(reading_lines(earlier.reading or ""), reading_lines(change.reading)) or diff(
        [earlier.sees], [change.sees]
    )
    if not lines:
        return _note(caption, "The same reading. What changed is the stage, an error, or a fact such as a file's size.")
    first_change = next(index for index, (mark, _) in enumerate(lines) if mark in "+-")
    return Page(caption, [_diff_line(line, glyphs) for line in lines], first_change)


def _diff_line(line: DiffLine, glyphs: Glyphs) -> Content:
    mark, text = line
    if mark == "@":
        return safe(f"  {glyphs.ellipsis} {text} unchanged lines", f"italic {tones.QUIET}")
    return safe(f"{mark} {text}", _DIFF_STYLES[mark])


def _reading(change: RecordedChange) -> Page:
    if change.reading is None:
        return Page(f"poll {change.poll}: unreadable", [safe(change.error or "", tones.WARNING)])
    lines = [_with_key(line, _JSON_KEY) for line in reading_lines(change.reading)]
    caption = f"poll {change.poll}, {local_time(change.at, '%Y-%m-%d %H:%M:%S')}"
    return Page(
        caption,
        lines or [safe(change.sees), safe("There is no text, or the watch has no need to read it.", tones.QUIET)],
    )


def _log(history: History, marked: Sequence[TailLine]) -> Page:
    tail, caption = history.watch.explanation.tail, f"the last {TAIL_LINES} lines are kept"
    if not tail:
        return _note(caption, "No lines yet." if history.watch.active else "There were no lines.")
    width = max(len(str(number)) for number, _ in tail)
    texts = {line.text.plain: line.text for line in marked}
    lines = [
        Content.assemble((f"{number:>{width}}  ", tones.QUIET), texts.get(line) or safe(line)) for number, line in tail
    ]
    return Page(caption, lines, point=len(lines), grows=True)


def _output(watch: Watch, tail: Sequence[TailLine], glyphs: Glyphs) -> Page:
    if not tail:
        if not watch.begun:
            return _note("no output", "It has not begun." if watch.active else "It never began.")
        return _note("no output", "It has printed nothing yet." if watch.active else "It printed nothing.")
    lines = [Content.assemble(line.mark(glyphs), " ", line.text) for line in tail]
    caption = f"the last {counted(len(lines), 'line')}; `watchtui output {watch.id}` prints all that is kept"
    return Page(caption, lines, point=len(lines), grows=True)


def _failure(group: Watch, tail: Sequence[TailLine], glyphs: Glyphs) -> Page:
    """The output of the member that failed and, where the page opens, its cause and that of a failed rollback."""
    focus = located_focus(group)
    lines = [Content.assemble(line.mark(glyphs), " ", line.text) for line in tail]
    for why in () if focus.watch.is_job else focus.watch.explanation.clauses:
        values = ", ".join(f"{name} = {value}" for name, value in why.values)
        lines.append(safe(f"  {why.role} {why.text}: {_RESULTS[why.result]}") + safe(f"  {values}", tones.QUIET))
    lines += [
        *[Content()] * bool(lines),
        safe(f"{glyphs.false} {focus.name}: {cause_of(focus.watch)}", f"bold {tones.BAD}"),
    ]
    lines.append(safe(f"  {focus.watch.target}", tones.QUIET))
    for undo in [each for each in failed_unwinding(group, Role.UNDO) if each.watch.id != focus.watch.id][:3]:
        lines += [
            Content(),
            safe(f"{glyphs.false} ROLLBACK FAILED: {undo.name}: {cause_of(undo.watch)}", f"bold {tones.BAD}"),
        ]
        lines += [safe(f"  {line}") for _, line in undo.watch.explanation.tail[-_UNDO_LINES:]]
    whole = f"; `watchtui output {focus.watch.id}` prints all its output" if has_output_file(focus.watch) else ""
    return Page(f"watch {focus.watch.id}{whole}", lines, point=len(lines), grows=True)


def _members(group: Watch, now: float, glyphs: Glyphs) -> Page:
    count = len(group.steps)
    caption = counted(count, "step") if group.kind == "steps" else f"{counted(count, 'member')}, the trouble first"
    return Page(caption, member_lines(group, now, glyphs))


def _notes(watch: Watch) -> Page:
    """A group's page has its members' notes too."""
    notes = sorted(((at, text, each) for each in watch.walk() for at, text in each.notes), key=lambda note: note[0])
    lines = []
    for at, text, owner in notes:
        about = "" if owner is watch else f", on {owner.name}"
        lines.append(safe(local_time(at, "%a %d %b %H:%M:%S") + about, tones.BUSY))
        lines += [safe(f"  {line}") for line in text.splitlines()]
    return Page(counted(len(notes), "note"), lines, point=len(lines), grows=True)


def _outbox(history: History, now: float, glyphs: Glyphs) -> Page:
    caption = "messages and actions"
    if history.deliveries:
        return Page(caption, [line for each in history.deliveries for line in _delivery(each, now, glyphs)])
    given = {**history.preset, **history.keys}
    planned = {key: given[key] for key in ("notify", "on_done", "on_fail") if given.get(key)}
    if history.watch.active and planned:
        return Page(caption, [safe("Nothing goes out before the verdict. Then:", tones.QUIET), *_as_yaml(planned)])
    return _note(caption, "None: this watch has no channel and no action." if not planned else "None for this ending.")


def _delivery(delivery: Delivery, now: float, glyphs: Glyphs) -> Iterator[Content]:
    mark, style = {
        Status.DONE: (glyphs.true, tones.GOOD),
        Status.FAILED: (glyphs.false, tones.BAD),
    }.get(delivery.status, (glyphs.warning, tones.WARNING) if delivery.outcome else (glyphs.active, tones.BUSY))
    yield Content.assemble((f"{mark} ", style), safe(describe_delivery(delivery), "bold"))
    yield safe(f"  {delivery_outcome(delivery, now)}", style)


def _definition(history: History, source: Mapping[str, Any] | None) -> Iterator[Content]:
    keys = history.keys
    if source:  # a group's own keys may have been edited since it was given
        own = {key: value for key, value in keys.items() if key != "group"}
        keys = own | {key: value for key, value in source.items() if key not in own and key not in GROUP_KEYS}
    yield from _as_yaml(keys)
    yield Content()
    yield safe(f"# runs in {history.folder}", tones.QUIET)
    if added := {key: value for key, value in history.preset.items() if key not in history.keys}:
        yield safe("# defaults, from its preset and the config:", tones.QUIET)
        yield from _as_yaml(added)


def _as_yaml(keys: Mapping[str, Any]) -> list[Content]:
    return _labelled(as_yaml(keys))


def _labelled(text: str) -> list[Content]:
    return [_with_key(line, _LABEL) for line in text.splitlines()]


def _with_key(text: str, key: re.Pattern[str]) -> Content:
    line = safe(text)
    return line.stylize(tones.BUSY, 0, found.end()) if (found := key.match(line.plain)) else line
