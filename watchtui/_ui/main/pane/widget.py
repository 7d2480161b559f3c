"""The pane's widget: it reads the selected watch, keeps it fresh, and redraws the lines that change."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from textual.cache import LRUCache

from watchtui._core.errors import WatchtuiError
from watchtui._core.watch import Watch
from watchtui._store.summaries import Summary
from watchtui._store.tree_reader import TreeReader
from watchtui._ui.details.tails import TailLine, TailReader
from watchtui._ui.lines import Lines
from watchtui._ui.main.pane.layout import pane_lines
from watchtui._ui.main.pane.scene import Scene, Subject
from watchtui._ui.services import Services

# A job's output grows without any change to the selected row.
_REREAD_SECONDS = 1
_MOST_TAIL_LINES = 100
_GROUPS_KEPT = 4
# A group may be large, so it is read only once the frame with the cursor on it has gone out.
_CURSOR_FIRST_SECONDS = 0.03


class Pane(Lines):
    """Shows what the selected watch is doing, in whatever room the screen gives it."""

    def __init__(self, services: Services) -> None:
        super().__init__(id="why")
        self._services = services
        self._selected: Summary | None = None
        self._subject: Subject | None = None
        self._all_clauses = False
        self._tails = TailReader(services.database, _MOST_TAIL_LINES)
        self._reading_due = asyncio.Event()
        # What the lines were last made from: the subject, the second, the size and the choice of clauses.
        self._drawn: tuple[Subject | None, object] = (None, None)

    @property
    def watch_shown(self) -> Watch | None:
        return self._subject.watch if self._subject else None

    def follow(self, selected: Summary | None) -> None:
        """The last watch stays on show until the next has been read, so that moving the cursor doesn't flicker."""
        if selected is not self._selected:
            self._selected = selected
            self._reading_due.set()
        if selected is None:
            self._subject = None
        self.draw()

    def toggle_clauses(self) -> str | None:
        """Returns why it doesn't apply, if it doesn't."""
        if not self._all_clauses:
            if self._subject is None:
                return "No watch is selected."
            if (focus := self._subject.focus.watch).members:
                return "A group has no clauses of its own; select one of its members."
            if not focus.explanation.clauses:
                return "It has not been polled, so its clauses have no results."
        self._all_clauses = not self._all_clauses
        self.draw()
        return None

    def on_mount(self) -> None:
        self.run_worker(self._keep_reading())
        self.set_interval(_REREAD_SECONDS, self._reread_if_live)

    def on_resize(self) -> None:
        self.draw()

    def _reread_if_live(self) -> None:
        watch = self.watch_shown
        if self._selected is None or not self.screen.is_active:
            return
        last_attempt_failed = watch is None or watch.id != self._selected.id
        if last_attempt_failed or self._tails.may_grow:
            self._reading_due.set()

    async def _keep_reading(self) -> None:
        # The last few groups stay read, so that the cursor can cross a large one and come back at no cost.
        recent: LRUCache[int, tuple[TreeReader, Subject]] = LRUCache(_GROUPS_KEPT)
        tree, before = TreeReader(self._services.database, 0), None
        while await self._reading_due.wait():
            self._reading_due.clear()
            if self._selected is None:
                continue
            if tree.watch_id != (watch_id := self._selected.id):
                if self._subject and self._selected.is_group:
                    await asyncio.sleep(_CURSOR_FIRST_SECONDS)
                    if self._reading_due.is_set():
                        continue
                tree, before = recent.get(watch_id) or (TreeReader(self._services.database, watch_id), None)
            with suppress(WatchtuiError):  # deleted meanwhile, or trouble that the header reports
                watch = await tree.read(before.focus.watch.id if before else None)
                before = subject = before if before and before.watch is watch else Subject.of(watch)
                if watch.members:
                    recent.discard(watch_id)  # the cache never replaces a value
                    recent[watch_id] = tree, subject
                tail = await self._tails.read(subject.focus.watch)
                shown = self._subject
                if self._selected is not None and not (shown and shown.watch is watch and _same_tail(shown.tail, tail)):
                    self._subject = replace(subject, tail=tail, has_own_condition=self._tails.has_own_condition)
                    self.draw()

    def _scene(self, subject: Subject, width: int) -> Scene:
        services = self._services
        return Scene(subject, services.now(), width, services.glyphs, services.keymap, self._all_clauses)

    def _later_run(self, watch: Watch) -> Summary | None:
        board = self._services.feed.board
        listed = board.outermost.get(watch.id or 0)
        return newest if listed and (newest := board.newest_run(listed)) is not listed else None

    def draw(self) -> None:
        if self._subject and (later := self._later_run(self._subject.watch)) is not self._subject.later_run:
            self._subject = replace(self._subject, later_run=later)
        subject, (width, height) = self._subject, self.size
        circumstances = (int(self._services.now()), width, height, self._all_clauses)
        if subject is self._drawn[0] and circumstances == self._drawn[1]:
            return
        self._drawn = subject, circumstances
        self.replace_lines(pane_lines(self._scene(subject, width), height) if subject and width else [])


def _same_tail(one: Sequence[TailLine], other: Sequence[TailLine]) -> bool:
    return [(line.text.plain, line.wanted) for line in one] == [(line.text.plain, line.wanted) for line in other]
