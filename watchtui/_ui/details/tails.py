"""The last lines of a job, a stream, a log or a failed command, with what the conditions look for marked."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from textual.content import Content

from watchtui._control.jobs import live_tail, running_jobs
from watchtui._core.definitions.options import SUCCESS_KEYS
from watchtui._core.definitions.parse import define
from watchtui._core.definitions.stored import StoredDefinition
from watchtui._core.errors import Refusal
from watchtui._core.kinds import KINDS
from watchtui._core.text.patterns import Overrun, search
from watchtui._core.text.printable import cut
from watchtui._core.verdicts.groups.telling import with_secrets_masked
from watchtui._core.watch import Watch
from watchtui._store import queries
from watchtui._store.database import Database
from watchtui._system.threads import in_thread
from watchtui._ui import tones
from watchtui._ui.glyphs import Glyphs
from watchtui._ui.text import safe

_LONGEST_LINE = 1000
# A regex that takes longer than this on one line marks no further lines.
_SEARCH_SECONDS = 0.1


class TailLine(NamedTuple):
    """One line, with its matches marked."""

    text: Content
    # True if it has what the watch waits for, and False if it has what a failure rule looks for.
    wanted: bool | None = None

    def mark(self, glyphs: Glyphs, otherwise: str = " ") -> Content:
        if self.wanted is None:
            return Content.styled(otherwise, tones.QUIET)
        mark, tone = (glyphs.true, tones.GOOD) if self.wanted else (glyphs.false, tones.BAD)
        return Content.styled(mark, f"bold {tone}")


class TailReader:
    """Reads one watch's tail again and again. It keeps what it learnt of the definition until that is edited."""

    def __init__(self, database: Database, most_lines: int) -> None:
        # The success condition is the user's, and neither a preset's nor the default.
        self.has_own_condition = True
        # More lines may come without any change to the watch, as when a job goes on after its verdict.
        self.may_grow = False
        self._database = database
        self._most_lines = most_lines
        self._defined: tuple[int | None, int] | None = None
        # Regexes, the failure rule's first, each with whether its lines are wanted.
        self._patterns: dict[str, bool] = {}
        self._marked: dict[str, TailLine] = {}

    async def read(self, watch: Watch) -> list[TailLine]:
        """Raises UnknownWatch and StoreError."""
        self.may_grow = False
        if watch.members:
            return []
        if (watch.id, watch.version) != self._defined:
            stored = await queries.definition(self._database, watch.id or 0)
            self.has_own_condition = bool(stored.keys.keys() & set(SUCCESS_KEYS))
            reads_lines = watch.kind in KINDS and KINDS[watch.kind].by_line
            self._patterns = await in_thread(lambda: _patterns_of(stored)) if reads_lines else {}
            self._defined, self._marked = (watch.id, watch.version), {}
        if not (has_output_file(watch) or watch.explanation.tail or watch.explanation.output):
            return []
        return await in_thread(lambda: self._mark_all(self._texts(watch)))

    def _texts(self, watch: Watch) -> Sequence[str]:
        if has_output_file(watch) and watch.begun:
            with suppress(OSError):  # the lines that the last poll stored are the next best
                self.may_grow = watch.active or bool(running_jobs(self._database.home, [watch]))
                if printed := live_tail(self._database.home, watch, self._most_lines):
                    return [cut(_last_redraw(line), _LONGEST_LINE) for line in printed]
        return [line for _, line in watch.explanation.tail] or (watch.explanation.output or "").splitlines()

    def _mark_all(self, texts: Sequence[str]) -> list[TailLine]:
        self._marked = {text: self._marked.get(text) or self._mark(text) for text in dict.fromkeys(texts)}
        return [self._marked[text] for text in texts]

    def _mark(self, text: str) -> TailLine:
        line = safe(text)
        for pattern, wanted in list(self._patterns.items()):
            try:
                if found := search(pattern, line.plain, _SEARCH_SECONDS):
                    tone = tones.GOOD if wanted else tones.BAD
                    return TailLine(line.stylize(f"bold reverse {tone}", *found.span()), wanted)
            except Overrun:
                del self._patterns[pattern]
        return TailLine(line)


def has_output_file(watch: Watch) -> bool:
    return watch.kind in KINDS and KINDS[watch.kind].supervised


def _last_redraw(line: str) -> str:
    """A progress bar goes back to the start of its line for each new state."""
    return line.rstrip("\r").rpartition("\r")[2]


def _patterns_of(stored: StoredDefinition) -> dict[str, bool]:
    try:
        definition = define(with_secrets_masked(stored.keys), stored.add_context)
    except Refusal:  # it is damaged, or the stars of a secret have spoilt a regex
        return {}
    patterns: dict[str, bool] = {}
    for condition, wanted in [(definition.fail_when, False), *((stage.until, True) for stage in definition.stages)]:
        for each in condition.searches if condition else ():
            if each.in_text:
                patterns.setdefault(each.pattern, wanted)
    return patterns
