"""One evaluation in progress: what it may still spend, and what it has read."""

from watchtui._core.conditions.scope import Scope
from watchtui._core.conditions.tracking import TrackedValues
from watchtui._core.errors import Ambiguous
from watchtui._core.text.pattern_syntax import search_lines
from watchtui._core.text.patterns import TIME_LIMIT, Overrun

# A step is one item of a list. A run gets these, and one more for each character of the reading: an item takes at
# least two characters, so a single pass always fits.
STEPS = 2_000_000
CHARACTERS_PER_STEP = 64
# What may be spent on an explanation that has no bearing on the result.
_EXPLANATION_STEPS = 20_000
_EXPLANATION_SECONDS = 0.02


class Run:
    """The state of one evaluation: its budget of steps and regex time, its variables, and the values read."""

    __slots__ = (
        "_explanation_run",
        "item_state",
        "now",
        "read_clock",
        "scope",
        "seconds",
        "shown",
        "state",
        "steps",
        "tracked",
        "variables",
    )

    def __init__(self, scope: Scope, tracked: TrackedValues, now: float) -> None:
        self.scope = scope
        self.tracked = tracked
        self.now = now
        # It came to an unchanged(), so its result may be another one later.
        self.read_clock = False
        self.variables: dict[str, object] = {}
        self.steps = STEPS + len(scope.text or "")
        self.seconds = TIME_LIMIT
        # What was read, by name. None when no explanation is wanted.
        self.shown: dict[str, object] | None = None
        self.state: dict[str, object] | None = None
        self.item_state: dict[str, list[object]] | None = None
        self._explanation_run: Run | None = None

    def for_explanation(self) -> "Run":
        """The run for explanations, with a small budget that all of them share."""
        if self._explanation_run is None:
            self._explanation_run = Run(self.scope, self.tracked, self.now)
            self._explanation_run.steps, self._explanation_run.seconds = _EXPLANATION_STEPS, _EXPLANATION_SECONDS
        return self._explanation_run

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise Ambiguous("the condition needs too many steps for this reading; avoid a loop within a loop")

    def scan(self, text: str) -> str:
        """Charge the budget for one pass over `text`."""
        self.spend(len(text) // CHARACTERS_PER_STEP)
        return text

    def finds(self, pattern: str, text: str) -> bool:
        """Search within the regex time that is left to this run.

        The core has no clock, so it learns that time was spent only when a search times out. A search therefore starts
        with a short limit. Each time-out is charged to the budget, and the search is repeated with a longer limit.
        """
        self.spend(2 + len(text) // CHARACTERS_PER_STEP)
        limit = 1e-4 + 2e-8 * len(text)
        while self.seconds > 0:
            try:
                return search_lines(pattern, text, min(limit, self.seconds)) is not None
            except Overrun:
                self.seconds -= limit
                limit *= 4
        raise Overrun
