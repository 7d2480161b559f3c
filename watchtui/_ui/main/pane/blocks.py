"""Sharing the pane's lines among its parts. Each line that a part could fill has a rank, and the best ranks win."""

from collections import Counter
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple

from textual.content import Content


class Rank(IntEnum):
    """How much a line is needed. Among equals, the one higher on the screen wins."""

    NEWS = 0
    IMPORTANT = 1
    USEFUL = 2
    OPTIONAL = 3
    FILLER = 4


class Block(NamedTuple):
    """One part of the pane."""

    # One for each line that it could fill.
    ranks: Sequence[Rank]
    # Makes at most as many lines as it is given room for, which is at least one.
    draw: Callable[[int], Sequence[Content]]


def graded(count: int, *ranks: Rank) -> list[Rank]:
    """Ranks for `count` lines. The last one given is repeated as needed."""
    return [*ranks[:count], *[ranks[-1]] * (count - len(ranks))]


def first_lines(lines: Sequence[Content], *ranks: Rank) -> Block:
    """A block that loses its last lines when room is short."""
    return Block(graded(len(lines), *ranks), lambda room: lines[:room])


def wrapped(text: Content, width: int, *ranks: Rank) -> Block:
    """Text on at most as many lines as there are ranks. The last line holds all the rest, and is cut when shown."""
    if text.cell_length <= width:
        return first_lines([text] if text else [], ranks[0])
    rows = text.truncate(width * (len(ranks) + 1)).wrap(max(width - 2, 8))

    def draw(room: int) -> list[Content]:
        shown = sum(len("".join(row.plain.split())) for row in rows[: room - 1])
        starts = [at for at, character in enumerate(text.plain[: width * (room + 1)]) if not character.isspace()]
        rest = text[starts[shown] :] if shown < len(starts) else Content()
        first, *others = *rows[: room - 1], rest
        return [first, *("  " + row for row in others)]

    return Block(ranks[: len(rows)], draw)


def share(blocks: Sequence[Block], height: int) -> list[Content]:
    claims = sorted((rank, index) for index, block in enumerate(blocks) for rank in block.ranks)
    room = Counter(index for _, index in claims[: max(height, 0)])
    return [line for index, block in enumerate(blocks) if room[index] for line in block.draw(room[index])]
