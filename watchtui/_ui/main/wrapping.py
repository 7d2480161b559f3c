"""News that is too long for its column goes on to a second line, where the list has lines to spare."""

from collections.abc import Callable

from rich.cells import cell_len, chop_cells

from watchtui._core.text.printable import one_line
from watchtui._store.summaries import Summary
from watchtui._ui.main.news import Pieces

# Each wording that is tried is this many cells briefer than the last.
_WORDING_STEP = 6


def may_wrap(watch: Summary) -> bool:
    """Old good news is not worth a line. A failed delivery is named before the news, and takes some of its room."""
    return (watch.active or watch.went_badly) and not (watch.troubled or watch.action_failed)


def may_wrap_again(watch: Summary) -> bool:
    """Lines of output vary in length, while a fleet's news mostly only shrinks."""
    return watch.active and (not watch.is_group or watch.kind == "steps")


def is_cut(watch: Summary, news: Pieces, room: int) -> bool:
    """Either at its end, or in the name of a group's member."""
    text = _text_of(news)
    return cell_len(text) > room > 0 or (watch.is_group and "…" in text)


def wrap(news_for: Callable[[int], Pieces], room: int, separator: str) -> tuple[Pieces, Pieces]:
    """The fullest wording that fits on two lines with no word split. `news_for` words it for so many cells."""
    for cells in range(2 * room, room, -_WORDING_STEP):
        text = _text_of(news := news_for(cells))
        end, start = _break_in(text, room, separator)
        if end == len(text) or (end < start and cell_len(text[start:]) <= room):
            break
    else:
        text = _text_of(news := news_for(2 * room - _WORDING_STEP))
        end, start = _break_in(text, room, separator)
    return _between(news, 0, end), _between(news, start, len(text))


def _break_in(text: str, room: int, separator: str) -> tuple[int, int]:
    """Where the first line ends and the second starts: at a separator or a colon if the rest then fits, or a space."""
    if cell_len(text) <= room or room < 2:
        return len(text), len(text)
    fits = len(chop_cells(text[: room + 1], room)[0])
    for gap, kept in ((f" {separator} ", 0), (": ", 1), (" ", 0)):
        at = text.rfind(gap, 1, fits + len(gap) - kept)
        if at > 0 and (cell_len(text[at + len(gap) :]) <= room or (gap == " " and at > fits // 2)):
            return at + kept, at + len(gap)
    return fits, fits


def _text_of(news: Pieces) -> str:
    return "".join(one_line(text) for text, _ in news)


def _between(news: Pieces, start: int, end: int) -> Pieces:
    kept, at = [], 0
    for piece, style in news:
        text = one_line(piece)
        if part := text[max(start - at, 0) : max(end - at, 0)]:
            kept.append((part, style))
        at += len(text)
    return tuple(kept)
