"""What a row says under NOW: the progress line, the stage or the cause, and for a group who is holding it up."""

import re
import time
from typing import NamedTuple

from rich.cells import cell_len

from watchtui._core.kinds import KINDS
from watchtui._core.text.durations import spell_duration
from watchtui._core.text.plurals import counted
from watchtui._core.text.printable import one_line
from watchtui._core.watch import State
from watchtui._store.summaries import Summary
from watchtui._ui import tones
from watchtui._ui.board import Board
from watchtui._ui.glyphs import Glyphs
from watchtui._ui.lines import distinct
from watchtui._ui.phrases import without_name

# Pieces of text, each with its style.
Pieces = tuple[tuple[str, str], ...]

_KEY = r'(?:\.[\w-]+|\["[^"]*"\]|\[\d+\])'
_FIELD_PATH = re.compile(rf"(?:^|(?<=, ))\w+{_KEY}+(?= is )")
_LONGEST_PATH = 24
_MOST_NAMED = 3
_SHORTEST_NAME = 8
# A message may have been cut short, so only the start of the cause is looked for in it.
_COMPARED = 200


def news_of(watch: Summary, board: Board, glyphs: Glyphs, room: int) -> Pieces:
    """It is worded more briefly where `room` cells call for that, but may still be longer."""
    if watch.status == "paused":
        until = time.strftime("%a %H:%M", time.localtime(watch.resume_at))
        return ((f"resumes {until}", tones.QUIET),)
    if watch.status == "queued":
        return ((watch.sees if watch.parent is None else "not begun yet", tones.QUIET),)
    if watch.is_group and watch.begun:
        of_group = _of_steps if watch.kind == "steps" else _of_fleet
        return of_group(watch, board, glyphs, room)
    if not watch.active:
        cause = _cause(watch)
        if watch.state is State.ERRORED and cell_len(cause) > room:
            cause = cause.partition("; ")[0]  # the advice that follows is for the pane
        return ((cause, ""),)
    stage = f"stage {watch.stage.number} of {watch.stage.total}: {watch.stage.name}" if watch.stage else ""
    seen = (_seen(watch), tones.WARNING if watch.error else "")
    if watch.stage and watch.error and cell_len(stage + seen[0]) + 3 > room:
        stage = f"{watch.stage.number}/{watch.stage.total} {watch.stage.name}"
    return ((f"{stage} {glyphs.separator} ", ""), seen) if stage else (seen,)


