"""What can be told of a line that is too long to hold, and so is judged in overlapping pieces."""

import re

from watchtui._core.conditions import Condition
from watchtui._core.text.patterns import PIECE


def is_exact_on_pieces(condition: Condition) -> bool:
    """Whether it is true of the line just when it is true of a piece, as a search for something short is."""
    if condition.patterns is None:
        return not condition.needs_content
    return not any(token in ("*", "+", "{") or re.fullmatch(r"\{.*,\s*\}", token) for token in _tokens(condition))


def is_proved_by_piece(condition: Condition) -> bool:
    """Whether it is true of the line if it is true of a piece. An anchor, or a negative lookaround, may see the cut."""
    if condition.patterns is None or is_exact_on_pieces(condition):
        return is_exact_on_pieces(condition)
    looks_for_absence = any("(?!" in pattern or "(?<!" in pattern for pattern in condition.patterns)
    return not looks_for_absence and {"^", "$", r"\A", r"\Z"}.isdisjoint(_tokens(condition))


def _tokens(condition: Condition) -> list[str]:
    return [token[0] for pattern in condition.patterns or () for token in PIECE.finditer(pattern)]
