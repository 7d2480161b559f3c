"""What stands in for an empty list."""

import textwrap

from textual.content import Content

from watchtui._ui import tones
from watchtui._ui.board import Board
from watchtui._ui.keymap import Keymap
from watchtui._ui.lines import BLANK
from watchtui._ui.phrases import kind_nouns
from watchtui._ui.text import safe

_TEXT_WIDTH = 56
# With this many characters, the sentence that names the kinds takes at most two lines.
_KINDS_LENGTH = 92
_EXAMPLES = (
    ("watchtui add --tcp web:8080 --timeout 5m", "from a shell"),
    ("watchtui demo", "see it at work"),
)


def welcome(board: Board, keymap: Keymap, width: int, height: int) -> list[Content]:
    """Exactly `height` lines, with the words in the middle."""
    if board.watches:
        lines = [safe(f'No watch matches "{board.filter}".', "bold"), _press(keymap.first("back"), "to see them all.")]
    elif width < 64 or height < 9:
        lines = [Content.styled("No watches yet.", "bold"), _press(keymap.first("new"), "to start one.")]
    else:
        lines = [
            Content.styled("No watches yet.", "bold"),
            BLANK,
            *_invitation(keymap.first("new")),
            Content("You get one verdict, even if you close this terminal."),
            *[_press(keymap.first("palette"), "to start a saved runbook, or find any command.")] * (height > 9),
            BLANK,
            *(Content.assemble((f"{command:<42}", tones.BUSY), (note, tones.QUIET)) for command, note in _EXAMPLES),
        ]
    margin = " " * max((width - max(line.cell_length for line in lines)) // 2, 0)
    above = [BLANK] * max((height - len(lines)) // 2, 0)
    return [*above, *(margin + line for line in lines), *[BLANK] * height][:height]


def _invitation(key: str) -> list[Content]:
    indent = " " * len(f"Press {key} ")
    first, *rest = textwrap.wrap(f"to watch {kind_nouns(_KINDS_LENGTH)}.", _TEXT_WIDTH, initial_indent=indent)
    return [_press(key, first.lstrip()), *map(Content, rest)]


def _press(key: str, purpose: str) -> Content:
    return Content.assemble("Press ", (key, tones.KEY), f" {purpose}")
