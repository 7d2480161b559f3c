"""A definition: everything that was asked of a watch, checked and with its defaults filled in."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from watchtui._core.conditions import Condition
from watchtui._core.specs import Spec
from watchtui._core.supplement import Supplement
from watchtui._core.templates import tokens

# A condition that names one of these is about whether the target can be read, so an unreadable poll is no error.
_WAITED_OUT = {"reachable", "http.status", "command.exit_code", "file.exists", "log.exists"}


class Stage(NamedTuple):
    until: Condition
    stable_for: float = 0
    name: str | None = None


class Case(NamedTuple):
    """A template, and the condition under which it is used."""

    text: str
    when: Condition | None = None


# The first case that applies is used.
Wording = tuple[Case, ...]


@dataclass(frozen=True)
class Definition:
    # The mapping that this was read from, as JSON data. With the supplement, it reads back as the same definition.
    keys: Mapping[str, Any]
    supplement: Supplement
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
    message: Wording
    fail_message: Wording
    # None hides the chip.
    progress: Wording | None
    notify: tuple[str, ...] | None
    # {"run": [...]} or {"tool": ..., "args": {...}}
    on_done: Mapping[str, Any] | None
    on_fail: Mapping[str, Any] | None
    origin: str | None
    encoding: str | None

    @property
    def facts(self) -> str | None:
        """The prefix of this target's facts."""
        return self.supplement.facts if self.kind == "tool" else self.kind

    @cached_property
    def conditions(self) -> tuple[Condition, ...]:
        return (*self._deciding(), *(case.when for case in self._cases() if case.when))

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(name for condition in self.conditions for name in condition.names)

    @cached_property
    def waits_out_errors(self) -> bool:
        return any(stage.until.names & _WAITED_OUT for stage in self.stages)

    @cached_property
    def needs_content(self) -> bool:
        templates = [[case.text for case in self._cases()], self.on_done, self.on_fail]
        return (
            bool(self.capture)
            or any(condition.needs_content for condition in self.conditions)
            or any(token.partition(".")[0] == "poll" for token in tokens(templates))
        )

    @cached_property
    def costly(self) -> bool:
        """Whether judging even a small reading could take long."""
        return bool(self.capture) or any(condition.costly for condition in self.conditions)

    @cached_property
    def patterns(self) -> tuple[str, ...] | None:
        """Regexes of which a log line must match one to matter, or None if any line can."""
        if any(stage.stable_for for stage in self.stages) or any(each.remembers for each in self.conditions):
            return None
        found = list(self.capture.values())
        for condition in self._deciding():
            if condition.patterns is None:
                return None
            found += condition.patterns
        return tuple(found)

    def _deciding(self) -> Iterator[Condition]:
        yield from (stage.until for stage in self.stages)
        yield from (condition for condition in (self.fail_when, self.preset_fail_when) if condition)

    def _cases(self) -> Wording:
        return (*self.message, *self.fail_message, *(self.progress or ()))