def bar(group: Summary, glyphs: Glyphs, width: int) -> Pieces:
    """Members that held, that didn't, and the rest. Even one in five hundred gets a cell."""
    held, not_held = group.counts.held, group.counts.not_held
    counts = [held, not_held, max(group.total - group.counts.skipped - held - not_held, 0)]
    cells = [count and max(count * width // sum(counts), 1) for count in counts]
    cells[cells.index(max(cells)) if any(cells) else -1] += width - sum(cells)
    looks = ((glyphs.bar_held, tones.GOOD), (glyphs.bar_not_held, tones.BAD), (glyphs.bar_rest, tones.QUIET))
    return tuple((glyph * count, tone) for (glyph, tone), count in zip(looks, cells, strict=True))


def _seen(watch: Summary) -> str:
    """What an active watch that is no group last saw."""
    if said := watch.error or watch.progress:
        return said
    if watch.settling_for:
        return f"true, and must stay so for {spell_duration(watch.settling_for)}"
    return _plainly(watch, watch.sees) or ("" if watch.polls else "waiting for the first poll")


def _cause(watch: Summary) -> str:
    """Why a watch ended: its message, less the name and the state, which the row has."""
    if watch.state is State.CANCELLED or not watch.begun:
        return (watch.detail or "").removeprefix("skipped").removeprefix("cancelled").removeprefix(", ")
    message = (watch.message or "").removeprefix(f"{watch.name}: ")
    # The warnings that follow the cause are for the pane.
    cause = (watch.detail or message).partition("; warning: ")[0]
    if cause[:_COMPARED] not in message:  # a template worded it
        return message
    # "Not true after 5m" only repeats that it timed out.
    return _plainly(watch, watch.sees if watch.state is State.TIMED_OUT and watch.sees else cause)


def _plainly(watch: Summary, text: str) -> str:
    """With a long path to a field cut down to its last key. A line of output is left as it is."""
    if watch.kind in KINDS and KINDS[watch.kind].by_line:
        return text
    return _FIELD_PATH.sub(lambda path: _last_key(path[0]) if len(path[0]) > _LONGEST_PATH else path[0], text)


def _last_key(path: str) -> str:
    keys: list[str] = re.findall(r"[^\W\d][\w-]*", path)
    return keys[-1] if keys else path


def _of_steps(group: Summary, board: Board, glyphs: Glyphs, room: int) -> Pieces:
    steps = board.members(group.id)
    if group.state is State.DONE or group.schedule.current >= len(steps):
        left_out = sum(step.counts.skipped for step in steps if step.is_group and not step.skipped)
        members = f", {counted(left_out, 'member')} skipped" if left_out else ""
        return (_count(group), (" steps held" + _skipped(group) + members, ""))
    step = steps[group.schedule.current]
    heads = [
        f"step {group.schedule.current + 1} of {group.total}: {step.name}",
        f"{group.schedule.current + 1}/{group.total} {step.name}",
    ]
    between = f" {glyphs.separator} "
    if step.status == "paused":
        rest: Pieces = (("paused", tones.WARNING),)
    else:
        rest = news_of(step, board, glyphs, room - cell_len(heads[1] + between))
    # The count of a fleet gives way to the whole of a name and its cause.
    is_cut = cell_len(heads[1] + between) + _length(rest) > room or any("…" in text for text, _ in rest)
    if step.is_group and step.kind != "steps" and is_cut:
        rest = _who(step, board, glyphs, room - cell_len(heads[1] + between)) or rest
    # The long form gives way to a cause, but not to a line of output, which would make it come and go.
    has_cause = step.is_group or step.error or not step.active
    needed = cell_len(heads[0] + between) + (_length(rest) if has_cause else _SHORTEST_NAME)
    head = heads[0] if needed <= room else heads[1]
    return ((head + between, ""), *rest) if _length(rest) else ((head, ""),)


def _of_fleet(group: Summary, board: Board, glyphs: Glyphs, room: int) -> Pieces:
    count = _count(group)
    who = _who(group, board, glyphs, room - len(count[0]) - 1)
    return (count, (" ", ""), *who) if who else (count, (" held" + _skipped(group), ""))


def _who(group: Summary, board: Board, glyphs: Glyphs, room: int) -> Pieces:
    """The members that didn't hold, then those that are still waited for."""
    members = board.members(group.id)
    bad = [member for member in members if member.went_badly]
    # One that was cancelled because its group had ended is not to blame.
    bad = bad or [member for member in members if member.status == "cancelled" and member.detail == "cancelled"]
    late = [member for member in members if member.active]
    if not bad and not late:
        return ()
    failed, waiting = (_Alike.among(chosen, board, glyphs) if chosen else None for chosen in (bad, late))
    names, between = [member.name for member in members], f" {glyphs.separator} "
    pieces: list[tuple[str, str]] = []
    if waiting:
        pieces = [(waiting.worded(names, room // 2 if failed else room), tones.WARNING if late[0].error else "")]
    if failed:
        pieces = [(between, ""), *pieces] if pieces else []
        text = failed.worded(names, room - _length(tuple(pieces)), cause_may_go=bool(waiting))
        pieces.insert(0, (text, tones.BAD))
    return tuple(pieces)


class _Alike(NamedTuple):
    """Of some members, those that stand as the first does, and for the same cause."""

    names: list[str]
    # Their state, unless it is `active`.
    ending: str
    cause: str
    # How many stand otherwise.
    others: int

    @classmethod
    def among(cls, members: list[Summary], board: Board, glyphs: Glyphs) -> "_Alike":
        def cause(member: Summary) -> str:
            return "".join(text for text, _ in news_of(member, board, glyphs, 0))

        first = members[0]
        causes = [(member, cause(member)) for member in members if member.status == first.status]
        own = causes[0][1]
        general = without_name(own, first.name, first.target)
        alike = [(each, text) for each, text in causes if without_name(text, each.name, each.target) == general]
        return cls(
            names=[one_line(member.name) for member, _ in alike],
            ending="" if first.status == "active" else first.status.replace("_", " "),
            cause=own if all(text == own for _, text in alike) else general,
            others=len(members) - len(alike),
        )

    def worded(self, all_names: list[str], room: int, *, cause_may_go: bool = False) -> str:
        """As in `web03, web07 +2 timed out: connection refused, and 5 more`."""
        ending, cause = (f" {self.ending}" if self.ending else ""), (f": {self.cause}" if self.cause else "")
        if cause_may_go and cell_len(self.names[0] + ending + cause) > room:
            cause = ""
        # The count at the row's start accounts for the others too, so they may be cut off.
        others = f", and {self.others:,} more" if self.others else ""
        for named in range(min(len(self.names), _MOST_NAMED), 0, -1):
            tail = (f" +{len(self.names) - named:,}" if len(self.names) > named else "") + ending + cause
            if cell_len(text := ", ".join(self.names[:named]) + tail) <= room:
                return text + others
        width = max(room - cell_len(tail), min(room // 3, 20), _SHORTEST_NAME)
        return distinct(self.names[0], all_names, width) + tail + others


def _count(group: Summary) -> tuple[str, str]:
    return f"{group.counts.held}/{group.total - group.counts.skipped}", "bold"


def _skipped(group: Summary) -> str:
    return f", {group.counts.skipped} skipped" if group.counts.skipped else ""


def _length(pieces: Pieces) -> int:
    return sum(cell_len(text) for text, _ in pieces)
