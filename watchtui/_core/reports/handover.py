"""The report for the next shift: what ended, what is still going and the notes, with the bad news first."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from watchtui._core.phases import GIVEN_UP, Phase
from watchtui._core.reports.history import local_time, time_left
from watchtui._core.reports.standing import latest, state_word
from watchtui._core.text.durations import spell_duration
from watchtui._core.text.markdown import as_text
from watchtui._core.text.plurals import counted
from watchtui._core.text.printable import cut, one_line
from watchtui._core.verdicts.groups.wording import below
from watchtui._core.verdicts.messages import headline, message_with_caveats
from watchtui._core.watch import State, Watch

_MOST_MEMBERS = 20
_LONGEST_DETAIL = 1000
_WORST_FIRST = (State.FAILED, State.ERRORED, State.TIMED_OUT, State.CANCELLED, State.DONE, State.ACTIVE)
_SECTIONS = _BAD, _GOING, _DONE, _CANCELLED = "Needs attention", "Still going", "Done", "Cancelled"
_COUNTED = {_BAD: "need attention", _GOING: "still going", _DONE: "done", _CANCELLED: "cancelled"}


class Handover(NamedTuple):
    """All that a report is made from."""

    watches: Sequence[Watch]
    since: float
    now: float
    # By a watch's id, how its action failed.
    failed_actions: Mapping[int | None, str]
    # What concerns every watch, such as a missing runner.
    warnings: Sequence[str] = ()


def belongs_in_report(watch: Watch, since: float) -> bool:
    """It is active, or it ended or got a note in that time."""
    noted = any(note.at >= since for each in watch.walk() for note in each.notes)
    return watch.active or (watch.ended_at or 0) >= since or noted


def sections(handover: Handover) -> dict[str, list[Watch]]:
    """The watches under their headings, in the report's order."""
    found: dict[str, list[Watch]] = {title: [] for title in _SECTIONS}
    for watch in sorted(handover.watches, key=lambda each: (_WORST_FIRST.index(each.state), each.ended_at or 0)):
        found[_section_of(watch, handover)].append(watch)
    return {title: watches for title, watches in found.items() if watches}


def report_text(handover: Handover, *, markdown: bool = False) -> str:
    text, found = as_text if markdown else one_line, sections(handover)
    period = f"{local_time(handover.since, '%Y-%m-%d %H:%M')} to {local_time(handover.now, '%Y-%m-%d %H:%M %z')}"
    counts = ", ".join(_count(title, len(watches)) for title, watches in found.items())
    blocks = [
        f"{'# ' * markdown}Watches from {period}",
        counts or "Nothing has ended, and nothing is being watched.",
        *map(text, handover.warnings),
    ]
    for title, watches in found.items():
        lines = [f"## {title}\n" if markdown else f"{title}:"]
        for watch in watches:
            name, standing = text(f"watch {watch.id}: {watch.name}"), text(_standing(watch, handover))
            lines.append(f"- **{name.strip()}**: {standing}" if markdown else f"  {name}: {standing}")
            lines += [f"{'  - ' if markdown else '    '}{text(fact)}" for fact in _facts(watch, handover)]
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)


def _count(title: str, number: int) -> str:
    return f"{number} {'needs attention' if title == _BAD and number == 1 else _COUNTED[title]}"


def _section_of(watch: Watch, handover: Handover) -> str:
    in_trouble = watch.state is not State.DONE and any(each.went_badly for each in watch.walk())
    if (
        in_trouble
        or watch.counts.questions
        or watch.phase in (Phase.ASKING, *GIVEN_UP)
        or watch.id in handover.failed_actions
    ):
        return _BAD
    return _GOING if watch.active else _DONE if watch.state is State.DONE else _CANCELLED


def _standing(watch: Watch, handover: Handover) -> str:
    if watch.ended_at is not None:
        took = "" if not watch.begun else f", after {spell_duration(watch.ended_at - watch.started_at)}"
        ending = f"{headline(watch)} at {_clock(watch.ended_at, handover)}{took}"
        return message_with_caveats(ending, already=watch.already, late=watch.late)
    if watch.resume_at is not None:
        return f"paused until {_clock(watch.resume_at, handover)}"
    since = (watch.sees or "queued") if not watch.begun else f"going since {_clock(watch.started_at, handover)}"
    return ", ".join(filter(None, [since, time_left(watch, handover.now)]))


def _facts(watch: Watch, handover: Handover) -> Iterator[str]:
    """Each begins with a word of ours, so that outside text never starts a line."""
    if (detail := latest(watch)) and detail != State.CANCELLED:
        yield f"{'now' if watch.active else 'detail'}: {cut(detail, _LONGEST_DETAIL)}"
    if watch.message and not watch.message.endswith(watch.detail or "") and not watch.is_group:
        yield f"message: {cut(watch.message, _LONGEST_DETAIL)}"
    if failure := handover.failed_actions.get(watch.id):
        yield f"action: {failure}"
    members = [(each.name, each.watch) for each in below(watch)]
    odd = [(name, each) for name, each in members if not each.is_group and _is_news(each)]
    for name, member in sorted(odd, key=lambda pair: not pair[1].went_badly)[:_MOST_MEMBERS]:
        state = state_word(member) if member.active else headline(member)
        yield f"watch {member.id}, {name}: {state}: {cut(latest(member) or 'not polled yet', 300)}"
    if len(odd) > _MOST_MEMBERS:
        yield f"and {counted(len(odd) - _MOST_MEMBERS, 'more member')}, listed by: watchtui show {watch.id}"
    notes = [(note, f" on {name}" * bool(name)) for name, each in [("", watch), *members] for note in each.notes]
    for note, place in sorted(notes):
        yield f"note{place}, {_clock(note.at, handover)}: {note.text}"


def _is_news(member: Watch) -> bool:
    """It has gone wrong or is still awaited. The group's detail counts the steps that never began."""
    return member.begun and (member.active or member.went_badly)


def _clock(moment: float, handover: Handover) -> str:
    today = local_time(moment, "%F") == local_time(handover.now, "%F")
    return local_time(moment, "%H:%M" if today else "%Y-%m-%d %H:%M")
