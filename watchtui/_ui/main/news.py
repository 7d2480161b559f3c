"""What a row says under NOW: the progress line, the stage or the cause, and for a group who is holding it up."""

import re
import time
from collections.abc import Iterator
from typing import NamedTuple

from rich.cells import cell_len

from watchtui._core.kinds import KINDS
from watchtui._core.membership import Role, Rollback
from watchtui._core.phases import Phase
from watchtui._core.text.durations import spell_duration
from watchtui._core.text.plurals import counted
from watchtui._core.text.printable import one_line
from watchtui._core.verdicts.groups.policy import can_hold
from watchtui._core.verdicts.groups.wording import PATH_SEPARATOR
from watchtui._core.watch import JOB_KINDS, State
from watchtui._store.summaries import Summary
from watchtui._ui import tones
from watchtui._ui.board import Board
from watchtui._ui.focus import BUSY, can_bear_a_failure
from watchtui._ui.glyphs import Glyphs
from watchtui._ui.lines import distinct
from watchtui._ui.phrases import listed, without_name

# Pieces of text, each with its style.
Pieces = tuple[tuple[str, str], ...]

_KEY = r'(?:\.[\w-]+|\["[^"]*"\]|\[\d+\])'
_FIELD_PATH = re.compile(rf"(?:^|(?<=, ))\w+{_KEY}+(?= is )")
_AFTER_THE_CAUSE = re.compile(r"; (?:warning: |hint: |the job is (?:left running|ended))")
_JOB_LEFT = {Phase.OUTLIVED: "job still runs", Phase.KILLING: "ending the job", Phase.SERVING: "server up"}
_LONGEST_PATH = 24
_MOST_NAMED = 3
_SHORTEST_NAME = 8
# A message may have been cut short, so only the start of the cause is looked for in it.
_COMPARED = 200


def news_of(watch: Summary, board: Board, glyphs: Glyphs, room: int) -> Pieces:
    """It is worded more briefly where `room` cells call for that, but may still be longer."""
    flags = tuple((f"{words} {glyphs.separator} ", tone) for words, tone in _flags(watch, board))
    return (*flags, *_doings(watch, board, glyphs, room - _length(flags)))


def is_failing_runbook(watch: Summary, board: Board) -> bool:
    """It has failed, or is undoing because it will, and the cause lies deeper than a list of its hosts would say."""
    if not watch.is_group or watch.rollback_of is not None or _is_plain_fleet(watch, board):
        return False
    if not watch.active:
        return watch.went_badly and any(member.went_badly for member in board.members(watch.id))
    if watch.undoing or (watch.policy and not can_hold(watch.policy, watch.counts)):
        return any(step.went_badly for step in board.steps(watch))
    under_way = (step for step in board.steps(watch) if step.phase in BUSY)
    return not can_bear_a_failure(watch) and any(is_failing_runbook(step, board) for step in under_way)


def held_so_far(group: Summary, board: Board) -> Pieces:
    noun = " steps" if group.kind == "steps" else ""
    words = f"{group.counts.held:,} of {group.total - group.counts.skipped:,}{noun} held{_skipped(group)}"
    return ((group.target if group.wraps else words, ""),)


def _flags(watch: Summary, board: Board) -> Iterator[tuple[str, str]]:
    """What must be known first, whatever else there is to say."""
    if watch.stalled:
        yield "stalled", f"bold {tones.WARNING}"
    if not watch.active and board.followed and (jobs := {job.phase for job in board.jobs_left_by(watch)}):
        phase = next(phase for phase in _JOB_LEFT if phase in jobs)
        yield _JOB_LEFT[phase], tones.BUSY if phase is Phase.SERVING else f"bold {tones.WARNING}"
    if watch.parent is None and not watch.active and (later := board.next_run(watch)):
        yield f"see watch {later.id}", tones.BUSY
    if watch.rollback is Rollback.FAILED:
        yield "ROLLBACK FAILED", f"bold {tones.BAD}"
    elif watch.rollback is Rollback.DONE:
        yield "rolled back", tones.GOOD
    elif watch.undoing:
        yield "rolling back", f"bold {tones.WARNING}"
    elif watch.phase is Phase.UNWINDING:
        yield "cleaning up", tones.BUSY


