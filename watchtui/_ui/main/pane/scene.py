"""What the pane's parts are drawn from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from watchtui._core.verdicts.groups.wording import Located
from watchtui._core.watch import Watch
from watchtui._store.summaries import Summary
from watchtui._ui.details.tails import TailLine
from watchtui._ui.focus import failures, located_focus, path_to, unwinding_now
from watchtui._ui.glyphs import Glyphs
from watchtui._ui.keymap import Keymap
from watchtui._ui.main.pane.causes import Census


@dataclass(frozen=True, slots=True, eq=False)
class Subject:
    """The selected watch, with what had to be read or worked out besides."""

    watch: Watch
    # It and all below it that have anything to say, which those that are queued have not.
    everyone: Sequence[Located]
    failures: Sequence[Located]
    unwinding: Sequence[Located]
    focus: Located
    # These two are of the watch in focus.
    tail: Sequence[TailLine] = ()
    has_own_condition: bool = True
    # The newest retry or rollback that goes on from it.
    later_run: Summary | None = None
    # By a fleet's id. It is filled in as they are drawn.
    censuses: dict[int | None, Census] = field(default_factory=dict)

    @classmethod
    def of(cls, watch: Watch) -> "Subject":
        return cls(
            watch,
            list(_with_news(Located((), watch))),
            failures(watch),
            list(unwinding_now(watch)),
            located_focus(watch),
        )


def _with_news(found: Located) -> Iterator[Located]:
    yield found
    for member in found.watch.members:
        if member.begun or member.ran_before or member.notes or member.explanation.warnings:
            yield from _with_news(Located(path_to(member, found.watch, found.path), member))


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
