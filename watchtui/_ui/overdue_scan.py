"""Scans the active watches, a few at a time, for those that have stalled or will time out."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from watchtui._core.errors import WatchtuiError
from watchtui._core.reports.forecast import forecast
from watchtui._core.watch import Watch
from watchtui._store import queries
from watchtui._store.database import Database
from watchtui._store.summaries import Summary
from watchtui._ui.board import Board

_AT_A_TIME = 8


class OverdueScan:
    """Tracks which active watches are forecast to miss their bound."""

    def __init__(self, database: Database, board: Board) -> None:
        # The watches that have stalled or will run out of time.
        self.at_risk: set[int] = set()
        self._database = database
        self._board = board
        self._round: list[int] = []
        self._reported: set[int] = set()

    async def scan(self, now: float) -> list[Watch]:
        """Returns the watches that are found, for the first time, to be heading past their bound."""
        if not self._round:
            self._round = list(self._polled(self._board.active.values()))
            self.at_risk.intersection_update(self._round)
            self._reported.intersection_update(self._round)
        batch, self._round = self._round[:_AT_A_TIME], self._round[_AT_A_TIME:]
        late = []
        for watch_id in batch:
            with suppress(WatchtuiError):  # deleted meanwhile, or trouble that the feed reports
                watch = await queries.watch(self._database, watch_id, members=False)
                ahead = forecast(watch, now)
                (self.at_risk.add if ahead and ahead.worrying else self.at_risk.discard)(watch_id)
                if ahead and ahead.too_late and watch_id not in self._reported:
                    self._reported.add(watch_id)
                    late.append(watch)
        return late

    def _polled(self, watches: Iterable[Summary]) -> Iterator[int]:
        """The current step counts, but not the members of a fleet, which would keep every other watch waiting."""
        for watch in watches:
            if watch.is_group and watch.status == "active" and (watch.kind == "steps" or watch.wraps):
                yield from self._polled(self._board.members(watch.id))
            elif watch.has_trend and watch.status == "active" and not watch.is_group:
                yield watch.id
