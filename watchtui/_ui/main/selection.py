"""The cursor and the marks. They follow watches, not rows."""

from watchtui._store.rows import Summary
from watchtui._ui.board import Board


class Selection:
    """The watch under the cursor, and the marked ones."""

    def __init__(self, board: Board) -> None:
        self.marked: set[int] = set()
        self._board = board
        self._watch_id: int | None = None
        self._row = 0

    @property
    def row(self) -> int:
        """Where its watch is now. If that has left the list, the cursor takes whichever is in its place."""
        row = None if self._watch_id is None else self._board.row_of(self._watch_id)
        self.move_to(self._row if row is None else row)
        return self._row

    @property
    def watch(self) -> Summary | None:
        return self._board[self.row] if self._board else None

    @property
    def chosen(self) -> list[Summary]:
        """What an action applies to: the marked watches, or else the one under the cursor."""
        marked = [self._board.watches[watch_id] for watch_id in sorted(self.marked & self._board.watches.keys())]
        return marked or ([watch] if (watch := self.watch) else [])

    def move_to(self, row: int) -> None:
        if self._board:
            self._row = max(min(row, len(self._board) - 1), 0)
            self._watch_id = self._board[self._row].id
