"""The banner for the questions that wait for a person. It stays until they are answered."""

from textual.content import Content

from watchtui._core.verdicts.groups.wording import PATH_SEPARATOR
from watchtui._store.summaries import Summary
from watchtui._ui import tones
from watchtui._ui.board import Board
from watchtui._ui.lines import fit, spread
from watchtui._ui.text import safe


def question_for(board: Board, selected: Summary | None) -> Summary | None:
    """The one that the keys would answer: the first in the selected watch, or else the first of all."""
    asked = sorted(board.questions.values(), key=lambda question: question.id)
    inside = (each for each in asked if selected and selected.id in board.ids_above(each))
    return next(inside, asked[0] if asked else None)


def asker(question: Summary, board: Board) -> str:
    """The path of the group that asks, or the question's own name if that is not its text."""
    groups = [group.name for group in reversed(board.groups_above(question)) if not group.wraps]
    return PATH_SEPARATOR.join(groups) or (question.name if question.name != question.target else "")


def banner(board: Board, selected: Summary | None, keys: Content, width: int) -> list[Content]:
    if (question := question_for(board, selected)) is None:
        return []
    who, text = asker(question, board), safe(question.sees, "bold")
    more = f" (and {len(board.questions) - 1:,} more)" * (len(board.questions) > 1)
    start = Content.styled(" ? ", f"bold {tones.WARNING}")
    whole = start + safe(f"{who}: " if who else "") + text + more
    if whole.cell_length + keys.cell_length <= width:
        return [spread(whole, keys, width)]
    return [fit(start + text, width), spread(safe(f"   {who}{more}"), keys, width)]
