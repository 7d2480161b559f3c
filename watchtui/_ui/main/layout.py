"""How the main screen's room is shared out."""

from typing import NamedTuple

# From this height up: the lines of chips, and of verdicts quoted in the digest.
_EXTRAS = {30: (2, 4), 22: (1, 3), 16: (1, 0), 0: (0, 0)}
_BESIDE_FROM = 160
_PANE_FROM = 10
_SHORTEST_PANE = 3


class Layout(NamedTuple):
    """The sizes that follow from the terminal's."""

    chip_lines: int
    quoted_verdicts: int
    has_pane: bool
    # The pane stands beside the list, not under it.
    beside: bool
    list_width: int
    pane_width: int

    def list_height(self, rows: int, room: int) -> int | None:
        """Of `room` lines, a list takes as many as it has rows, but leaves the pane two fifths. None means all."""
        if self.beside or not self.has_pane or not rows:
            return None
        return max(min(rows, room - max(room * 2 // 5, _SHORTEST_PANE)), 1)


def layout_for(width: int, height: int) -> Layout:
    chip_lines, quoted = next(extras for least, extras in _EXTRAS.items() if height >= least)
    if width < _BESIDE_FROM:
        return Layout(chip_lines, quoted, height >= _PANE_FROM, False, width, width)
    pane_width = width * 2 // 5
    # A line between them takes one column.
    return Layout(chip_lines, quoted, True, True, width - pane_width - 1, pane_width)
