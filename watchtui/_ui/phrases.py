"""Wording that several parts of the dashboard share."""

import re
import time
from collections import Counter
from collections.abc import Iterable, Sequence

from watchtui._core.kinds import KINDS, Kind
from watchtui._core.text.durations import spell_duration
from watchtui._core.text.printable import cut
from watchtui._core.verdicts.groups.wording import PATH_SEPARATOR
from watchtui._core.verdicts.messages import message_with_caveats
from watchtui._core.watch import State
from watchtui._store.summaries import Summary

_WORD = re.compile(r"[\w.-]*\w")
_COMMON_KINDS = ("http", "tcp", "exec", "log", "file", "command", "process")


def roughly(seconds: float) -> str:
    """At most five characters. Seconds show only in the last minute: a screen that ticks costs bytes."""
    if seconds < 60:
        return f"{max(int(seconds), 0)}s"
    step = 60 if seconds < 10 * 3600 else 3600 if seconds < 10 * 86400 else 86400
    return spell_duration(seconds // step * step)


def tally(states: Iterable[State]) -> str:
    """As in `2 done, 1 failed`."""
    counts = Counter(states)
    return ", ".join(f"{counts[state]:,} {state.replace('_', ' ')}" for state in State if counts[state])


def verdict_of(watch: Summary) -> str:
    """Its message. One from a template may not say which watch it is about, so the name is then put first."""
    message = message_with_caveats(watch.message, already=watch.already, late=watch.late)
    return message if watch.name in message else f"{watch.name}: {message}"


def without_name(cause: str, name: str, target: str) -> str:
    """With `*` for a member's name and target. An error often names its host, which makes one cause look like many."""
    cause = cause.replace(target, "*") if target else cause
    return _WORD.sub(lambda word: "*" if word[0] == name else word[0], cause) if name in cause else cause


def polls_of(watch: Summary) -> str:
    return f"{watch.polls}/{watch.max_polls}" if watch.max_polls else str(watch.polls)


def listed(names: Sequence[str], at_most: int = 4) -> str:
    more = f" and {len(names) - at_most:,} more" if len(names) > at_most else ""
    return ", ".join(cut(name, 40) for name in names[:at_most]) + more


def paths_in_words(paths: Iterable[Sequence[str]], at_most: int) -> str:
    """Neighbours that differ only in a host are written as one: `fleet › web02, web01 › deploy; migrate`."""
    merged: list[list[list[str]]] = []
    for path in paths:
        columns = merged[-1] if merged and len(merged[-1]) == len(path) > 1 else []
        differing = [at for at, names in enumerate(columns) if names != [path[at]]]
        if len(differing) == 1:
            columns[differing[0]].append(path[differing[0]])
        else:
            merged.append([[name] for name in path])
    parts = [PATH_SEPARATOR.join(listed(names) for names in columns) for columns in merged]
    return "; ".join(parts[:at_most]) + f"; and {len(parts) - at_most:,} more" * (len(parts) > at_most)


def clock(moment: float, now: float) -> str:
    """With the day, unless that is today."""
    today = time.localtime(moment)[:3] == time.localtime(now)[:3]
    return time.strftime("%H:%M" if today else "%a %d %b %H:%M", time.localtime(moment))


def common_first() -> list[Kind]:
    """Every kind of target, with those that most people come for first."""
    return [KINDS[name] for name in dict.fromkeys([*_COMMON_KINDS, *KINDS])]


def kind_nouns(longest: int, *, articles: bool = True) -> str:
    """What can be watched, as in "a URL, a port or a file". The kinds that don't fit in `longest` are counted."""
    nouns = [kind.noun if articles else kind.noun.removeprefix("a ").removeprefix("an ") for kind in common_first()]
    phrase = f"{', '.join(nouns[:-1])} or {nouns[-1]}"
    for named in range(len(nouns) - 2, 0, -1):
        if len(phrase) > longest:
            phrase = f"{', '.join(nouns[:named])} or {len(nouns) - named} other kinds"
    return phrase
