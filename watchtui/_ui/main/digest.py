"""What ended while nobody was here. It sits above the list and takes no key."""

from textual.content import Content

from watchtui._ui import tones
from watchtui._ui.board import Board
from watchtui._ui.glyphs import Glyphs
from watchtui._ui.keymap import Keymap
from watchtui._ui.lines import Lines, spread
from watchtui._ui.phrases import tally, verdict_of
from watchtui._ui.text import safe


class Digest(Lines):
    """A summary of the verdicts that were unseen at start-up. It shows until all are seen or it is dismissed."""

    def __init__(self, board: Board, keymap: Keymap, glyphs: Glyphs) -> None:
        super().__init__()
        self._board = board
        self._keymap = keymap
        self._glyphs = glyphs
        # Bad news first, and the latest first within that.
        self._verdicts = sorted(
            board.unseen.values(),
            key=lambda watch: (watch.state == "done" and not watch.action_failed, -(watch.seq or 0)),
        )
        self._tally = tally(watch.state for watch in self._verdicts)
        self._unread = [watch.id for watch in self._verdicts]

    def dismiss(self) -> None:
        self._unread.clear()

    def describe(self, width: int, most_quoted: int, explained: int | None) -> None:
        """The watch whose failure the pane is spelling out, `explained`, is only named."""
        while self._unread and self._unread[-1] not in self._board.unseen:
            self._unread.pop()
        if not self._unread:
            self.show([])
            return
        title = Content.assemble((" While you were away: " if width >= 60 else " While away: ", "bold"), self._tally)
        first = self._keymap.first
        keys = Content.assemble(
            (first("next_unseen"), tones.KEY), " go to next  ", (first("back"), tones.KEY), " hide "
        )
        lines = [spread(title, keys, width) if title.cell_length + keys.cell_length < width else title]
        for watch in self._verdicts[:most_quoted]:
            unseen = watch.id in self._board.unseen
            state = f"  {self._glyphs.unseen if unseen else ' '} {watch.state:<10}"
            failure = safe("action failed: " if watch.action_failed else "", tones.BAD)
            lines.append(
                safe(state, tones.OF_STATE[watch.state])
                + failure
                + safe(watch.name if watch.id == explained else verdict_of(watch), "" if unseen else tones.QUIET)
            )
        self.show(lines)
