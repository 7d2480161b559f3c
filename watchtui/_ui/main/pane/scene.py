"""What the pane's parts are drawn from."""

from collections.abc import Sequence
from typing import NamedTuple

from watchtui._core.watch import Watch
from watchtui._ui.details.tails import TailLine
from watchtui._ui.glyphs import Glyphs
from watchtui._ui.keymap import Keymap


class Subject(NamedTuple):
    """The selected watch, with what had to be read besides."""

    watch: Watch
    # These two are of `in_focus(watch)`.
    tail: Sequence[TailLine] = ()
    has_own_condition: bool = True


class Scene(NamedTuple):
    """A subject at one moment, and how it is to be drawn."""

    subject: Subject
    now: float
    width: int
    glyphs: Glyphs
    keymap: Keymap
    # The user has asked for every clause.
    all_clauses: bool

    def joined(self, *parts: str | None) -> str:
        return f" {self.glyphs.separator} ".join(filter(None, parts))


def current_step(watch: Watch) -> Watch | None:
    """Of steps that have begun: the one that is running, or the one that they ended with."""
    if watch.kind != "steps" or not watch.begun or not (watch.is_group and watch.members):
        return None
    return watch.members[watch.schedule.current]


def in_focus(watch: Watch) -> Watch:
    """The watch whose doings the pane shows: the current step, however deep, or else the watch itself."""
    step = current_step(watch)
    return in_focus(step) if step else watch
