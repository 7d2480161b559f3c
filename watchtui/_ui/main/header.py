"""The top line: the counts, what narrows the list, and who polls. Any trouble is spelled out under it."""

import textwrap

from textual.content import Content

from watchtui._core.phases import GIVEN_UP
from watchtui._core.text.plurals import counted
from watchtui._ui import tones
from watchtui._ui.feed import Feed
from watchtui._ui.glyphs import Glyphs
from watchtui._ui.lines import fit, spread
from watchtui._ui.text import safe

_TROUBLE_LINES = 3


def header(feed: Feed, marked: int, glyphs: Glyphs, width: int) -> list[Content]:
    board = feed.board
    parts = [Content(f"{len(board.active):,} active")]
    if board.questions:
        parts.insert(0, Content.styled(f" {len(board.questions):,} TO APPROVE ", f"bold reverse {tones.WARNING}"))
    if given_up := sum(job.phase in GIVEN_UP for job in board.followed.values()):
        parts.append(Content.styled(f"{counted(given_up, 'job')} left running", tones.WARNING))
    if board.unseen:
        parts.append(Content.styled(f"{len(board.unseen):,} unseen", f"bold {tones.WARNING}"))
    if marked:
        parts.append(Content.styled(f"{marked:,} marked", tones.KEY))
    if board.filter:
        parts.append(Content(f"{board.outermost_listed:,} of {len(board.outermost):,} listed"))
    counts = Content.styled(f" {glyphs.separator} ", tones.QUIET).join(parts)
    stranded = feed.runner == "none" and bool(board.active)
    runner = Content.styled(f" runner: {feed.runner} ", f"bold {tones.BAD}" if stranded else tones.QUIET)
    named = Content.assemble((" watchtui  ", f"bold {tones.BUSY}"), counts)
    if named.cell_length + runner.cell_length <= width:
        top = spread(named, runner, width)
    else:
        top = spread(" " + counts, runner, width) if stranded or len(parts) < 3 else " " + counts
    trouble = f"{glyphs.warning} {safe(feed.trouble).plain}" if feed.trouble else ""
    wrapped = textwrap.wrap(trouble, max(width - 2, 10), max_lines=_TROUBLE_LINES, placeholder=" " + glyphs.ellipsis)
    return [top, *(fit(Content(f" {line}"), width).stylize(f"{tones.BAD} on $error-muted") for line in wrapped)]
