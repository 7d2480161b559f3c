"""The cursor and the marks. They follow watches, not rows."""

from watchtui._store.summaries import Summary
from watchtui._ui.board import Board


class Selection:
    """The watch under the cursor, and the marked ones. Any of them may be a member of a group."""

    def __init__(self, board: Board) -> None:
        self.marked: set[int] = set()
        self._board = board
        self._watch_id: int | None = None
        self._row = 0

    @property
    def row(self) -> int:
        """Where its watch is now. If that has left the list, the cursor takes its group, or the one in its place."""
        board = self._board
        watch = board.watches.get(self._watch_id or 0)
        rows = (board.row_of(each.id) for each in ([watch, *board.groups_above(watch)] if watch else []))
        self.move_to(next((row for row in rows if row is not None), self._row))
        return self._row

    @property
    def watch(self) -> Summary | None:
        return self._board[self.row] if self._board else None

    @property
    def chosen(self) -> list[Summary]:
        """What an action applies to: the marked watches, or else the one under the cursor.

        What is done to a group reaches its members, so those of a marked group are left out.
        """
        board = self._board
        marked = (board.watches[watch_id] for watch_id in sorted(self.marked & board.watches.keys()))
        chosen = [each for each in marked if all(group.id not in self.marked for group in board.groups_above(each))]
        return chosen or ([watch] if (watch := self.watch) else [])

    def move_to(self, row: int) -> None:
        if self._board:
            self._row = max(min(row, len(self._board) - 1), 0)
            self._watch_id = self._board[self._row].id

    def move_to_trouble(self) -> None:
        """To a group that asks a question, or else to the latest that has failed unseen."""
        board = self._board
        asking = [question.root or question.id for question in board.questions.values()]
        failed = sorted(
            (each for each in board.unseen.values() if each.is_group and each.went_badly),
            key=lambda each: -(each.seq or 0),
        )
        for watch_id in [*asking, *(each.id for each in failed)][:1]:
            self.move_to(board.row_of(watch_id) or 0)

    def unfold(self) -> str | None:
        """Open the selected group, or step into one that is open. Returns why that can't be done."""
        if not (watch := self.watch) or not watch.is_group:
            return "it is not a group"
        if self._board.is_open(watch):
            self.move_to(self._row + 1)
        else:
            self._board.set_unfolded(watch, True)
        return None

    def fold(self) -> str | None:
        """Close the selected group, or the one that the cursor is in. Returns why that can't be done."""
        board, watch = self._board, self.watch
        groups = [watch, *board.groups_above(watch)] if watch else []
        group = next(filter(board.is_open, groups), None)
        if group is None:
            return "it is folded already" if watch and watch.is_group else "it is not a group, nor in one"
        if not board.is_found(group):
            return "the filter is listing members of it"
        board.set_unfolded(group, False)
        return None

    def filter_by(self, text: str) -> None:
        """The cursor ends on a watch that was looked for, and stays on a member when the filter is dropped."""
        board, before = self._board, self.watch
        board.filter_by(text)
        if before and not text:
            for group in board.groups_above(before):
                board.set_unfolded(group, True)
        # Otherwise a key that is meant for the member that was found would apply to its whole group.
        while (watch := self.watch) and not board.is_found(watch):
            self.move_to(self._row + 1)