def _doings(watch: Summary, board: Board, glyphs: Glyphs, room: int) -> Pieces:
    if watch.status == "paused":
        return ((f"resumes {_weekday_and_time(watch.resume_at)}", tones.QUIET),)
    if watch.status == "queued":
        return ((_why_queued(watch), tones.QUIET),)
    if watch.phase is Phase.ASKING:
        return ((watch.sees, f"bold {tones.WARNING}"),)
    if watch.is_group and watch.begun:
        return _of_group(watch, board, glyphs, room)
    if not watch.active:
        cause = _cause(watch)
        if watch.state is State.ERRORED and cell_len(cause) > room:
            cause = cause.partition("; ")[0]  # the advice that follows is for the pane
        return ((cause, ""),)
    stage = f"stage {watch.stage.number} of {watch.stage.total}: {watch.stage.name}" if watch.stage else ""
    seen = (_seen(watch), tones.WARNING if watch.error else "")
    if watch.stage and watch.error and cell_len(stage + seen[0]) + 3 > room:
        stage = watch.stage.name
    return ((f"{stage} {glyphs.separator} ", ""), seen) if stage else (seen,)


def _why_queued(watch: Summary) -> str:
    if watch.due_at:
        return f"starts {_weekday_and_time(watch.due_at)}"
    if watch.parent is None:
        return watch.sees
    return {Role.UNDO: "only if needed", Role.CLEANUP: "at the end"}.get(watch.role, "not begun yet")


def _weekday_and_time(moment: float | None) -> str:
    return time.strftime("%a %H:%M", time.localtime(moment))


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
    nothing_yet = "starting" if watch.kind in JOB_KINDS else "waiting for the first poll"
    return _plainly(watch, watch.sees) or ("" if watch.polls else nothing_yet)


def _cause(watch: Summary) -> str:
    """Why a watch ended: its message, less the name and the state, which the row has."""
    if watch.state is State.CANCELLED or not watch.begun:
        return (watch.detail or "").removeprefix("skipped").removeprefix("cancelled").removeprefix(", ")
    message = (watch.message or "").removeprefix(f"{watch.name}: ")
    # The hints and the advice that follow the cause are for the pane.
    cause = _AFTER_THE_CAUSE.split(watch.detail or message, 1)[0]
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


def _of_group(group: Summary, board: Board, glyphs: Glyphs, room: int) -> Pieces:
    if group.rollback_of is not None:
        return (
            (
                (group.sees.partition(": ")[2] if group.active else group.detail or "").removeprefix(
                    "ROLLBACK FAILED: "
                ),
                "",
            ),
        )
    if (group.undoing or group.went_badly) and not _is_plain_fleet(group, board) and (cause := _failure(group, board)):
        return cause
    if group.wraps and (inner := _current_step(group, board)):
        return _doings(inner, board, glyphs, room) if not inner.stalled else news_of(inner, board, glyphs, room)
    return (_of_steps if group.kind == "steps" else _of_fleet)(group, board, glyphs, room)


def _is_plain_fleet(group: Summary, board: Board) -> bool:
    """Its members run side by side, and are single watches."""
    if group.policy is None or group.policy.in_order or group.policy.wraps or group.policy.unwinds:
        return False
    return not any(member.is_group for member in board.members(group.id))


def _current_step(group: Summary, board: Board) -> Summary | None:
    steps = board.steps(group)
    if group.wraps:
        return steps[-1] if steps else None
    return steps[group.schedule.current] if group.kind == "steps" and group.schedule.current < len(steps) else None


def _failure(group: Summary, board: Board) -> Pieces:
    """As in `fleet › web05 › deploy: exited 7`. Empty if no member went badly."""
    names, watch = [], group
    while watch.is_group:
        steps = [step for step in board.steps(watch) if step.went_badly]
        if not (bad := steps or [member for member in board.members(watch.id) if member.went_badly]):
            break
        if not (watch.wraps and bad[0] is _current_step(watch, board)):
            names.append(bad[0].name + f" +{len(bad) - 1:,}" * (len(bad) > 1))
        watch = bad[0]
    if watch is group:
        return ()
    ending = "" if watch.state is State.FAILED or not names else f" {watch.status.replace('_', ' ')}"
    path = f"{PATH_SEPARATOR.join(names)}{ending}: " if names else ""
    return ((path, "bold"), (_cause(watch), ""))


