"""What the pane's parts are drawn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from watchtui._core.verdicts.groups.wording import Located, below
from watchtui._core.watch import Watch
from watchtui._store.summaries import Summary
from watchtui._ui.details.tails import TailLine
from watchtui._ui.focus import failures, located_focus
from watchtui._ui.glyphs import Glyphs
from watchtui._ui.keymap import Keymap


@dataclass(frozen=True, slots=True, eq=False)
class Subject:
    """The selected watch, with what had to be read or worked out besides."""

    watch: Watch
    # It and all below it that have anything to say, which those that are queued have not.
    everyone: Sequence[Located]
    failures: Sequence[Located]
    focus: Located
    # These two are of the watch in focus.
    tail: Sequence[TailLine] = ()
    has_own_condition: bool = True
    # The newest retry or rollback that goes on from it.
    later_run: Summary | None = None

    @classmethod
    def of(cls, watch: Watch) -> "Subject":
        everyone = [Located((), watch), *(each for each in below(watch) if _has_news(each.watch))]
        return cls(watch, everyone, failures(watch), located_focus(watch))


def _has_news(watch: Watch) -> bool:
    return watch.begun or watch.ran_before or bool(watch.notes or watch.explanation.warnings)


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
