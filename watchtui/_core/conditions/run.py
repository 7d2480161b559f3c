"""One evaluation in progress: what it may still spend, and what it has read."""

from watchtui._core.conditions.scope import Scope
from watchtui._core.conditions.tracking import Trail
from watchtui._core.errors import Ambiguous
from watchtui._core.text.patterns import TIME_LIMIT, Overrun, search

# A step is one item of a list. A run gets these, and one more for each character of the reading: an item takes at
# least two characters, so a single pass always fits.
STEPS = 2_000_000
CHARACTERS_PER_STEP = 64
# What may be spent on an explanation that has no bearing on the result.
_ASIDE_STEPS = 20_000
_ASIDE_SECONDS = 0.02


class Run:
    __slots__ = ("item_state", "now", "scope", "seconds", "shown", "spare", "state", "steps", "trail", "variables")

    def __init__(self, scope: Scope, trail: Trail, now: float) -> None:
        self.scope = scope
        self.trail = trail
        self.now = now
        self.variables: dict[str, object] = {}
        self.steps = STEPS + len(scope.text or "")
        self.seconds = TIME_LIMIT
        # What was read, by name. None when nobody will ask.
        self.shown: dict[str, object] | None = None
        self.state: dict[str, object] | None = None
        self.item_state: dict[str, list[object]] | None = None
        self.spare: Run | None = None

    def aside(self) -> "Run":
        """The run for explanations, with a small budget that all of them share."""
        if self.spare is None:
            self.spare = Run(self.scope, self.trail, self.now)
            self.spare.steps, self.spare.seconds = _ASIDE_STEPS, _ASIDE_SECONDS
        return self.spare

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise Ambiguous("the condition needs too many steps for this reading; avoid a loop within a loop")

    def scan(self, text: str) -> str:
        """Pay for one pass over `text`."""
        self.spend(len(text) // CHARACTERS_PER_STEP)
        return text

    def finds(self, pattern: str, text: str) -> bool:
        """Search within the time that is left to the whole run.

        There is no clock here, and only an overrun proves that time was spent. So a search starts with a limit that
        an ordinary one meets, and is repeated with longer limits, each overrun being paid for.
        """
        self.spend(2 + len(text) // CHARACTERS_PER_STEP)
        limit = 1e-4 + 2e-8 * len(text)
        while self.seconds > 0:
            try:
                return search(pattern, text, min(limit, self.seconds)) is not None
            except Overrun:
                self.seconds -= limit
                limit *= 4
        raise Overrun
