"""Reading what the details screen shows, and reading again only what may have changed."""

from dataclasses import replace

from watchtui._control.receipts import history_of
from watchtui._core.errors import UnknownWatch
from watchtui._core.reports.history import History
from watchtui._core.verdicts.groups.telling import with_secrets_masked
from watchtui._store import queries
from watchtui._store.database import Database
from watchtui._store.format import StoreError
from watchtui._store.tree_reader import TreeReader
from watchtui._ui.details.pages import Extras
from watchtui._ui.details.tails import TailReader
from watchtui._ui.focus import in_focus

_OUTPUT_LINES = 500


class HistoryLoader:
    """Holds one watch's history. What it holds stays when the watch is deleted."""

    def __init__(self, database: Database, watch_id: int) -> None:
        self.history: History | None = None
        self.extras = Extras()
        self.deleted = False
        self._database = database
        self._watch_id = watch_id
        self._tree = TreeReader(database, watch_id)
        self._tails = TailReader(database, _OUTPUT_LINES)
        self._row: object = None
        self._tail_is_due = True

    async def reload(self, row: object, *, keep_tail: bool) -> None:
        """`row` is the list's, which is a new one whenever the watch is written. A member may have none."""
        if self.deleted:
            return
        try:
            history = await self._read_history(row)
            if not keep_tail and (self._tail_is_due or self._tails.may_grow):
                self.extras = self.extras._replace(tail=await self._tails.read(in_focus(history.watch)))
                self._tail_is_due = False
            self.history, self._row = history, row
        except UnknownWatch:
            self.deleted = True
        except StoreError:  # the main screen says what is wrong, and the next reload tries again
            pass

    async def _read_history(self, row: object) -> History:
        known = self.history
        if known and row is not None and row is self._row:
            return replace(known, watch=await self._tree.read()) if known.watch.members else known
        history = await history_of(self._database, self._watch_id, known)
        self._tail_is_due = True
        if known is None and history.watch.members:
            source = (await queries.definition(self._database, self._watch_id)).source
            self.extras = Extras(source=with_secrets_masked(source))
        return history
