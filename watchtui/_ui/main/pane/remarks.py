"""What is said of any watch, group or not: a pause or a wait, its verdict, hints, notes and its times."""

import math
import re
from collections.abc import Iterator

from textual.content import Content

from watchtui._core.membership import Role
from watchtui._core.phases import Phase
from watchtui._core.reports.forecast import seconds_left
from watchtui._core.reports.history import local_time
from watchtui._core.text.durations import spell_duration
from watchtui._core.text.plurals import counted
from watchtui._core.verdicts.messages import headline, message_with_caveats
from watchtui._core.watch import Watch
from watchtui._ui import tones
from watchtui._ui.main.pane.blocks import Block, Rank, first_lines, wrapped
from watchtui._ui.main.pane.scene import Scene
from watchtui._ui.phrases import clock, roughly
from watchtui._ui.text import safe

_MOST_NOTES = 20
# The end of a message, which the pane says in lines of its own and with keys in place of commands.
_AFTERMATH = re.compile(r"; (?:rolled back$|not undone: |not cleaned up: |the job (?:of .* )?is left running, and `).*")


def hold_up(watch: Watch, scene: Scene) -> Iterator[Block]:
    """Why nothing is being polled."""
    if watch.active and watch.paused_at is not None:
        until = watch.resume_at and f" until {clock(watch.resume_at, scene.now)}"
        more = watch.resume_at and f" ({roughly(watch.resume_at - scene.now)} more)"
        key = scene.keymap.first("resume")
        words = scene.joined(f"paused{until or ''}{more or ''}", key and f"{key} resumes it")
        yield first_lines([safe(words, f"bold {tones.WARNING}")], Rank.NEWS)
    if watch.active and not watch.begun:
        if watch.after is not None:
            words = watch.sees or f"waiting for watch {watch.after}"
        elif watch.due_at:
            words = f"starts at {clock(watch.due_at, scene.now)}, in {roughly(watch.due_at - scene.now)}"
        elif watch.role.unwinds:
            words = "it runs only if its step has to be undone" if watch.role is Role.UNDO else "it runs at the end"
        else:
            words = "waiting for its turn in its group" if watch.parent else "not begun"
        yield wrapped(safe(words, "bold"), scene.width, Rank.NEWS, Rank.USEFUL)


def verdict(watch: Watch, scene: Scene) -> Iterator[Block]:
    if not watch.active:
        message = _AFTERMATH.sub("", (watch.message or "").removeprefix(f"{watch.name}: "))
        message = safe(message).truncate(scene.width * 3, ellipsis=True).plain
        text = Content(message_with_caveats(message, already=watch.already, late=watch.late))
        if watch.members and watch.begun:  # its members' causes are shown one by one
            yield wrapped(text, scene.width, Rank.IMPORTANT, Rank.OPTIONAL)
        else:
            yield wrapped(text, scene.width, Rank.NEWS, Rank.IMPORTANT, *[Rank.USEFUL] * 3)


def own_message(watch: Watch, scene: Scene) -> Iterator[Block]:
    """A verdict's message if the user has worded it. The usual one would repeat the cause."""
    if watch.message and f"{watch.name}: {headline(watch)}: " not in watch.message:
        yield from verdict(watch, scene)


def hints(scene: Scene) -> Iterator[Block]:
    """Why it may not be true yet: its own hints and its members', each text once."""
    watches = (each.watch for each in scene.subject.everyone if each.watch.active)
    texts = dict.fromkeys(text for each in watches for text in each.explanation.warnings)
    for index, text in enumerate(list(texts)[:5]):
        line = Content.styled("hint: ", f"bold {tones.BUSY}") + safe(text)
        first = Rank.OPTIONAL if index else Rank.USEFUL if scene.subject.watch.members else Rank.IMPORTANT
        yield wrapped(line, scene.width, first, Rank.OPTIONAL, Rank.OPTIONAL)


def notes(scene: Scene) -> Iterator[Block]:
    """Its own and its members', the latest first."""
    found = [(at, text, each) for each in scene.subject.everyone for at, text in each.watch.notes]
    for index, (at, text, owner) in enumerate(sorted(found, key=lambda note: note[0])[: -_MOST_NOTES - 1 : -1]):
        if text == owner.watch.detail:  # who has answered a question is its verdict too
            continue
        about = f" on {owner.name}" if owner.path else ""
        line = safe(f"note{about}, {clock(at, scene.now)}: ", tones.QUIET) + safe(text, "italic")
        yield wrapped(line, scene.width, Rank.OPTIONAL if index else Rank.IMPORTANT, Rank.OPTIONAL, Rank.OPTIONAL)


def times(watch: Watch, scene: Scene) -> Block:
    words = _ending(watch, scene) if not watch.active else _bounds(watch, scene)
    return first_lines([safe(words, tones.QUIET)] if words else [], Rank.USEFUL)


def _bounds(watch: Watch, scene: Scene) -> str:
    now, told = watch.paused_at or scene.now, watch.memory.not_before
    if not watch.begun:
        return f"it has {spell_duration(watch.timeout)} once it begins" if watch.timeout else ""
    left = math.inf if watch.phase is Phase.UNWINDING else seconds_left(watch, now)
    polled = not (watch.members or watch.is_job or watch.kind in ("approve", "sleep"))
    return scene.joined(
        None if polled else f"running for {roughly(now - watch.started_at)}",
        f"{roughly(left)} left" if math.isfinite(left) else None,
        f"told to wait {roughly(told - now)}" if told and told > now else None,
        f"poll {watch.polls} of {watch.max_polls}" if watch.max_polls else None,
        f"every {spell_duration(watch.every)}" if polled else None,
    )


def _ending(watch: Watch, scene: Scene) -> str:
    ended = watch.ended_at or watch.created_at
    return scene.joined(
        f"ended {local_time(ended, '%a %d %b %H:%M:%S')}",
        "never begun" if not watch.begun else f"after {spell_duration(ended - watch.started_at)}",
        None if not watch.begun or watch.is_job or watch.members else counted(watch.polls, "poll"),
        watch.reason,
    )
