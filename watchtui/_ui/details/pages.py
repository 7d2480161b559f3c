"""What each tab says about a watch."""

import re
from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from textual.content import Content

from watchtui._core.definitions.export import as_yaml
from watchtui._core.reading import TAIL_LINES
from watchtui._core.reports.diff import DiffLine, diff, reading_lines
from watchtui._core.reports.history import History, RecordedChange, delivery_outcome, describe_delivery, local_time
from watchtui._core.reports.receipt import receipt
from watchtui._core.text.plurals import counted
from watchtui._core.verdicts.outbox import Delivery, Status
from watchtui._store.runner_writes import MAX_CHANGES
from watchtui._ui import tones
from watchtui._ui.glyphs import Glyphs
from watchtui._ui.text import safe

_DIFF_STYLES = {"-": tones.BAD, "+": tones.GOOD, " ": tones.QUIET}
_JSON_KEY = re.compile(r' *"(?:[^"\\]|\\.){0,200}":')
_LABEL = re.compile(r"[ -]*[\w .()-]{1,80}:(?= |$)")


class Tab(StrEnum):
    """A tab of the details screen. The value is its title."""

    CHANGES = "Changes"
    READING = "Reading"
    LOG = "Log"
    OUTBOX = "Messages"
    DEFINITION = "Definition"
    RECEIPT = "Receipt"


# These show one change, which the timeline picks.
OF_A_CHANGE = (Tab.CHANGES, Tab.READING)
# These move with the watch or the clock. The others never change, and can be costly to make.
LIVE = (Tab.LOG, Tab.OUTBOX, Tab.RECEIPT)


class Page(NamedTuple):
    """The text of one tab, with its caption."""

    caption: str
    lines: list[Content]
    # The line that must be in view at first.
    point: int = 0
    # New lines come at its end.
    grows: bool = False


def tabs_of(history: History) -> list[Tab]:
    """A log has no reading but its last line, so its tail takes that place."""
    left_out = Tab.READING if "log" in history.keys else Tab.LOG
    return [tab for tab in Tab if tab is not left_out]


def timeline_caption(history: History) -> str:
    count = history.watch.explanation.changes
    kept = (
        f"the first and the last {MAX_CHANGES - 1} are kept" if count > MAX_CHANGES else f"up to {MAX_CHANGES} are kept"
    )
    return f"{counted(count, 'change')}; {kept}"


def page(tab: Tab, history: History, selected: int, now: float, glyphs: Glyphs) -> Page:
    if tab in OF_A_CHANGE and not history.changes:
        return _note("no reading", "Not polled yet." if history.watch.active else "It ended before a poll came back.")
    match tab:
        case Tab.CHANGES:
            return _difference(history, selected, glyphs)
        case Tab.READING:
            return _reading(history.changes[selected])
        case Tab.LOG:
            return _log(history)
        case Tab.OUTBOX:
            return _outbox(history, now, glyphs)
        case Tab.DEFINITION:
            return Page("as given; secrets read ***", list(_definition(history)))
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


def _log(history: History) -> Page:
    tail, caption = history.watch.explanation.tail, f"the last {TAIL_LINES} lines are kept"
    if not tail:
        return _note(caption, "No lines yet." if history.watch.active else "There were no lines.")
    width = max(len(str(number)) for number, _ in tail)
    lines = [Content.assemble((f"{number:>{width}}  ", tones.QUIET), safe(line)) for number, line in tail]
    return Page(caption, lines, point=len(lines), grows=True)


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


def _definition(history: History) -> Iterator[Content]:
    yield from _as_yaml(history.keys)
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