def _of_steps(group: Summary, board: Board, glyphs: Glyphs, room: int) -> Pieces:
    step = _current_step(group, board)
    if group.state is State.DONE or step is None or (not step.active and group.active):
        left_out = sum(step.counts.skipped for step in board.steps(group) if step.is_group and not step.skipped)
        members = f", {counted(left_out, 'member')} skipped" if left_out else ""
        is_waiting = group.phase is Phase.RUNNING and step is not None
        return ((group.sees, ""),) if is_waiting else (*held_so_far(group, board), (members, ""))
    name = "" if step.phase is Phase.ASKING and step.name == step.target else step.name
    heads = [f"step {step.position + 1} of {group.total}" + f": {name}" * bool(name), name]
    between = f" {glyphs.separator} "
    if step.status == "paused":
        rest: Pieces = (("paused", tones.WARNING),)
    else:
        rest = news_of(step, board, glyphs, room - cell_len(heads[1] + between))
    # The count of a fleet gives way to the whole of a name and its cause.
    is_cut = cell_len(heads[1] + between) + _length(rest) > room or any("…" in text for text, _ in rest)
    if step.status == "active" and step.policy and not (step.policy.is_paced or step.wraps) and is_cut:
        rest = _who(step, board, glyphs, room - cell_len(heads[1] + between)) or rest
    # The long form gives way to a cause, but not to a line of output, which would make it come and go.
    has_cause = step.is_group or step.error or not step.active or step.phase is Phase.ASKING
    needed = cell_len(heads[0] + between) + (_length(rest) if has_cause else _SHORTEST_NAME)
    head = heads[0] if needed <= room else heads[1]
    return ((head + between * bool(head), ""), *rest) if _length(rest) else ((head, ""),)


def _of_fleet(group: Summary, board: Board, glyphs: Glyphs, room: int) -> Pieces:
    count = _count(group)
    if group.policy and group.policy.waves and (step := board.derived(_step_between_waves, group)):
        return (count, (f" held {glyphs.separator} ", ""), *news_of(step, board, glyphs, room))
    if names := board.derived(_in_flight, group):
        return (count, (f" held {glyphs.separator} in flight: {listed(names, _MOST_NAMED)}", ""))
    who = _who(group, board, glyphs, room - len(count[0]) - 1)
    return (count, (" ", ""), *who) if who else (count, (" held" + _skipped(group), ""))


def _step_between_waves(group: Summary, board: Board) -> Summary | None:
    return next((each for each in board.steps(group) if each.phase in BUSY and each.role is Role.BETWEEN), None)


def _in_flight(group: Summary, board: Board) -> list[str]:
    """The members whose turn it is, unless there is worse news of any member."""

    def is_well(watch: Summary) -> bool:
        step = _current_step(watch, board) if watch.is_group else None
        return watch.status == "active" and not (watch.error or watch.stalled) and (step is None or is_well(step))

    if not (group.policy and group.policy.is_paced) or group.counts.not_held:
        return []
    under_way = [member for member in board.steps(group) if member.phase in BUSY]
    return [member.name for member in under_way] if all(map(is_well, under_way)) else []


def _who(group: Summary, board: Board, glyphs: Glyphs, room: int) -> Pieces:
    """The members that didn't hold, then those that are still waited for."""
    failed, waiting, names = board.derived(_in_the_way, group, glyphs)
    between = f" {glyphs.separator} "
    pieces: list[tuple[str, str]] = []
    if waiting:
        pieces = [(waiting.worded(names, room // 2 if failed else room), tones.WARNING if waiting.has_error else "")]
    if failed:
        pieces = [(between, ""), *pieces] if pieces else []
        text = failed.worded(names, room - _length(tuple(pieces)), cause_may_go=bool(waiting))
        pieces.insert(0, (text, tones.BAD))
    return tuple(pieces)


def _in_the_way(group: Summary, board: Board, glyphs: Glyphs) -> tuple["_Alike | None", "_Alike | None", list[str]]:
    """Those that didn't hold, those that are waited for, and the names of all."""
    members = board.steps(group)
    ended = [member for member in members if not member.active] if group.counts.not_held else []
    bad = [member for member in ended if member.went_badly]
    # One that was cancelled because its group had ended is not to blame.
    bad = bad or [member for member in ended if member.status == "cancelled" and member.detail == "cancelled"]
    if group.policy and group.policy.is_paced:
        late = [member for member in members if member.phase in BUSY]
    else:
        late = [member for member in members if member.active]
    failed, waiting = (_Alike.among(chosen, board, glyphs) if chosen else None for chosen in (bad, late))
    return failed, waiting, [member.name for member in members]


class _Alike(NamedTuple):
    """Of some members, those that stand as the first does, and for the same cause."""

    names: list[str]
    # Their state, unless it is `active`.
    ending: str
    cause: str
    # How many stand otherwise.
    others: int
    has_error: bool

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
            ending="" if first.status in ("active", "unwinding") else first.status.replace("_", " "),
            cause=own if all(text == own for _, text in alike) else general,
            others=len(members) - len(alike),
            has_error=bool(first.error),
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
    """A fraction is always a count, and never a position."""
    return f"{group.counts.held}/{group.total - group.counts.skipped}", "bold"


def _skipped(group: Summary) -> str:
    return f", {group.counts.skipped} skipped" if group.counts.skipped else ""


def _length(pieces: Pieces) -> int:
    return sum(cell_len(text) for text, _ in pieces)
