"""The marks that the dashboard draws, in Unicode and in ASCII."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Glyphs:
    """The symbols that the screens draw with."""

    cursor: str = "▸"
    unseen: str = "•"
    marked: str = "■"
    active: str = "◔"
    # A clause's three results.
    true: str = "✓"
    false: str = "✗"
    unknown: str = "?"
    warning: str = "!"
    undone: str = "↶"
    # Between the parts of a line.
    separator: str = "·"
    # In a cell that has no value.
    nothing: str = "–"
    rule: str = "─"
    ellipsis: str = "…"
    arrow: str = "→"
    ascending: str = "↑"
    descending: str = "↓"
    # A group's bar: the members that held, that didn't, and the rest.
    bar_held: str = "■"
    bar_not_held: str = "×"
    bar_rest: str = "·"
    # Before the name of a group, and of a member.
    folded: str = "▹"
    unfolded: str = "▿"
    member: str = "│"
    # A sparkline's levels, lowest first.
    bars: str = "▁▂▃▄▅▆▇█"


UNICODE = Glyphs()
ASCII = Glyphs(
    cursor=">",
    unseen="*",
    marked="#",
    active="o",
    true="+",
    false="x",
    undone="<",
    separator="|",
    nothing="-",
    rule="-",
    ellipsis="...",
    arrow="->",
    ascending="^",
    descending="v",
    bar_held="#",
    bar_not_held="x",
    bar_rest=".",
    folded="+",
    unfolded="-",
    member="|",
    bars="_.-=+*#",
)
