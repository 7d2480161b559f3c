"""The toast for verdicts. Those that come while it is still up join it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from textual.notifications import SeverityLevel

from watchtui._core.text.printable import cut, one_line
from watchtui._core.watch import State
from watchtui._store.summaries import Summary
from watchtui._ui.phrases import tally, verdict_of

SECONDS = 8
_QUOTED = 3
_LONGEST_ALONE, _LONGEST_QUOTED = 240, 110


@dataclass(frozen=True, slots=True)
class VerdictToast:
    """The verdicts that one toast reports."""

    began: float = -math.inf
    states: tuple[State, ...] = ()
    latest: tuple[Summary, ...] = ()

    def joined_by(self, verdicts: Sequence[Summary], now: float) -> "VerdictToast":
        toast = self if now - self.began < SECONDS else VerdictToast(now)
        states = (*toast.states, *(watch.state for watch in verdicts))
        return VerdictToast(toast.began, states, (*toast.latest, *verdicts)[-_QUOTED:])

    @property
    def title(self) -> str:
        count = len(self.states)
        return (
            f"{count:,} verdicts: {tally(self.states)}" if count > 1 else self.states[0].replace("_", " ").capitalize()
        )

    def text(self, explained: int | None) -> str:
        """The watch whose failure the pane is spelling out, `explained`, is only named."""
        longest = _LONGEST_QUOTED if len(self.states) > 1 else _LONGEST_ALONE
        # The message is cut before its caveats are added, so that they always show.
        latest = reversed(self.latest)
        return "\n".join(
            watch.name if watch.id == explained else verdict_of(_shortened(watch, longest)) for watch in latest
        )

    @property
    def severity(self) -> SeverityLevel:
        bad = set(self.states) - {State.DONE}
        return "error" if bad - {State.TIMED_OUT} else "warning" if bad else "information"


def _shortened(watch: Summary, longest: int) -> Summary:
    return watch._replace(message=cut(one_line(watch.message or ""), longest))
