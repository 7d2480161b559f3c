"""A definition: everything that was asked of a watch, checked and with its defaults filled in."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from watchtui._core.conditions import Condition, Search
from watchtui._core.definitions.add_context import AddContext
from watchtui._core.definitions.options import FAILURE_KEYS, SUCCESS_KEYS
from watchtui._core.immutable import immutable
from watchtui._core.kinds import KINDS, Spec
from watchtui._core.kinds.tool import AWAITS_REMOVAL
from watchtui._core.text.formats import FORMATS, JSON
from watchtui._core.text.pattern_syntax import may_be_plain_text, may_be_regex
from watchtui._core.text.patterns import is_valid
from watchtui._core.text.templates import tokens
from watchtui._core.text.values import digest

# A condition that names one of these is about whether the target can be read, so an unreadable poll is no error.
_WAITED_OUT = {"reachable", "ready", "gone", "http.status", "command.exit_code", "file.exists", "log.exists"}


@immutable(slots=True, repr=False)
class Stage:
    """One of the conditions that must be passed in order. A plain `until` is a single stage."""

    until: Condition
    stable_for: float = 0
    name: str | None = None
    # In a log, how many lines must pass.
    count: int = 1
    # It was given as `match` or `contains`, so a line without the text says nothing against it.
    is_search: bool = False


class Case(NamedTuple):
    """A template, and the condition under which it is used."""

    text: str
    when: Condition | None = None


# The first case that applies is used.
TemplateCases = tuple[Case, ...]


@immutable(repr=False)
class Definition:
    """A watch's target, conditions, bound, messages and actions. `parse.define` makes it."""

    # The mapping that this was read from, as JSON data. With `add_context`, it reads back the same.
    keys: Mapping[str, Any]
    add_context: AddContext
    name: str
    kind: str
    target: Spec
    stages: tuple[Stage, ...]
    fail_when: Condition | None
    # A preset's `fail_when` under the watch's own `until`. It counts only on a poll where that isn't true.
    preset_fail_when: Condition | None
    every: float
    timeout: float | None
    max_polls: int | None
    poll_timeout: float
    capture: Mapping[str, str]
    # None is the default tolerance, and infinity is "off".
    max_errors: float | None
    max_cycles: int | None
    message: TemplateCases
    fail_message: TemplateCases
    # None hides the chip.
    progress: TemplateCases | None
    notify: tuple[str, ...] | None
    # {"run": [...]} or {"tool": ..., "args": {...}}
    on_done: Mapping[str, Any] | None
    on_fail: Mapping[str, Any] | None
    origin: str | None
    encoding: str | None
    # The id of the watch that must hold before this one begins.
    after: int | None
    parse: str = JSON
    # End the job at any bad verdict, and a server when its outermost group ends.
    kill: bool = False
    # The seconds of quiet after which the watch's channels are told. None is "off".
    stall_after: float | None = None
    # `Watch.last` is not cut to size, since the watch is not stored and a program will read it.
    keeps_whole_reading: bool = False

    @property
    def facts(self) -> str | None:
        """The prefix of this target's facts."""
        if self.kind == "tool":
            return self.add_context.facts
        return KINDS[self.kind].prefix if self.kind in KINDS else self.kind

    @cached_property
    def conditions(self) -> tuple[Condition, ...]:
        return (*self._deciding(), *(case.when for case in self._cases() if case.when))

    @cached_property
    def names(self) -> frozenset[str]:
        """What its conditions mention other than fields. A reader may leave out what is not among them."""
        names = frozenset(name for condition in self.conditions for name in condition.names)
        if self.kind == "file" and (self.stall_after or "quiet" in names):
            names |= {"file.quiet"}
        return names | {"text"} if self.capture else names

    @cached_property
    def tracks_quiet(self) -> bool:
        return self.stall_after is not None or "quiet" in self.names

    @property
    def by_line(self) -> bool:
        return KINDS[self.kind].by_line

    @cached_property
    def typed_conditions(self) -> tuple[tuple[str, Condition], ...]:
        """The conditions that the user wrote, as against a preset's or the default, each with its key."""
        success = [(key, stage.until) for key in SUCCESS_KEYS if key in self.keys for stage in self.stages]
        return (*success, *((key, self.fail_when) for key in FAILURE_KEYS if key in self.keys and self.fail_when))

    @cached_property
    def typed_failure(self) -> tuple[str, Condition] | None:
        return next((typed for typed in self.typed_conditions if typed[0] in FAILURE_KEYS), None)

    @cached_property
    def typed_searches(self) -> tuple[tuple[str, Search], ...]:
        captures = [
            ("capture", Search(each, is_regex=True)) for each in self.capture.values() if "capture" in self.keys
        ]
        return (*((key, each) for key, condition in self.typed_conditions for each in condition.searches), *captures)

    @property
    def typed_max_errors(self) -> bool:
        """Whether the user gave `max_errors`. One that an `async` block or `start_watch` object implies is not theirs.

        Those two are recognised by `withheld`, which nothing else sets.
        """
        return "max_errors" in self.keys and not self.add_context.withheld

    @property
    def needs_baseline(self) -> bool:
        """A condition uses changed(), so the first poll must come before the job starts."""
        return any(condition.needs_baseline for condition in self._deciding())

    @property
    def needs_first_look(self) -> bool:
        """It must be polled once while it is added, before the command that adds it returns."""
        context = self.add_context
        awaits_removal = bool(context.fixed.get(AWAITS_REMOVAL)) and (context.stored or context.after_job)
        return self.needs_baseline or self.must_see_target or awaits_removal

    @cached_property
    def must_see_target(self) -> bool:
        """It reports a removal, which needs the target to have been there. Processes are found when they are added."""
        context = self.add_context
        if not context.stored or context.after_job or context.after_watch or self.facts in ("process", "exec"):
            return False
        return bool(self.stages) and self.stages[-1].until.asks_for("gone", True)

    @cached_property
    def awaits_unreachable(self) -> bool:
        return any(stage.until.asks_for("reachable", False) for stage in self.stages)

    @property
    def looks_back(self) -> bool:
        """It compares with how things stood before it began, so as a later step it needs a baseline taken early."""
        return self.needs_first_look or self.kind in ("file", "log", "stream")

    @property
    def needs_two_polls(self) -> bool:
        """The target is a file in a format where the first half would parse too."""
        return self.kind == "file" and FORMATS[self.parse].half_parses

    @cached_property
    def decides_on_content(self) -> bool:
        return any(condition.needs_content for condition in self._deciding())

    @cached_property
    def waits_out_errors(self) -> bool:
        return any(stage.until.names & _WAITED_OUT for stage in self.stages)

    @cached_property
    def needs_content(self) -> bool:
        templates = [[case.text for case in self._cases()], self.on_done, self.on_fail]
        # With no value to watch, quiet() is about the whole text. A file's writes are seen without reading it.
        settles = "quiet" in self.names and all(stage.until.reads_only_clocks for stage in self.stages)
        return (
            bool(self.capture or self.add_context.kept_fields)
            or (settles and self.kind != "file" and not self.by_line)
            or any(condition.needs_content for condition in self.conditions)
            or any(token.partition(".")[0] == "poll" for token in tokens(templates))
        )

    @cached_property
    def remembers(self) -> bool:
        return any(each.remembers for each in self.conditions)

    @cached_property
    def timeless_rules(self) -> str | None:
        """A digest of what a reading is judged and shown by, or None if time always has a part in that."""
        progress = [case.text for case in self.progress or ()]
        counts_time = self.tracks_quiet or not {"elapsed", "poll_count", "max_polls"}.isdisjoint(tokens(progress))
        if counts_time or self.by_line or self.needs_two_polls:
            return None
        sources = [condition.source for condition in self.conditions]
        stages = [[stage.name, str(stage.stable_for)] for stage in self.stages]
        settings = [self.name, dict(self.capture), self.parse, self.encoding, self.max_cycles, sorted(self.keys)]
        return digest([sources, stages, progress, settings])

    @cached_property
    def costly(self) -> bool:
        """Whether judging even a small reading could take long."""
        return self.parse != JSON or bool(self.capture) or any(condition.costly for condition in self.conditions)

    @cached_property
    def patterns(self) -> tuple[str, ...] | None:
        """Regexes of which a log line must match one to matter, or None if any line can."""
        restarted_by_any_line = any(stage.stable_for and not stage.is_search for stage in self.stages)
        if restarted_by_any_line or any(each.remembers for each in self.conditions):
            return None
        found = list(self.capture.values())
        for condition in self._deciding():
            if (patterns := condition.line_patterns(json=self.parse == JSON)) is None:
                return None
            found += patterns
        # Also the lines which would show that plain text was given as a regex, or the other way round.
        for _, search in self.typed_searches:
            if search.is_regex and may_be_plain_text(search.sought):
                found.append(re.escape(search.sought))
            elif not search.is_regex and may_be_regex(search.sought) and is_valid(search.sought):
                found.append(search.sought)
        return tuple(found)

    def _deciding(self) -> Iterator[Condition]:
        yield from (stage.until for stage in self.stages)
        yield from (condition for condition in (self.fail_when, self.preset_fail_when) if condition)

    def _cases(self) -> TemplateCases:
        return (*self.message, *self.fail_message, *(self.progress or ()))
